/** Pools whose servers the cluster autoscaler buys and deletes. */
import type { PlannedNode } from "./nodes";
import { type Pool, Role } from "./pools";
import { addressesIn, capacity } from "../base/cidrs";
import { GROUP_LABEL, OWN_GROUP_LABEL } from "../base/labels";
import { type Problem, quote } from "../base/problems";
import type { NetworkPlan } from "../network/network";
import type { Spec } from "../spec/schema";

export interface AutoscaledPool {
  pool: Pool;
  /** The name of its node group. In the whole Hetzner project, that alone makes a server a member. */
  group: string;
  min: number;
  max: number;
  /** What each of its nodes is told. Placeholders stand for its name and addresses too. */
  template: PlannedNode;
  /** On a mesh, the addresses that its nodes take, by number from 1. In a private cluster Hetzner picks them. */
  addresses: string[][];
}

/** The autoscaler adds a hyphen and up to 16 digits, and a host name has 63 characters. */
const LONGEST_GROUP = 46;
/** Half of what a Secret holds. The join loop's has them beside all else. */
const MOST_FILE_BYTES = 500_000;

/** `slots` has a node for each server that an autoscaled pool may have. */
export function planAutoscaled(
  clusterName: string,
  network: NetworkPlan,
  pools: readonly Pool[],
  slots: readonly PlannedNode[],
): AutoscaledPool[] {
  return pools.flatMap((pool) => {
    const first = slots.find(({ group }) => group.name === pool.name);
    if (first === undefined || pool.role !== Role.Worker || pool.spec.autoscale === undefined) return [];
    const group = `${clusterName}-${pool.id}`;
    const template = {
      ...first,
      name: "<node-name>",
      nodeIps: network.families.map((family) => `<node-${family}>`),
      labels: { ...first.labels, [GROUP_LABEL]: group, [OWN_GROUP_LABEL]: group },
    };
    const addresses = network.mesh ? pool.slots.map(({ ipv4 }) => addressesIn(network.nodeCidrs, ipv4)) : [];
    return [{ pool, group, ...pool.spec.autoscale, template, addresses }];
  });
}

/** The nodes of a cluster at its largest. */
export function mostNodes({
  nodes,
  autoscaled,
}: {
  nodes: readonly PlannedNode[];
  autoscaled: readonly AutoscaledPool[];
}): PlannedNode[] {
  return [...nodes, ...autoscaled.flatMap(({ template, max }) => Array<PlannedNode>(max).fill(template))];
}

function checkPool({ pool: { path, spec }, group, min, max }: AutoscaledPool): Problem[] {
  const problems: Problem[] = [];
  const add = (keys: string[], cause: string, remedy: string): void =>
    void problems.push({ path: [...path, ...keys], cause, remedy });
  if (min > max) add(["autoscale", "min"], `${min} is above max, which is ${max}`, "Lower min, or raise max");
  if (spec.publicAddresses.length > 0) {
    const cause = "the autoscaler creates each server with its own IP address, and cannot assign a fixed one";
    add(["publicAddresses"], cause, "Remove it, or use count in place of autoscale");
  }
  if (spec.skip.length > 0) {
    const cause = "the nodes of an autoscaled pool have no numbers in their names";
    add(["skip"], cause, "Remove it. To be rid of one node, drain it and delete its server");
  }
  if (spec.labels[GROUP_LABEL] !== undefined && spec.labels[GROUP_LABEL] !== group)
    add(["labels", GROUP_LABEL], `the autoscaler's nodes have the value ${quote(group)}`, "Remove the label");
  if (group.length > LONGEST_GROUP) {
    const cause = `the node group ${quote(group)} has ${group.length} characters, and its servers' names leave room for ${LONGEST_GROUP}`;
    add([], cause, "Shorten the pool's name, or the cluster's");
  }
  return problems;
}

function checkSubnet(spec: Spec, network: NetworkPlan, autoscaled: readonly AutoscaledPool[]): Problem[] {
  const cidr = network.private?.loadBalancerCidr;
  const balancers = Object.keys(spec.loadBalancers).length + (spec.api.loadBalancer ? 1 : 0);
  const needed = autoscaled.reduce((sum, { max }) => sum + max, balancers);
  if (cidr === undefined || needed <= capacity(cidr)) return [];
  const cause = `the subnet ${quote(cidr)} has ${capacity(cidr)} addresses for up to ${needed} autoscaled servers and load balancers`;
  return [
    { path: ["network", "nodeCidrs"], cause, remedy: "Lower max, or give a new cluster a larger CIDR" },
  ];
}

function checkFileBytes({ k3s }: Spec): Problem[] {
  const bytes = Object.values(k3s.files)
    .filter(({ role }) => role !== Role.ControlPlane)
    .reduce((sum, { content }) => sum + (typeof content === "string" ? Buffer.byteLength(content) : 0), 0);
  if (bytes <= MOST_FILE_BYTES) return [];
  const cause = `the workers' files have ${bytes} bytes, and autoscaled nodes get theirs from a Secret, which leaves them 500 kB`;
  return [{ path: ["k3s", "files"], cause, remedy: "Have the nodes download large ones" }];
}

export function checkAutoscaled(
  spec: Spec,
  network: NetworkPlan,
  pools: readonly Pool[],
  autoscaled: readonly AutoscaledPool[],
): Problem[] {
  const controlPlanes = pools
    .filter((pool) => pool.role === Role.ControlPlane && pool.spec.autoscale)
    .map(({ path }) => ({
      path: [...path, "autoscale"],
      cause: "control planes are members of etcd, which must not come and go with the load",
      remedy: "Use count, and autoscale a pool of workers",
    }));
  if (autoscaled.length === 0) return controlPlanes;
  return [
    ...controlPlanes,
    ...autoscaled.flatMap(checkPool),
    ...checkSubnet(spec, network, autoscaled),
    ...checkFileBytes(spec),
  ];
}
