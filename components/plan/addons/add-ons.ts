/** Plans every add-on of the list. */
import type { AddOn, Surroundings } from "./add-on";
import { TOKEN_SECRET } from "./autoscaler";
import { ADD_ONS, type AddOnName } from "./list";
import { CONTROL_PLANE_ROLE, parseTaints, type Taint } from "../base/labels";
import { type Deferrable, toList } from "../base/values";
import { runsLocalStorage } from "../k3s/bundled";
import { controlPlanesOf } from "../k3s/completion";
import type { NetworkPlan } from "../network/network";
import type { PlannedLoadBalancer } from "../network/service-binding";
import { type AutoscaledPool, mostNodes } from "../nodes/autoscaled";
import type { PlannedNode } from "../nodes/nodes";
import type { Pool } from "../nodes/pools";
import type { Spec } from "../spec/schema";

export type AddOnPlans = { [Name in AddOnName]: ReturnType<(typeof ADD_ONS)[Name]["plan"]> };

interface Planned {
  network: NetworkPlan;
  pools: readonly Pool[];
  nodes: readonly PlannedNode[];
  autoscaled: readonly AutoscaledPool[];
  loadBalancers: Record<string, PlannedLoadBalancer>;
}

function controlPlaneTaints(controlPlanes: readonly PlannedNode[]): Taint[] {
  const taints = controlPlanes
    .flatMap((node) => parseTaints([...node.taints, ...toList(node.overrides["node-taint"])]))
    .filter((taint) => taint.key !== CONTROL_PLANE_ROLE || taint.effect !== "NoSchedule");
  return [...new Map(taints.map((taint) => [`${taint.key}:${taint.effect}`, taint])).values()];
}

/** The name of the user's own Secret, if the autoscaler and the join loop are to take their token from there. */
export function existingTokenSecret({ autoscaler, ccm }: Spec): Deferrable<string> | undefined {
  return autoscaler.token === undefined ? ccm.existingSecret : undefined;
}

function surroundings(spec: Spec, planned: Planned): Surroundings {
  const { network, pools, nodes, autoscaled, loadBalancers } = planned;
  const { version, cni, hardened } = spec.k3s;
  const { addressOwner, families, nodeCidrs, podCidrs, mtu } = network;
  const controlPlanes = controlPlanesOf(nodes);
  return {
    k3s: { version, cni, hardened, localStorage: runsLocalStorage(spec) },
    ...{ addressOwner, families, nodeCidrs, podCidrs, mtu, loadBalancers },
    privateNetwork: network.private && { ...network.private, id: spec.network.id },
    interfaces: [...new Set(mostNodes(planned).map((node) => node.interface))],
    nodePorts: Boolean(spec.access.nodePorts?.length),
    hasCloudServers: pools.some((pool) => pool.nodes.length + pool.slots.length > 0),
    hasRobotServers: Object.keys(spec.robot.servers).length > 0,
    nodeGroups: autoscaled.map(({ group: name, min, max, pool }) => {
      const { serverType, location, publicNetwork } = pool.spec;
      return { name, min, max, serverType, location, publicNetwork };
    }),
    tokenSecret: existingTokenSecret(spec) ?? TOKEN_SECRET,
    controlPlanes: controlPlanes.length,
    controlPlaneTaints: controlPlaneTaints(controlPlanes),
  };
}

export function planAddOns(spec: Spec, planned: Planned): AddOnPlans {
  const cluster = surroundings(spec, planned);
  const sections: Record<string, unknown> = { ...spec, cilium: spec.k3s.cilium };
  const plans = Object.entries<AddOn<unknown, unknown>>(ADD_ONS).map(([name, addOn]) => [
    name,
    addOn.plan(sections[name], cluster),
  ]);
  return Object.fromEntries(plans) as AddOnPlans;
}
