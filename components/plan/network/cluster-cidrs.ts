/** A cluster's own CIDRs, for nodes, pods and services: their defaults, and which ones can serve. */
import { FAMILY_NAMES, familyOf, IpFamily } from "../base/families";
import { formatPath, type Path, type Problem, quote } from "../base/problems";
import { contains, overlap, prefixLength, readCidr, within } from "../base/cidrs";
import { sha256 } from "../base/values";

export const DEFAULT_NODE_CIDR = "10.64.0.0/10";
export const DEFAULT_PRIVATE_CIDR = "10.0.0.0/16";

export interface ClusterCidrs {
  nodeCidrs: string[];
  podCidrs: string[];
  serviceCidrs: string[];
}
type Kind = keyof ClusterCidrs;

/** The prefix length of each node's part of the pod CIDR. */
export const NODE_PREFIX: Record<IpFamily, number> = { ipv4: 24, ipv6: 64 };

/** Each pod CIDR holds 4,096 nodes. The IPv6 CIDRs are parts of the cluster's own /48. */
const DEFAULTS: Record<Kind, Record<IpFamily, string>> = {
  nodeCidrs: { ipv4: DEFAULT_NODE_CIDR, ipv6: "0::/64" },
  podCidrs: { ipv4: "10.128.0.0/12", ipv6: "1000::/52" },
  serviceCidrs: { ipv4: "10.43.0.0/16", ipv6: "1::/112" },
};

/** In IPv6 it is unique local (RFC 4193), with a digest of the name as its global ID. Live clusters hold the results, so this can never change. */
function defaultCidr(kind: Kind, family: IpFamily, clusterName: string): string {
  if (family === IpFamily.Ipv4) return DEFAULTS[kind].ipv4;
  const site = `fd${sha256(`ipv6 ${clusterName}`).slice(0, 10)}`.replace(/.{4}/g, "$&:");
  return readCidr(site + DEFAULTS[kind].ipv6)?.cidr ?? "";
}

/** The prefix lengths that each CIDR may have. The bounds of pods and services are Kubernetes's. */
const PREFIXES: Record<Kind, Record<IpFamily, [number, number]>> = {
  nodeCidrs: { ipv4: [8, 24], ipv6: [48, 96] },
  podCidrs: { ipv4: [8, 24], ipv6: [48, 64] },
  serviceCidrs: { ipv4: [12, 28], ipv6: [108, 124] },
};
export const RFC_1918 = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
const NOT_ROUTED = [...RFC_1918, "100.64.0.0/10", "198.18.0.0/15"];
export const UNIQUE_LOCAL = "fc00::/7";
const GLOBAL_UNICAST = "2000::/3";
const HETZNER_GATEWAY = "172.31.1.1";

/** Why `cidr` cannot serve as one of a cluster's own CIDRs, if it cannot. */
function checkOwnCidr(kind: Kind, cidr: string, path: Path): Problem[] {
  const family = familyOf(cidr);
  const [widest, narrowest] = PREFIXES[kind][family];
  const bits = prefixLength(cidr);
  const problem = (cause: string, remedy: string): Problem[] => [
    { path, cause: `${quote(cidr)} ${cause}`, remedy },
  ];
  if (bits < widest || bits > narrowest) {
    return problem(`is a /${bits}`, `Use a prefix from /${widest} to /${narrowest}`);
  }
  if (family === IpFamily.Ipv6) {
    return [UNIQUE_LOCAL, GLOBAL_UNICAST].some((block) => within(cidr, block))
      ? []
      : problem(
          "is neither a unique local nor a global unicast IPv6 CIDR",
          "Use a part of fd00::/8, or leave it out",
        );
  }
  if (!NOT_ROUTED.some((block) => within(cidr, block))) {
    return problem(
      "contains public IP addresses, which nodes could then no longer reach",
      `Use a part of ${NOT_ROUTED.join(", ")}`,
    );
  }
  if (contains(cidr, HETZNER_GATEWAY)) {
    return problem(
      `contains ${HETZNER_GATEWAY}, the default gateway of every Cloud server`,
      "Use another CIDR",
    );
  }
  return [];
}

/** What is wrong with the CIDRs that the user gave for one purpose. */
export function checkGivenCidrs(
  kind: Kind,
  given: readonly string[],
  families: readonly IpFamily[],
  path: Path,
): Problem[] {
  return Object.values(IpFamily).flatMap((family): Problem[] => {
    const [cidr, ...more] = given.filter((text) => familyOf(text) === family);
    const name = FAMILY_NAMES[family];
    if (cidr === undefined) return [];
    if (!families.includes(family)) {
      const cause = `${quote(cidr)} is ${name}, which the nodes do not have, so k3s would exit`;
      return [{ path, cause, remedy: `Add ${family} to ipFamilies, or remove the CIDR` }];
    }
    if (more.length === 0) return checkOwnCidr(kind, cidr, path);
    return [
      { path, cause: `there are ${more.length + 1} ${name} CIDRs`, remedy: "Give one for each family" },
    ];
  });
}

/** How many nodes a pod CIDR holds. */
export function roomIn(podCidr: string): number {
  return 2 ** (NODE_PREFIX[familyOf(podCidr)] - prefixLength(podCidr));
}

function checkRoom(cidr: string, nodeCount: number, path: Path): Problem[] {
  if (roomIn(cidr) >= nodeCount) return [];
  const bits = NODE_PREFIX[familyOf(cidr)];
  return [
    {
      path,
      cause: `each node takes a /${bits}, so ${quote(cidr)} has room for only ${roomIn(cidr)} of the ${nodeCount} nodes`,
      remedy: `Use a /${bits - Math.ceil(Math.log2(nodeCount))} or wider; it cannot grow later`,
    },
  ];
}

export interface CidrWishes<K extends Kind> {
  clusterName: string;
  families: readonly IpFamily[];
  /** In any order. A family that is left out gets its default. */
  given: Record<K, readonly string[]>;
  nodeCount: number;
  path: Path;
}

/** One CIDR for each family, in the families' order. A faulty one gives way to the default, so that other problems can be found too. */
export function planCidrs<K extends Kind>({
  clusterName,
  families,
  given,
  nodeCount,
  path: base,
}: CidrWishes<K>): {
  cidrs: Pick<ClusterCidrs, K>;
  problems: Problem[];
} {
  const problems: Problem[] = [];
  const earlier: [Path, string][] = [];
  const plan = (kind: Kind, wished: readonly string[]): string[] => {
    const path = [...base, kind];
    problems.push(...checkGivenCidrs(kind, wished, families, path));
    return families.map((family) => {
      const own = wished.find((text) => familyOf(text) === family);
      const fallback = defaultCidr(kind, family, clusterName);
      if (own !== undefined && checkOwnCidr(kind, own, path).length > 0) return fallback;
      const cidr = own ?? fallback;
      for (const [otherPath, other] of earlier.filter(([, other]) => overlap(cidr, other))) {
        const cause = `${quote(cidr)} overlaps ${formatPath(otherPath)} (${other})`;
        problems.push({ path, cause, remedy: "Choose CIDRs that do not overlap" });
      }
      earlier.push([path, cidr]);
      if (kind === "podCidrs") problems.push(...checkRoom(cidr, nodeCount, path));
      return cidr;
    });
  };
  const planned = (Object.keys(given) as K[]).map((kind) => [kind, plan(kind, given[kind])]);
  return { cidrs: Object.fromEntries(planned) as Pick<ClusterCidrs, K>, problems };
}
