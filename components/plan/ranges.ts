import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { formatPath, type Path, type Problem, quote } from "./problems";
import { sha256 } from "./values";

export const DEFAULT_NODE_CIDR = "10.64.0.0/10";
export const DEFAULT_PRIVATE_CIDR = "10.0.0.0/16";
/** Each node takes a /24 of it, so this holds 4,096 nodes. */
export const DEFAULT_POD_CIDR = "10.128.0.0/12";
export const DEFAULT_SERVICE_CIDR = "10.43.0.0/16";

/** The canonical range that `text` lies in, and whether it named that range exactly. A bare address is a range of one. */
export function readRange(text: string): { range: string; exact: boolean } | undefined {
  const [address = ""] = text.split("/");
  // ipaddr.js alone would also read "10.1" and the octal "010.0.0.1".
  const family = isIP(address);
  const cidr = address === text ? `${text}/${family === 4 ? 32 : 128}` : text;
  if (family === 0 || address.includes("%") || !ipaddr.isValidCIDR(cidr)) return undefined;
  const network = (family === 4 ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(cidr);
  return {
    range: `${network.toString()}/${prefixLength(cidr)}`,
    exact: network.toString() === ipaddr.parse(address).toString(),
  };
}

export function prefixLength(range: string): number {
  return ipaddr.parseCIDR(range)[1];
}

export function isIpv4Range(range: string): boolean {
  return ipaddr.IPv4.isValidCIDR(range);
}

export function contains(range: string, address: string): boolean {
  const [network, bits] = ipaddr.parseCIDR(range);
  const parsed = ipaddr.parse(address);
  return parsed.kind() === network.kind() && parsed.match(network, bits);
}

export function overlap(a: string, b: string): boolean {
  const start = (range: string): string => ipaddr.parseCIDR(range)[0].toString();
  return contains(a, start(b)) || contains(b, start(a));
}

export function within(inner: string, outer: string): boolean {
  return prefixLength(inner) >= prefixLength(outer) && overlap(inner, outer);
}

function toNumber(range: string): number {
  return Buffer.from(ipaddr.parseCIDR(range)[0].toByteArray()).readUInt32BE();
}

/** The address at `offset` from the start of an IPv4 range. */
export function addressAt(range: string, offset: number): string {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(toNumber(range) + offset);
  return ipaddr.fromByteArray([...bytes]).toString();
}

/** The lower and the upper half of an IPv4 range. */
export function halves(range: string): [string, string] {
  const bits = prefixLength(range) + 1;
  return [`${addressAt(range, 0)}/${bits}`, `${addressAt(range, 2 ** (32 - bits))}/${bits}`];
}

/** Of each /24 the hosts .2 to .254 are used: .1 is a gateway on Hetzner's networks. */
const HOSTS_PER_BLOCK = 253;

export function capacity(range: string): number {
  const bits = prefixLength(range);
  return bits <= 24 ? 2 ** (24 - bits) * HOSTS_PER_BLOCK : 2 ** (32 - bits) - 3;
}

/**
 * Consecutive addresses in an IPv4 range, from a start that `identity` alone
 * picks. Live clusters hold the results, so this function can never change.
 */
export function addressSequence(range: string, identity: string): (number: number) => string {
  const start = Number.parseInt(sha256(`address ${identity}`).slice(0, 12), 16);
  const size = capacity(range);
  return (number) => {
    const slot = (start + number) % size;
    return addressAt(range, Math.floor(slot / HOSTS_PER_BLOCK) * 256 + (slot % HOSTS_PER_BLOCK) + 2);
  };
}

export interface ClusterRanges {
  nodeCidrs: string[];
  podCidrs: string[];
  serviceCidrs: string[];
}

/** The prefix lengths that each range may have. The bounds of pods and services are Kubernetes's. */
const PREFIXES: Record<keyof ClusterRanges, [number, number]> = {
  nodeCidrs: [8, 24],
  podCidrs: [8, 24],
  serviceCidrs: [12, 28],
};
export const RFC_1918 = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
const NOT_ROUTED = [...RFC_1918, "100.64.0.0/10", "198.18.0.0/15"];
const HETZNER_GATEWAY = "172.31.1.1";

/** Why `range` cannot serve as one of a cluster's own ranges, if it cannot. */
export function checkOwnRange(key: keyof ClusterRanges, range: string, path: Path): Problem[] {
  const [widest, narrowest] = PREFIXES[key];
  const bits = prefixLength(range);
  const problem = (cause: string, remedy: string): Problem[] => [
    { path, cause: `${quote(range)} ${cause}`, remedy },
  ];
  if (!isIpv4Range(range)) return problem("is IPv6, which is not supported yet", "Give one IPv4 range");
  if (bits < widest || bits > narrowest) {
    return problem(`is a /${bits}`, `Use a prefix from /${widest} to /${narrowest}`);
  }
  if (!NOT_ROUTED.some((block) => within(range, block))) {
    return problem(
      "holds public addresses, which nodes could then no longer reach",
      `Use a part of ${NOT_ROUTED.join(", ")}`,
    );
  }
  if (contains(range, HETZNER_GATEWAY)) {
    return problem(`holds ${HETZNER_GATEWAY}, the gateway of every Cloud server`, "Use another range");
  }
  return [];
}

export function checkRanges(ranges: Partial<ClusterRanges>, nodeCount: number, base: Path): Problem[] {
  const problems: Problem[] = [];
  const earlier: [string, string][] = [];
  for (const key of ["nodeCidrs", "podCidrs", "serviceCidrs"] as const) {
    const given = ranges[key];
    if (given === undefined) continue;
    const path = [...base, key];
    const [range, ...more] = given;
    if (range === undefined || more.length > 0) {
      const cause = `there are ${given.length} ranges for one address family`;
      problems.push({ path, cause, remedy: "Give one IPv4 range" });
      continue;
    }
    problems.push(...checkOwnRange(key, range, path));
    for (const [otherKey, other] of earlier.filter(([, other]) => overlap(range, other))) {
      const cause = `${quote(range)} overlaps ${formatPath([...base, otherKey])} (${other})`;
      problems.push({ path, cause, remedy: "Choose ranges that share no address" });
    }
    earlier.push([key, range]);

    const room = 2 ** (24 - prefixLength(range));
    if (key === "podCidrs" && room >= 1 && room < nodeCount) {
      problems.push({
        path,
        cause: `each node takes a /24, so ${quote(range)} holds ${room} of the ${nodeCount} nodes`,
        remedy: `Use a /${24 - Math.ceil(Math.log2(nodeCount))} or wider; it cannot grow later`,
      });
    }
  }
  return problems;
}
