/** Arithmetic on addresses and CIDRs. */
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { sha256 } from "./values";

/** The canonical CIDR that `text` lies in, and whether it named that CIDR exactly. A bare address is a CIDR of one. */
export function readCidr(text: string): { cidr: string; exact: boolean } | undefined {
  const [address = ""] = text.split("/");
  // ipaddr.js by itself would also read "10.1" and the octal "010.0.0.1".
  const family = isIP(address);
  const cidr = address === text ? `${text}/${family === 4 ? 32 : 128}` : text;
  if (family === 0 || address.includes("%") || !ipaddr.isValidCIDR(cidr)) return undefined;
  const network = (family === 4 ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(cidr);
  return {
    cidr: `${network.toString()}/${prefixLength(cidr)}`,
    exact: network.toString() === ipaddr.parse(address).toString(),
  };
}

export function prefixLength(cidr: string): number {
  return ipaddr.parseCIDR(cidr)[1];
}

export function isIpv4Cidr(cidr: string): boolean {
  return ipaddr.IPv4.isValidCIDR(cidr);
}

const NOT_ROUTED = ["private", "carrierGradeNat", "loopback", "linkLocal", "unspecified"];

/** Whether it is an IP address that the internet does not route. */
export function isPrivateAddress(text: string): boolean {
  return isIP(text) !== 0 && NOT_ROUTED.includes(ipaddr.parse(text).range());
}

export function contains(cidr: string, address: string): boolean {
  const [network, bits] = ipaddr.parseCIDR(cidr);
  const parsed = ipaddr.parse(address);
  return parsed.kind() === network.kind() && parsed.match(network, bits);
}

export function overlap(a: string, b: string): boolean {
  const start = (cidr: string): string => ipaddr.parseCIDR(cidr)[0].toString();
  return contains(a, start(b)) || contains(b, start(a));
}

export function within(inner: string, outer: string): boolean {
  return prefixLength(inner) >= prefixLength(outer) && overlap(inner, outer);
}

function toNumber(cidr: string): number {
  return Buffer.from(ipaddr.parseCIDR(cidr)[0].toByteArray()).readUInt32BE();
}

/** The address at `offset` from the start of an IPv4 CIDR. */
export function addressAt(cidr: string, offset: number): string {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(toNumber(cidr) + offset);
  return ipaddr.fromByteArray([...bytes]).toString();
}

/** The lower and the upper half of an IPv4 CIDR. */
export function halves(cidr: string): [string, string] {
  const bits = prefixLength(cidr) + 1;
  return [`${addressAt(cidr, 0)}/${bits}`, `${addressAt(cidr, 2 ** (32 - bits))}/${bits}`];
}

/** Of each /24 the hosts .2 to .254 are used: .1 is a gateway on Hetzner's networks. */
const HOSTS_PER_BLOCK = 253;

export function capacity(cidr: string): number {
  const bits = prefixLength(cidr);
  return bits <= 24 ? 2 ** (24 - bits) * HOSTS_PER_BLOCK : 2 ** (32 - bits) - 3;
}

/**
 * Consecutive addresses in an IPv4 CIDR, from a start that only `identity`
 * picks. Live clusters hold the results, so this function can never change.
 */
export function addressSequence(cidr: string, identity: string): (number: number) => string {
  const start = Number.parseInt(sha256(`address ${identity}`).slice(0, 12), 16);
  const size = capacity(cidr);
  return (number) => {
    const slot = (start + number) % size;
    return addressAt(cidr, Math.floor(slot / HOSTS_PER_BLOCK) * 256 + (slot % HOSTS_PER_BLOCK) + 2);
  };
}

/** The address in an IPv6 CIDR whose last 32 bits are `ipv4`. Live clusters hold the results, so this can never change. */
function embedIpv4(cidr: string, ipv4: string): string {
  const prefix = ipaddr.parseCIDR(cidr)[0].toByteArray().slice(0, 12);
  return ipaddr.fromByteArray([...prefix, ...ipaddr.parse(ipv4).toByteArray()]).toString();
}

/** A node's address in each of `cidrs`. Its IPv6 one follows from `ipv4`, and so is as stable and as distinct. */
export function addressesIn(cidrs: readonly string[], ipv4: string): string[] {
  return cidrs.map((cidr) => (isIpv4Cidr(cidr) ? ipv4 : embedIpv4(cidr, ipv4)));
}

/** An address as Kubernetes prints it. Other text stays as it is. */
export function canonicalAddress(text: string): string {
  return isIP(text) === 6 ? ipaddr.parse(text).toString() : text;
}
