import { type CcmFacts, checkCcmCredentials, checkCcmValues, DEFAULT_CCM_SECRET } from "./ccm-values";
import { checkFirewall, type FirewallRule, firewallRules } from "./firewall";
import type { ClusterFacts } from "./k3s-config";
import { CONTROL_PLANE_ROLE, parseTaints } from "./labels";
import { type Mtu, planMtu } from "./mtu";
import { checkNodes, findCoordinator, type PlannedNode, planNodes } from "./nodes";
import { parseSpec } from "./parse";
import { checkHostName, checkPools, planPools, type Pool, Role } from "./pools";
import { DEFAULT_NODE_PORTS } from "./ports";
import { type Problem, refuse, SpecError } from "./problems";
import { checkRanges, DEFAULT_NODE_CIDR } from "./ranges";
import { MAX_NODES, type Spec } from "./schema";
import { toList } from "./values";
import { findWarnings } from "./warnings";

/** Every decision about a cluster. The components only declare what it says. */
export interface Plan {
  spec: Spec;
  cluster: ClusterFacts;
  pools: Pool[];
  nodes: PlannedNode[];
  coordinator: string;
  mtu: Mtu;
  firewalls: Record<Role, FirewallRule[]>;
  /** Absent if the CCM is turned off. */
  ccm?: CcmFacts;
  warnings: Problem[];
}

function planCcm({ ccm, network }: Spec, nodes: readonly PlannedNode[]): CcmFacts {
  // It is installed before any worker joins, so it has to fit on a control plane.
  const taints = nodes
    .filter((node) => node.role === Role.ControlPlane)
    .flatMap((node) => parseTaints([...node.taints, ...toList(node.overrides["node-taint"])]))
    .filter((taint) => taint.key !== CONTROL_PLANE_ROLE || taint.effect !== "NoSchedule");
  const existing = typeof ccm.existingSecret === "string" ? ccm.existingSecret : "<existing-secret>";
  return {
    addressOwner: network.addressOwner,
    ipFamilies: network.ipFamilies,
    manageLoadBalancers: ccm.manageLoadBalancers,
    robot: false,
    secretName: ccm.existingSecret === undefined ? DEFAULT_CCM_SECRET : existing,
    credentialsDigest: ccm.existingSecret === undefined ? "<credentials-digest>" : undefined,
    nodeSelector: { [CONTROL_PLANE_ROLE]: "true" },
    tolerations: [...new Map(taints.map((taint) => [`${taint.key}:${taint.effect}`, taint])).values()],
  };
}

function planFirewalls({ access }: Spec, nodes: readonly PlannedNode[]): Plan["firewalls"] {
  const chosen = nodes[0]?.overrides["service-node-port-range"];
  const nodePorts = typeof chosen === "string" ? chosen : DEFAULT_NODE_PORTS;
  return {
    controlPlane: firewallRules(Role.ControlPlane, access, nodePorts),
    worker: firewallRules(Role.Worker, access, nodePorts),
  };
}

function checkFamilies({ network: { ipFamilies } }: Spec): Problem[] {
  if (ipFamilies.length > 0 && new Set(ipFamilies).size === ipFamilies.length) return [];
  return [
    { path: ["network", "ipFamilies"], cause: "the list is empty or repeats a family", remedy: "Use [ipv4]" },
  ];
}

/** Plans a spec as the user wrote it, or throws a SpecError with all that is wrong with it. */
export function planCluster(raw: unknown, defaultName: string): Plan {
  const { spec, problems } = parseSpec(raw);
  if (spec === undefined) throw new SpecError(problems);

  const count = [spec.controlPlanes, spec.workers]
    .flatMap((pools) => Object.values(pools))
    .reduce((sum, pool) => sum + pool.count, 0);
  if (count > MAX_NODES) {
    const cause = `the spec has ${count} nodes, and the limit is ${MAX_NODES}`;
    throw new SpecError([
      ...problems,
      { path: ["workers"], cause, remedy: "Split it into several clusters" },
    ]);
  }

  const { network } = spec;
  const rangeProblems = checkRanges(network, count, ["network"]);
  const usable = !rangeProblems.some(({ path }) => path[1] === "nodeCidrs");
  const nodeCidr = (usable ? network.nodeCidrs[0] : undefined) ?? DEFAULT_NODE_CIDR;
  const cluster: ClusterFacts = {
    name: spec.name ?? defaultName,
    podCidrs: network.podCidrs,
    serviceCidrs: network.serviceCidrs,
    serviceLb: !(spec.ccm.enabled && spec.ccm.manageLoadBalancers),
    apiNames: spec.api.hostname === undefined ? [] : [spec.api.hostname],
  };
  const pools = planPools(cluster.name, spec, nodeCidr);
  const nodes = planNodes(spec, pools);
  const coordinator = findCoordinator(spec.coordinator, nodes);
  const firewalls = planFirewalls(spec, nodes);
  const ccm = spec.ccm.enabled ? planCcm(spec, nodes) : undefined;

  refuse([
    ...problems,
    ...checkHostName(cluster.name, ["name"]),
    ...checkFamilies(spec),
    ...rangeProblems,
    ...checkPools(pools, nodeCidr),
    ...coordinator.problems,
    ...checkNodes(spec, cluster, nodes),
    ...checkFirewall(firewalls.controlPlane),
    ...checkCcmCredentials(spec.ccm, ["ccm"]),
    ...(ccm ? checkCcmValues(ccm, spec.ccm.values, ["ccm", "values"]) : []),
  ]);
  const warnings = findWarnings(spec, pools);
  return {
    spec,
    cluster,
    pools,
    nodes,
    coordinator: coordinator.name,
    mtu: planMtu(),
    firewalls,
    ccm,
    warnings,
  };
}
