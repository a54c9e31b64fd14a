import type { ClusterCidrs } from "./cluster-cidrs";
import type { FirewallRule } from "./firewall";
import { isIpv4Cidr } from "../base/cidrs";
import { MESH_INTERFACE } from "../base/ports";
import type { Cni } from "../k3s/config";

type Rule = Pick<FirewallRule, "protocol" | "port" | "sourceIps">;

const familyOf = (cidr: string): string => (isIpv4Cidr(cidr) ? "ip" : "ip6");

function accepts(rules: readonly Rule[]): string[] {
  return rules.flatMap(({ protocol, port, sourceIps }) =>
    sourceIps.map((source) => {
      const icmp = isIpv4Cidr(source) ? "icmp" : "ipv6-icmp";
      return `${familyOf(source)} saddr ${source} ${protocol === "icmp" ? `meta l4proto ${icmp}` : `${protocol} dport ${port}`} accept`;
    }),
  );
}

function table(rules: readonly string[]): string {
  const lines = ["type filter hook prerouting priority mangle; policy accept;", ...rules];
  return `table inet hetzner_k3s {\n  chain inbound {\n${lines.map((line) => `    ${line}\n`).join("")}  }\n}\n`;
}

/**
 * The same rules as a Cloud firewall, for a host's own nftables; `$public` is defined on the host. It
 * has a table of its own, and filters before any address is translated, so node ports and host ports are covered too.
 */
export function nftRuleset(rules: readonly Rule[], podCidrs: readonly string[] = []): string {
  return table([
    "iifname != $public accept",
    "ct state established,related accept",
    // IPv6 does not work without them, and DHCP's answers belong to no connection.
    "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert, nd-router-advert } accept",
    "udp sport 67 udp dport 68 accept",
    ...accepts(rules),
    // The internet routes none of these, so the CNI has translated a node port on this host already.
    ...podCidrs.map((cidr) => `${familyOf(cidr)} daddr ${cidr} accept`),
    "drop",
  ]);
}

/** Where packets of pods come from. A sender's address alone could be forged on a second network. */
const POD_INTERFACES: Record<Cni, string[]> = {
  flannel: ['"cni0"', '"flannel*"'],
  cilium: ['"lxc*"', '"cilium_*"'],
  none: ["!= $public"],
};

/**
 * For a host that is somebody else's: it shuts the cluster's own ports and ranges to all but the mesh, the host's own pods
 * and `rules`, and filters nothing else. `$public` is defined on the host.
 */
export function portsRuleset(
  rules: readonly Rule[],
  ports: readonly { protocol: string; port: number | string }[],
  { nodeCidrs, podCidrs, serviceCidrs }: ClusterCidrs,
  cni: Cni,
): string {
  return table([
    `iifname { "lo", "${MESH_INTERFACE}" } accept`,
    "ct state established,related accept",
    ...POD_INTERFACES[cni].flatMap((names) =>
      [...podCidrs, ...nodeCidrs].map((cidr) => `iifname ${names} ${familyOf(cidr)} saddr ${cidr} accept`),
    ),
    // k3s turns forwarding on, so a neighbour could use the host as its way in.
    ...[...nodeCidrs, ...podCidrs, ...serviceCidrs].map((cidr) => `${familyOf(cidr)} daddr ${cidr} drop`),
    ...accepts(rules),
    ...ports.map(({ protocol, port }) => `fib daddr type local ${protocol} dport ${port} drop`),
  ]);
}
