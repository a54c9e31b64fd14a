/** A node group in the autoscaler's configuration: how its servers are ordered, and what it takes a new node to be. */
import {
  CLUSTER_LABEL,
  type Labels,
  parseTaints,
  POOL_LABEL,
  ROLE_LABEL,
  splitPair,
  type Taint,
} from "../base/labels";
import { toList } from "../base/values";
import type { K3sConfig } from "../k3s/merge";
import type { Decisions } from "../decisions";
import type { AutoscaledPool } from "../nodes/autoscaled";
import { DEFAULT_IMAGE, Role } from "../nodes/pools";

export interface NodeConfig {
  cloudInit: string;
  imagesForArch: Record<"amd64" | "arm64", string>;
  /** These two only feed its simulation. It adds the architecture itself. */
  labels: Labels;
  taints: Taint[];
  serverLabels: Labels;
  placementGroup?: string;
  subnetIPRange?: string;
}

/** `config` is the config.yaml of the pool's nodes. */
export function nodeConfigOf(
  { cluster, network }: Pick<Decisions, "cluster" | "network">,
  { pool, template }: AutoscaledPool,
  known: { config: K3sConfig; userData: string; placementGroupId: string },
): NodeConfig {
  const image = pool.spec.image ?? DEFAULT_IMAGE;
  const own = toList(known.config["node-label"])
    .map((label) => splitPair(String(label)))
    .filter(([, value]) => value !== template.hostDigest)
    .map(([key, value = ""]): [string, string] => [key, value]);
  return {
    cloudInit: known.userData,
    imagesForArch: { amd64: image, arm64: image },
    labels: { "kubernetes.io/os": "linux", ...template.group.instanceLabels, ...Object.fromEntries(own) },
    taints: parseTaints(toList(known.config["node-taint"])),
    serverLabels: { [CLUSTER_LABEL]: cluster.name, [POOL_LABEL]: pool.name, [ROLE_LABEL]: Role.Worker },
    placementGroup: pool.spec.spread ? known.placementGroupId : undefined,
    // Hetzner picks the address, so it comes from the subnet in which no node has a planned one.
    subnetIPRange: network.private?.loadBalancerCidr,
  };
}
