import { planAddOns } from "./addons/add-ons";
import { checkAuthentication } from "./k3s/authentication";
import { checkRestore } from "./k3s/backups";
import { checkBundled } from "./k3s/bundled";
import { completeSettings, passedThrough } from "./k3s/completion";
import { AddressOwner } from "./addons/ccm-values";
import type { Decisions } from "./decisions";
import { checkFiles } from "./k3s/files";
import { checkFirewalls, firewallRules } from "./network/firewall";
import { checkHosts, planHosts } from "./nodes/foreign";
import { checkGateway, planGateway } from "./network/gateway";
import { checkPeers, planPeers } from "./network/peers";
import { hardenedFiles } from "./k3s/hardening";
import { checkPublicKubelet, type ClusterFacts } from "./k3s/config";
import { checkLoadBalancers, planLoadBalancers } from "./network/load-balancers";
import { checkMtu, planMtu } from "./network/mtu";
import { type NetworkPlan, planNetwork } from "./network/network";
import { checkAutoscaled, mostNodes, planAutoscaled } from "./nodes/autoscaled";
import { checkNodes } from "./nodes/node-checks";
import { findCoordinator, type PlannedNode, planNodes } from "./nodes/nodes";
import { parseSpec } from "./spec/parse-spec";
import { checkHostName, checkPools, planPools, Role } from "./nodes/pools";
import { DEFAULT_NODE_PORTS } from "./base/ports";
import { type Problem, refuse, SpecError } from "./base/problems";
import { checkPublicAddresses } from "./network/public-addresses";
import { checkRegistries } from "./k3s/registries";
import { checkRotation } from "./k3s/rotation";
import { checkOidc, oidcFiles } from "./k3s/oidc";
import { checkUnavailable } from "./k3s/unavailable";
import { readManifests } from "./k3s/manifests";
import { checkFloatingIps } from "./network/floating-ips";
import { checkSwap } from "./nodes/swap";
import { checkVolumes } from "./nodes/volumes";
import { checkGrants } from "./k3s/users";
import { checkRobots, planRobots } from "./nodes/robot";
import { MAX_NODES, sizeOf, type Spec } from "./spec/schema";
import { findWarnings } from "./report/warnings";

/** The components only declare what it says. */
export interface Plan extends Decisions {
  warnings: Problem[];
}

function nodePortsOf([first]: readonly PlannedNode[]): string {
  const chosen = first?.overrides["service-node-port-range"];
  return typeof chosen === "string" ? chosen : DEFAULT_NODE_PORTS;
}

function planFirewalls(
  { access, loadBalancers }: Spec,
  { mesh }: NetworkPlan,
  nodePorts: string,
): Plan["firewalls"] {
  const openings = { access, mesh, nodePorts, loadBalancers: mesh ? Object.keys(loadBalancers) : [] };
  return {
    controlPlane: firewallRules(Role.ControlPlane, openings),
    worker: firewallRules(Role.Worker, openings),
  };
}

function clusterFacts(spec: Spec, name: string, network: NetworkPlan): ClusterFacts {
  const { families, podCidrs, serviceCidrs, addressOwner } = network;
  const { hostname, loadBalancer } = spec.api;
  return {
    name,
    families,
    podCidrs,
    serviceCidrs,
    addressOwner,
    publicKubelet: network.mesh && addressOwner === AddressOwner.Hcloud,
    cni: spec.k3s.cni,
    serviceLb: !(spec.ccm.enabled && spec.ccm.manageLoadBalancers),
    traefik: spec.traefik !== undefined,
    metrics: spec.k3s.controlPlaneMetrics,
    apiNames: [
      ...(hostname === undefined ? [] : [hostname]),
      ...(loadBalancer ? ["<api-load-balancer>"] : []),
    ],
  };
}

/** Plans a spec as the user wrote it, or throws a SpecError with all that is wrong with it. */
export function planCluster(raw: unknown, defaultName: string): Plan {
  const { spec, problems } = parseSpec(raw);
  if (spec === undefined) throw new SpecError(problems);

  const counts = [spec.controlPlanes, spec.workers].flatMap((pools) => Object.values(pools).map(sizeOf));
  const count = counts.reduce(
    (sum, one) => sum + one,
    Object.keys(spec.robot.servers).length + Object.keys(spec.hosts).length,
  );
  if (count > MAX_NODES) {
    const cause = `the spec has ${count} nodes, and the limit is ${MAX_NODES}`;
    throw new SpecError([
      ...problems,
      { path: ["workers"], cause, remedy: "Split it into several clusters" },
    ]);
  }

  const name = spec.name ?? defaultName;
  const { network, problems: networkProblems } = planNetwork(spec, name, count);
  const cluster = clusterFacts(spec, name, network);
  const pools = planPools(cluster.name, spec, network.cloudCidr);
  const robots = planRobots(cluster.name, spec.robot.servers, network.robotCidr);
  const hosts = planHosts(cluster.name, spec.hosts, network.range);
  const all = completeSettings(spec, planNodes(spec, name, network, { pools, robots, hosts }));
  const nodes = all.filter(({ group }) => !group.autoscale);
  const slots = all.filter(({ group }) => group.autoscale);
  const autoscaled = planAutoscaled(name, network, pools, slots);
  const templates = autoscaled.map(({ template }) => template);
  const coordinator = findCoordinator(spec.coordinator, nodes);
  const gateway = planGateway(spec, name, network, nodes, coordinator.name);
  const peers = planPeers(spec.access);
  const nodePorts = nodePortsOf(nodes);
  const firewalls = planFirewalls(spec, network, nodePorts);
  const loadBalancers = planLoadBalancers(spec, name);
  const addOns = planAddOns(spec, { network, pools, nodes, autoscaled, loadBalancers });
  const encrypted = addOns.cilium.installation?.facts.encryption ?? false;
  const mtu = planMtu(network.mtu, cluster.cni, network.families, encrypted);

  refuse([
    ...problems,
    ...checkHostName(cluster.name, ["name"]),
    ...networkProblems,
    ...checkMtu(mtu, network.families),
    ...checkPools(pools),
    ...checkRobots(robots, network.robotCidr),
    ...checkHosts(hosts, network),
    ...checkGateway(spec, network, { gateway, pools, nodes }),
    ...checkPeers(spec, network, peers),
    ...coordinator.problems,
    ...checkNodes(spec, cluster, network, { nodes, slots, templates }),
    ...checkAutoscaled(spec, network, pools, autoscaled),
    ...checkFirewalls(firewalls, spec.access),
    ...checkLoadBalancers(spec, mostNodes({ nodes, autoscaled })),
    ...checkRestore(spec.restore, ["restore"]),
    ...checkRotation(spec, nodes),
    ...checkUnavailable(spec.maintenance),
    ...checkFiles(spec.k3s.files, ["k3s", "files"]),
    ...checkOidc(spec.api.oidc, passedThrough(spec, nodes)),
    ...checkGrants(spec),
    ...checkAuthentication({ spec, nodes }),
    ...Object.values(addOns).flatMap((addOn) => addOn.problems),
    ...checkRegistries(spec.registries),
    ...checkBundled(spec, cluster),
    ...checkPublicAddresses(spec, pools),
    ...checkFloatingIps(spec, pools),
    ...pools.flatMap((pool) => [...checkVolumes(pool), ...checkSwap(pool, spec.k3s.version)]),
    ...readManifests(spec.manifests).problems,
    ...checkPublicKubelet(cluster, ["network", "addressOwner"]),
  ]);
  const files = { ...(spec.k3s.hardened && hardenedFiles()), ...oidcFiles(spec.api.oidc), ...spec.k3s.files };
  const plan = {
    spec,
    cluster,
    network,
    pools,
    robots,
    hosts,
    gateway,
    peers,
    nodePorts,
    nodes,
    autoscaled,
    coordinator: coordinator.name,
    mtu,
    firewalls,
    loadBalancers,
    files,
    addOns,
  };
  return { ...plan, warnings: findWarnings(plan) };
}
