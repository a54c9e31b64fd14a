/** What is allowed, and probably not wanted. */
import { AddressOwner } from "../addons/ccm-values";
import { accessWarnings, exposureWarnings } from "./access-warnings";
import { roomIn, UNIQUE_LOCAL } from "../network/cluster-cidrs";
import { IpFamily, ofFamily } from "../base/families";
import { secretKeys } from "../k3s/config";
import { combine } from "../k3s/merge";
import { reachableFrom } from "../network/load-balancers";
import { KNOWN_LOCATIONS } from "../base/locations";
import { mostNodes } from "../nodes/autoscaled";
import { overridesOf } from "../nodes/nodes";
import type { Decisions } from "../decisions";
import { placementGroupOf, Role } from "../nodes/pools";
import { firstPerPath, type Problem, quote } from "../base/problems";
import { within } from "../base/cidrs";
import { registryWarnings } from "../k3s/registries";
import { authenticationWarnings } from "../k3s/authentication";
import { flagWarnings } from "../k3s/flag-warnings";
import { controlPlanesOf } from "../k3s/completion";
import { retentionWarnings } from "../k3s/retention";
import type { Spec } from "../spec/schema";

function etcd({ nodes }: Decisions): Problem[] {
  const path = ["controlPlanes"];
  const members = controlPlanesOf(nodes);
  const zones = [...new Set(members.map(({ group }) => group.networkZone))].sort();
  const warnings: Problem[] = [];
  if (members.length % 2 === 0) {
    const cause = `an even number of control planes (${members.length}) survives no more failures than ${members.length - 1}`;
    warnings.push({ path, cause, remedy: "Use an odd number" });
  }
  if (zones.length > 1) {
    warnings.push({
      path,
      cause: `etcd would span the network zones ${zones.join(" and ")}, which k3s does not support, and every write would cross them`,
      remedy: "Keep the control planes in one zone, such as fsn1, nbg1 and hel1; workers can be anywhere",
    });
  }
  return warnings;
}

function data({ backups, maintenance }: Spec): Problem[] {
  const warnings: Problem[] = [];
  if (backups?.endpoint.plain) {
    warnings.push({
      path: ["backups", "endpoint"],
      cause: "snapshots would travel over plain HTTP",
      remedy: "Use https",
    });
  }
  if (maintenance.discardLocalVolumes.length > 0) {
    warnings.push({
      path: ["maintenance", "discardLocalVolumes"],
      cause: `the local volumes of ${maintenance.discardLocalVolumes.join(", ")} are deleted with their nodes`,
      remedy: "Remove it once those nodes are gone",
    });
  }
  return warnings;
}

function retention({ spec, nodes }: Decisions): Problem[] {
  const members = controlPlanesOf(nodes);
  return firstPerPath(members.flatMap(({ overrides }) => retentionWarnings(overrides, spec, members.length)));
}

const PLACEMENT_GROUPS_PER_PROJECT = 50;
const CALLS_PER_HOUR = 3600;
/** Six to make and read it, and at least two to await its two actions. */
const CALLS_PER_SERVER = 8;

function limits({ spec: { k3s }, network, pools, nodes, autoscaled }: Decisions): Problem[] {
  const warnings: Problem[] = [];
  const groups = pools
    .filter((pool) => pool.role === Role.Worker && pool.spec.spread)
    .reduce(
      (sum, pool) => sum + new Set(pool.nodes.map((node) => placementGroupOf(node.number))).size,
      1 + autoscaled.length,
    );
  if (groups > PLACEMENT_GROUPS_PER_PROJECT) {
    const cause = `the pools need ${groups} placement groups, and a Hetzner project has ${PLACEMENT_GROUPS_PER_PROJECT}`;
    warnings.push({ path: ["workers"], cause, remedy: "Set spread: false on large pools" });
  }
  const servers = pools.reduce((sum, pool) => sum + pool.nodes.length, 0);
  if (servers * CALLS_PER_SERVER > CALLS_PER_HOUR) {
    warnings.push({
      path: ["workers"],
      cause: `creating ${servers} servers in one update takes more than the ${CALLS_PER_HOUR} calls that Hetzner allows at once, so it waits for the rate limit`,
      remedy: "Allow an hour or more for it, or grow the cluster in steps",
    });
  }
  const room = Math.min(...network.podCidrs.map(roomIn));
  if (room < 2 * mostNodes({ nodes, autoscaled }).length) {
    const cause = `the pod CIDR holds ${room} nodes, and a pool that is replaced has its old and new nodes at once`;
    warnings.push({
      path: ["network", "podCidrs"],
      cause,
      remedy: "Use a larger CIDR. It cannot grow later",
    });
  }
  if (k3s.mirror.startsWith("http:") && Object.keys(k3s.sha256).length === 0) {
    const cause = "k3s and its checksum both come over plain HTTP";
    warnings.push({ path: ["k3s", "mirror"], cause, remedy: "Use https, or pin the binary with k3s.sha256" });
  }
  for (const { path, spec } of pools.filter((pool) => !KNOWN_LOCATIONS.includes(pool.spec.location))) {
    const cause = `${quote(spec.location)} is none of ${KNOWN_LOCATIONS.join(", ")}`;
    warnings.push({
      path: [...path, "location"],
      cause,
      remedy: "Check it; a preview asks Hetzner whether it exists",
    });
  }
  return warnings;
}

const TARGETS = new Map([
  ["lb11", 25],
  ["lb21", 75],
  ["lb31", 150],
]);

function loadBalancers({ spec, network, cluster, ...plan }: Decisions): Problem[] {
  const nodes = mostNodes(plan);
  const warnings = Object.entries(spec.loadBalancers).flatMap(([name, { location, type }]): Problem[] => {
    const [count, most = Infinity] = [reachableFrom(location, nodes).length, TARGETS.get(type)];
    const cause = `an ${type} has ${most} targets, so it would leave out some of the ${count} nodes in its zone`;
    return count > most
      ? [{ path: ["loadBalancers", name, "type"], cause, remedy: "Choose a larger type" }]
      : [];
  });
  if (
    network.mesh &&
    !cluster.serviceLb &&
    spec.access.nodePorts === undefined &&
    Object.keys(spec.loadBalancers).length === 0
  ) {
    warnings.push({
      path: ["loadBalancers"],
      cause: "node ports are closed, so a load balancer that a Service asks for would reach no node",
      remedy: "List it here, or open access.nodePorts; access.nodePorts: [] says that none is needed",
    });
  }
  return warnings;
}

function addresses({ spec, network, cluster }: Decisions): Problem[] {
  const warnings: Problem[] = [];
  if (network.addressOwner === AddressOwner.Hcloud && !spec.ccm.enabled) {
    warnings.push({
      path: ["ccm", "enabled"],
      cause: "no node is initialised until Hetzner's CCM runs, and `pulumi up` waits for that",
      remedy: "Install it in the same program, or turn this on",
    });
  }
  if (cluster.publicKubelet) {
    warnings.push({
      path: ["network", "addressOwner"],
      cause:
        "Nodes have only public addresses, so metrics-server is off, and whatever else goes by a Node's address leaves the mesh",
      remedy: 'Use "k3s" if you need `kubectl top` or pod autoscaling',
    });
  }
  if (
    network.families[0] === IpFamily.Ipv6 &&
    !cluster.serviceLb &&
    (Object.keys(spec.loadBalancers).length > 0 || spec.access.nodePorts?.length)
  ) {
    warnings.push({
      path: ["network", "ipFamilies"],
      cause: "a Service gets only IPv6 by default, and load balancers reach nodes over IPv4",
      remedy: "Give each Service of type LoadBalancer ipFamilyPolicy: PreferDualStack",
    });
  }
  for (const kind of ["nodeCidrs", "podCidrs", "serviceCidrs"] as const) {
    const cidr = ofFamily(network[kind], IpFamily.Ipv6);
    if (cidr === undefined || within(cidr, UNIQUE_LOCAL)) continue;
    warnings.push({
      path: ["network", kind],
      cause: `${quote(cidr)} is global, but nothing outside is routed to it, and nodes can no longer reach its other users`,
      remedy: "Leave it out for a unique local one, unless it is yours and otherwise unused",
    });
  }
  return warnings;
}

/** k3s copies its settings into an annotation of the Node, and hides only these. */
const HIDDEN_BY_K3S = ["etcd-s3-access-key", "etcd-s3-secret-key"];

function publishedSecrets({ spec, ...plan }: Decisions): Problem[] {
  const nodes = mostNodes(plan);
  const layers = [...new Set(nodes.map(({ group }) => group))].flatMap((group) => overridesOf(spec, group));
  const warnings = layers.flatMap(({ path, config }) =>
    secretKeys(combine([config]))
      .filter((key) => !HIDDEN_BY_K3S.includes(key))
      .map((key) => ({
        path: [...path, key],
        cause: "k3s shows this value to all who can read Nodes, and may log it",
        remedy: "If it is a secret, put it into one of k3s.files, or for S3 use etcd-s3-config-secret",
      })),
  );
  return firstPerPath(warnings);
}

export function findWarnings(plan: Decisions): Problem[] {
  const { spec } = plan;
  return [
    ...etcd(plan),
    ...data(spec),
    ...retention(plan),
    ...accessWarnings(plan),
    ...addresses(plan),
    ...exposureWarnings(plan),
    ...publishedSecrets(plan),
    ...authenticationWarnings(plan),
    ...flagWarnings(plan),
    ...loadBalancers(plan),
    ...limits(plan),
    ...registryWarnings(spec.registries),
    ...Object.values(plan.addOns).flatMap(({ warnings }) => warnings),
  ];
}
