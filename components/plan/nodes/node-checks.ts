/** What can be wrong with the nodes of a plan, singly and together. */
import { backupConfig } from "../k3s/backups";
import { checkSysctls } from "../spec/host-setup";
import type { ClusterFacts } from "../k3s/config";
import { checkAgainst, checkOverrides, checkPoolOverrides } from "../k3s/overrides";
import { checkLabel, POOL_LABEL } from "../base/labels";
import type { NetworkPlan } from "../network/network";
import { type Group, ipv4Of, overridesOf, type PlannedNode } from "./nodes";
import { Role } from "./pools";
import { findCollisions, firstPerPath, formatPath, type Problem, quote } from "../base/problems";
import { capacity } from "../base/cidrs";
import { type Spec, SPREAD_LIMIT } from "../spec/schema";

/** The API refuses a Node that has two taints of one key and effect. */
function checkTaints({ taints, group }: PlannedNode): Problem[] {
  return findCollisions(
    taints,
    (taint) => [taint.replace(/=[^:]*/, "")],
    (_, __, subject) => [
      {
        path: [...group.path, "taints"],
        cause: `the node would have ${quote(subject)} twice, with different values`,
        remedy:
          "Keep one; control planes already have their own taint unless scheduleOnControlPlanes is true",
      },
    ],
  );
}

function checkSettings(spec: Spec, cluster: ClusterFacts, node: PlannedNode): Problem[] {
  const { group } = node;
  const planned = { ...group.instanceLabels, [POOL_LABEL]: group.name, "kubernetes.io/hostname": node.name };
  const layers = overridesOf(spec, group);
  return [
    ...Object.entries(group.spec.labels).flatMap(([key, value]) =>
      checkLabel(key, value, planned, [...group.path, "labels", key]),
    ),
    ...checkTaints(node),
    ...checkSysctls(group.spec.sysctls, [...group.path, "sysctls"]),
    ...layers.flatMap((layer) => checkOverrides(cluster, node, layer)),
    ...layers.flatMap((layer) => checkAgainst("backups", backupConfig(spec.backups, cluster.name), layer)),
    ...(group.role === Role.ControlPlane ? layers.slice(-1).flatMap(checkPoolOverrides) : []),
  ];
}

function remedyFor(kinds: readonly Group["kind"][], sameName: boolean): string {
  if (kinds.includes("robot")) return `Give the Robot server another ${sameName ? "nodeName" : "privateIp"}`;
  const ofPool =
    "Raise the generation of whichever pool is new; for a pool that grows, add the node's number to its skip list";
  return kinds.includes("foreign") ? `If the host is new, rename it. ${ofPool}` : ofPool;
}

function checkDistinct(nodes: readonly PlannedNode[], { cloudCidr }: NetworkPlan): Problem[] {
  const needed = nodes.filter(({ group }) => group.kind === "cloud").length;
  if (needed > capacity(cloudCidr)) {
    const cause = `${quote(cloudCidr)} has ${capacity(cloudCidr)} addresses for ${needed} nodes`;
    return [{ path: ["network", "nodeCidrs"], cause, remedy: "Use a larger CIDR" }];
  }
  const held = (node: PlannedNode): string[] => [node.name, ipv4Of(node)];
  return findCollisions(nodes, held, (node, holder, key) => {
    // A server that is listed twice is reported as that.
    if (node.group.kind === "robot" && node.providerId === holder.providerId) return [];
    const remedy = remedyFor([node.group.kind, holder.group.kind], key === node.name);
    const cause = `${node.name} would get ${key}, which ${holder.name} of ${formatPath(holder.group.path)} has`;
    return [{ path: node.group.path, cause, remedy }];
  });
}

function checkControlPlanes(nodes: readonly PlannedNode[]): Problem[] {
  const count = nodes.filter(({ role }) => role === Role.ControlPlane).length;
  if (count >= 1 && count <= SPREAD_LIMIT) return [];
  const cause = `there are ${count} control planes, and a cluster has from 1 to ${SPREAD_LIMIT}`;
  return [
    {
      path: ["controlPlanes"],
      cause,
      remedy: 'Use 1, 3 or 5, as in main: { serverType: "cpx22", location: "fsn1", count: 3 }',
    },
  ];
}

export function checkNodes(
  spec: Spec,
  cluster: ClusterFacts,
  network: NetworkPlan,
  { nodes, slots, templates }: Record<"nodes" | "slots" | "templates", readonly PlannedNode[]>,
): Problem[] {
  // A value that repeats the plan for one node of a pool contradicts it for the next, so two show everything.
  const samples = nodes.filter((node, index) => nodes[index - 2]?.group !== node.group);
  return firstPerPath([
    ...checkControlPlanes(nodes),
    ...checkDistinct(network.mesh ? [...nodes, ...slots] : nodes, network),
    ...[...samples, ...templates].flatMap((node) => checkSettings(spec, cluster, node)),
  ]);
}
