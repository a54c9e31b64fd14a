/** What keeps CoreDNS and Traefik answering while nodes are drained. */
import { isOn, valueAt } from "./helm-values";
import { TRAEFIK_PODS } from "./traefik";
import { CONTROL_PLANE_ROLE, type Labels, parseTaints, type Taint } from "../base/labels";
import { isDeferred, isMapping, type Mapping, toList } from "../base/values";
import type { Decisions } from "../decisions";
import { mostUnavailable } from "../k3s/unavailable";
import type { PlannedNode } from "../nodes/nodes";
import { Role } from "../nodes/pools";

export interface Budget {
  pods: Labels;
  /** Whether an evicted pod always has another node to go to. If not, a budget that held one back would block the drain. */
  hasRoom: boolean;
}

/** k3s gives them to both. */
const TOLERATIONS = [
  { key: "CriticalAddonsOnly", operator: "Exists" },
  { key: CONTROL_PLANE_ROLE, operator: "Exists", effect: "NoSchedule" },
];

function tolerates(toleration: unknown, taint: Taint): boolean {
  if (!isMapping(toleration)) return false;
  const { key, operator, value, effect } = toleration;
  const sameValue = operator === "Exists" || (value ?? "") === (taint.value ?? "");
  return (!key || key === taint.key) && (!effect || effect === taint.effect) && sameValue;
}

function fits(node: PlannedNode, { nodeSelector, tolerations }: Mapping): boolean {
  const labels: Mapping = {
    "kubernetes.io/os": "linux",
    ...(node.role === Role.ControlPlane && { [CONTROL_PLANE_ROLE]: "true" }),
    ...node.group.instanceLabels,
    ...node.labels,
  };
  const taints = parseTaints([...node.taints, ...toList(node.overrides["node-taint"])]);
  return (
    Object.entries(isMapping(nodeSelector) ? nodeSelector : {}).every(
      ([key, value]) => labels[key] === value,
    ) &&
    taints
      .filter(({ effect }) => effect !== "PreferNoSchedule")
      .every((taint) => toList(tolerations ?? TOLERATIONS).some((one) => tolerates(one, taint)))
  );
}

/** `placement` has a pod's `nodeSelector` and `tolerations`. Control planes are drained singly, and workers in batches. */
function hasRoom({ nodes, spec }: Decisions, placement: Mapping): boolean {
  const places = nodes.filter((node) => fits(node, placement));
  const mixed = places.some(({ role }) => role === Role.ControlPlane);
  const workers = nodes.filter(({ role }) => role === Role.Worker);
  return places.length > (mixed ? 1 : mostUnavailable(spec.maintenance, workers.length));
}

export function corednsBudget(plan: Decisions): Budget | undefined {
  const disabled = plan.nodes.some(({ overrides }) => toList(overrides.disable).includes("coredns"));
  // Without an add-on to install, the API may be closed to whoever deploys.
  const reachable = Object.values(plan.addOns).some(({ installation }) => installation);
  return disabled || !reachable ? undefined : { pods: { "k8s-app": "kube-dns" }, hasRoom: hasRoom(plan, {}) };
}

export function traefikBudget(plan: Decisions): Budget | undefined {
  const values = plan.addOns.traefik.installation?.values;
  // A pod that two budgets cover cannot be evicted at all, and a drain leaves a DaemonSet's alone.
  if (
    !values ||
    valueAt(values, "podDisruptionBudget.enabled") !== undefined ||
    valueAt(values, "deployment.kind") === "DaemonSet"
  )
    return undefined;
  // These tie a pod to nodes that the plan cannot name.
  const tied =
    valueAt(values, "affinity.nodeAffinity") !== undefined ||
    isDeferred(values.nodeSelector) ||
    isOn(values, "persistence.enabled");
  return { pods: TRAEFIK_PODS, hasRoom: !tied && hasRoom(plan, values) };
}
