/** Settings that control planes need because of the others that they have. */
import { authenticationConfig } from "./authentication";
import { combine, type K3sConfig } from "./merge";
import { retentionConfig } from "./retention";
import { overridesOf, type PlannedNode } from "../nodes/nodes";
import { Role } from "../nodes/pools";
import type { Spec } from "../spec/schema";

export function controlPlanesOf(nodes: readonly PlannedNode[]): PlannedNode[] {
  return nodes.filter(({ role }) => role === Role.ControlPlane);
}

/** What the user passes through to each group of control planes. */
export function passedThrough(spec: Spec, nodes: readonly PlannedNode[]): K3sConfig[] {
  const groups = new Set(controlPlanesOf(nodes).map(({ group }) => group));
  return [...groups].map((group) => combine(overridesOf(spec, group).map(({ config }) => config)));
}

export function completeSettings(spec: Spec, nodes: readonly PlannedNode[]): PlannedNode[] {
  const count = controlPlanesOf(nodes).length;
  return nodes.map((node) => {
    if (node.role !== Role.ControlPlane) return node;
    const needed = [
      retentionConfig(node.overrides, spec.k3s.version, count),
      authenticationConfig(node.overrides, spec),
    ];
    return { ...node, overrides: combine([node.overrides, ...needed]) };
  });
}
