/** Workers that are not Hetzner's: their names and addresses, and what can be refused before any is touched. */
import { isIP } from "node:net";
import { AddressOwner } from "../addons/ccm-values";
import { addressSequence, isPrivateAddress } from "../base/cidrs";
import * as f from "../base/fields";
import { HETZNER_RESOLVERS } from "../base/locations";
import { findCollisions, formatPath, type Path, type Problem, quote } from "../base/problems";
import { isReadable, sortedEntries } from "../base/values";
import type { NetworkPlan } from "../network/network";
import type { ForeignHostSpec, Spec } from "../spec/schema";
import { checkHostName } from "./pools";

export interface PlannedHost {
  /** Its key in the spec. */
  key: string;
  name: string;
  path: Path;
  spec: ForeignHostSpec;
  /** Its address among the nodes. */
  ipv4: string;
}

/** The CCM keeps a Node whose ID has a prefix that it does not know, and deletes one that has no ID. */
export const FOREIGN_PREFIX = "external://";

/** For a host that lists no resolver which pods can reach. Hetzner's answer only its own servers, so others get k3s's own choice. */
export function fallbackResolvers(providerId: string | undefined): readonly string[] {
  return providerId?.startsWith(FOREIGN_PREFIX) ? ["8.8.8.8"] : HETZNER_RESOLVERS;
}

/** A host's identity is its key, and not its address. Neither derivation can ever change. */
export function planHosts(clusterName: string, hosts: Spec["hosts"], cidr: string): PlannedHost[] {
  return sortedEntries(hosts).map(([key, spec]) => ({
    ...{ key, spec, path: ["hosts", key] },
    name: `${clusterName}-host-${key}`,
    ipv4: addressSequence(cidr, `host ${key}`)(0),
  }));
}

/** `address` has to be given apart, since it may be known only during an update. */
export function checkHostAddress({ path: base, spec }: PlannedHost, address: string): Problem[] {
  const path = [...base, "address"];
  if (spec.behindNat) {
    const valid = isIP(address) !== 0 || /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/i.test(address);
    const remedy =
      "Give the IP address or DNS name at which this machine reaches its SSH; the port is ssh.port";
    return valid ? [] : [{ path, cause: `${quote(address)} is not an address`, remedy }];
  }
  if (isIP(address) === 4 && !isPrivateAddress(address)) return [];
  return [
    {
      path,
      cause: `${quote(address)} is not a public IPv4 address, which the other nodes need to connect to the host`,
      remedy: "Give that address, or set behindNat: true",
    },
  ];
}

function checkHost(host: PlannedHost): Problem[] {
  const { key, name, path, spec } = host;
  const [ofKey] = [...checkHostName(key, path), ...(name.length > 63 ? checkHostName(name, path) : [])];
  const problems = [
    ...(ofKey ? [ofKey] : []),
    ...(isReadable(spec.address) ? checkHostAddress(host, spec.address.trim()) : []),
  ];
  if (isReadable(spec.ssh.hostKey) && !f.publicKey.safeParse(spec.ssh.hostKey).success) {
    problems.push({
      path: [...path, "ssh", "hostKey"],
      // The text is left out, since it may be a private key.
      cause: "this is not one SSH public key",
      remedy:
        "Give the line in the host's /etc/ssh/ssh_host_ed25519_key.pub, not a fingerprint or a private key",
    });
  }
  return problems;
}

/** What no two hosts may share, as far as it is known. */
function marksOf({ spec: { address, behindNat, ssh } }: PlannedHost): string[] {
  return [
    ...(isReadable(address) && !behindNat ? [`address ${address.trim()}`] : []),
    ...(isReadable(ssh.hostKey) ? [`hostKey ${f.publicKey.safeParse(ssh.hostKey).data ?? ssh.hostKey}`] : []),
    ...(behindNat ? ["behindNat"] : []),
  ];
}

function collision({ path }: PlannedHost, holder: PlannedHost, mark: string): Problem[] {
  const other = formatPath(holder.path);
  if (mark === "behindNat") {
    const cause = `${other} is behind NAT too, and the two could not connect to each other`;
    const remedy =
      "For one of them, forward UDP port 51820 from a fixed public address, give that address, and remove behindNat";
    return [{ path: [...path, mark], cause, remedy }];
  }
  if (mark.startsWith("address"))
    return [{ path: [...path, "address"], cause: `${other} has it too`, remedy: "List each host once" }];
  const remedy = "List each host once. If one is a clone of the other, give it new host keys";
  return [{ path: [...path, "ssh", "hostKey"], cause: `${other} has it too`, remedy }];
}

export function checkHosts(hosts: readonly PlannedHost[], { mesh, addressOwner }: NetworkPlan): Problem[] {
  if (hosts.length === 0) return [];
  const problems = [...hosts.flatMap(checkHost), ...findCollisions(hosts, marksOf, collision)];
  if (!mesh) {
    const cause = "only Hetzner's servers can join a private network";
    problems.push({ path: ["hosts"], cause, remedy: 'Use network.mode "mesh"' });
  } else if (addressOwner === AddressOwner.Hcloud) {
    const cause =
      'with the address owner "hcloud", only the CCM initialises nodes, and it cannot initialise a host outside Hetzner';
    problems.push({ path: ["hosts"], cause, remedy: 'Use network.addressOwner "k3s"' });
  }
  return problems;
}
