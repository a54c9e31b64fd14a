/** Turns pools into nodes, each with all that k3s is told about it. */
import { type ClusterFacts, type NodeFacts } from "./k3s-config";
import { combine, type K3sConfig } from "./k3s-merge";
import { checkOverrides, checkPoolOverrides, type Overrides } from "./k3s-overrides";
import { checkLabel, cloudLabels, CONTROL_PLANE_ROLE, type Labels, POOL_LABEL } from "./labels";
import { type Pool, Role } from "./pools";
import { MESH_INTERFACE } from "./ports";
import { firstPerPath, type Problem, quote } from "./problems";
import type { Spec } from "./schema";

/** A node as far as the spec decides it. What only Hetzner knows stands as a placeholder. */
export interface PlannedNode extends NodeFacts {
  pool: Pool;
  /** The user's k3s settings that reach this node, in one layer. */
  overrides: K3sConfig;
}

export function cloudProviderId(serverId: string): string {
  return `hcloud://${serverId}`;
}

function overridesOf({ k3s }: Spec, pool: Pool): Overrides[] {
  const byRole = pool.role === Role.ControlPlane ? "controlPlaneConfig" : "workerConfig";
  return [
    { path: ["k3s", "config"], config: k3s.config },
    { path: ["k3s", byRole], config: k3s[byRole] },
    { path: [...pool.path, "k3sConfig"], config: pool.spec.k3sConfig },
  ];
}

function plannedLabels({ name, spec }: Pool): Labels {
  return { ...cloudLabels(spec.serverType, spec.location), [POOL_LABEL]: name };
}

function factsOf(pool: Pool, node: Pool["nodes"][number], taints: readonly string[]): NodeFacts {
  return {
    name: node.name,
    role: pool.role,
    hostDigest: "<host-digest>",
    nodeIps: node.internalIps,
    externalIps: ["<public-ipv4>"],
    interface: MESH_INTERFACE,
    providerId: cloudProviderId("<server-id>"),
    labels: { ...pool.spec.labels, ...plannedLabels(pool) },
    taints,
  };
}

export function planNodes(spec: Spec, pools: readonly Pool[]): PlannedNode[] {
  const hasWorkers = pools.some((pool) => pool.role === Role.Worker && pool.nodes.length > 0);
  const reserved = !(spec.scheduleOnControlPlanes ?? !hasWorkers);
  return pools.flatMap((pool) => {
    const overrides = combine(overridesOf(spec, pool).map(({ config }) => config));
    const own = reserved && pool.role === Role.ControlPlane ? [`${CONTROL_PLANE_ROLE}:NoSchedule`] : [];
    const taints = [...new Set([...own, ...pool.spec.taints])];
    return pool.nodes.map((node) => ({ ...factsOf(pool, node, taints), pool, overrides }));
  });
}

/** The API refuses a Node that has two taints of one key and effect. */
function checkTaints({ taints, pool }: PlannedNode): Problem[] {
  const subjects = taints.map((taint) => taint.replace(/=[^:]*/, ""));
  return subjects
    .filter((subject, index) => subjects.indexOf(subject) !== index)
    .map((subject) => ({
      path: [...pool.path, "taints"],
      cause: `the node would have ${quote(subject)} twice, with different values`,
      remedy: "Keep one; control planes already have their own taint unless scheduleOnControlPlanes is true",
    }));
}

export function checkNodes(spec: Spec, cluster: ClusterFacts, nodes: readonly PlannedNode[]): Problem[] {
  // A value that repeats the plan for one node of a pool contradicts it for the next, so two show everything.
  const samples = nodes.filter((node, index) => nodes[index - 2]?.pool !== node.pool);
  const problems = samples.flatMap((node) => {
    const { pool } = node;
    const planned = { ...plannedLabels(pool), "kubernetes.io/hostname": node.name };
    const layers = overridesOf(spec, pool);
    return [
      ...Object.entries(pool.spec.labels).flatMap(([key, value]) =>
        checkLabel(key, value, planned, [...pool.path, "labels", key]),
      ),
      ...checkTaints(node),
      ...layers.flatMap((layer) => checkOverrides(cluster, node, layer)),
      ...(pool.role === Role.ControlPlane ? layers.slice(-1).flatMap(checkPoolOverrides) : []),
    ];
  });
  return firstPerPath(problems);
}

/** The control plane that runs the cluster-wide steps. The spec may name a node, or a pool for its first node. */
export function findCoordinator(
  wanted: string | undefined,
  nodes: readonly PlannedNode[],
): { name: string; problems: Problem[] } {
  const candidates = nodes.filter((node) => node.role === Role.ControlPlane);
  const names = (list: PlannedNode[]): string[] => list.map((node) => node.name).sort();
  const [name] = names(candidates.filter((node) => [undefined, node.name, node.pool.name].includes(wanted)));
  if (name !== undefined || candidates.length === 0) return { name: name ?? "", problems: [] };
  const remedy = `Name a pool of control planes, or one of ${names(candidates).join(", ")}`;
  return {
    name: "",
    problems: [{ path: ["coordinator"], cause: `${quote(wanted)} is not a control plane`, remedy }],
  };
}
