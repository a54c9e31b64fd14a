/** What the nodes talk over: a mesh, or a Hetzner Network with or without a vSwitch. */
import { AddressOwner } from "./ccm-values";
import { describeLocation, ROBOT_ZONE } from "./locations";
import { MESH_MTU, NETWORK_MTU, VSWITCH_MTU } from "./mtu";
import { type Path, type Problem, quote } from "./problems";
import {
  checkOwnRange,
  DEFAULT_NODE_CIDR,
  DEFAULT_PRIVATE_CIDR,
  halves,
  isIpv4Range,
  overlap,
  prefixLength,
  RFC_1918,
  within,
} from "./ranges";
import type { Spec } from "./schema";
import { sortedEntries } from "./values";

export interface NetworkPlan {
  mesh: boolean;
  addressOwner: AddressOwner;
  /** Holds every node's address. */
  range: string;
  /** The parts of it for each kind of node. On a mesh, both are all of it. */
  cloudCidr: string;
  robotCidr: string;
  /** Of the narrowest link. */
  mtu: number;
  /** In a private cluster. Load balancers have a subnet of their own, since Hetzner picks their addresses. */
  private?: { zone: string; loadBalancerCidr: string };
  vSwitch?: { vlan: number; cidr: string };
}

export function defaultNodeCidr({ network }: Spec): string {
  return network.mode === "mesh" ? DEFAULT_NODE_CIDR : DEFAULT_PRIVATE_CIDR;
}

/** Everything in the spec that has a location, control planes first. */
function located(spec: Spec): { path: Path; location: string }[] {
  const pools = (["controlPlanes", "workers"] as const).flatMap((section) =>
    sortedEntries(spec[section])
      .filter(([, { count }]) => count > 0)
      .map(([name, { location }]) => ({ path: [section, name], location })),
  );
  const balancers = sortedEntries(spec.loadBalancers).map(([name, { location }]) => ({
    path: ["loadBalancers", name],
    location,
  }));
  const api = spec.api.loadBalancer && {
    path: ["api", "loadBalancer"],
    location: spec.api.loadBalancer.location,
  };
  return [...pools, ...balancers, ...(api ? [api] : [])];
}

/** The range's quarters: load balancers, the vSwitch, and then two for Cloud servers. A vSwitch that has its own range moves the others aside. */
function split(
  range: string,
  chosen: string | undefined,
): { loadBalancers: string; vSwitch: string; cloud: string } {
  const [lower, upper] = halves(range);
  const [rest, cloud] = chosen !== undefined && overlap(chosen, upper) ? [upper, lower] : [lower, upper];
  const [first, second] = halves(rest);
  return {
    loadBalancers: chosen !== undefined && overlap(chosen, first) ? second : first,
    vSwitch: chosen ?? second,
    cloud,
  };
}

function isUsableSubnet(cidr: string, range: string): boolean {
  return (
    isIpv4Range(cidr) &&
    within(cidr, range) &&
    prefixLength(cidr) >= prefixLength(range) + 2 &&
    prefixLength(cidr) <= 29
  );
}

/** With a faulty range it plans on the default one, so that other problems can be found too. */
export function planNetwork(spec: Spec): NetworkPlan {
  const { mode, nodeCidrs = [], vSwitch } = spec.network;
  const range =
    nodeCidrs.find((given) => checkOwnRange("nodeCidrs", given, []).length === 0) ?? defaultNodeCidr(spec);
  if (mode === "mesh")
    return {
      mesh: true,
      addressOwner: AddressOwner.K3s,
      range,
      cloudCidr: range,
      robotCidr: range,
      mtu: MESH_MTU,
    };
  const parts = split(
    range,
    vSwitch?.cidr !== undefined && isUsableSubnet(vSwitch.cidr, range) ? vSwitch.cidr : undefined,
  );
  const zone = vSwitch ? ROBOT_ZONE : describeLocation(located(spec)[0]?.location ?? "fsn1").networkZone;
  return {
    mesh: false,
    addressOwner: AddressOwner.Hcloud,
    range,
    cloudCidr: parts.cloud,
    robotCidr: parts.vSwitch,
    mtu: vSwitch ? VSWITCH_MTU : NETWORK_MTU,
    private: { zone, loadBalancerCidr: parts.loadBalancers },
    vSwitch: vSwitch && { vlan: vSwitch.vlan, cidr: parts.vSwitch },
  };
}

const MEMBERS_PER_NETWORK = 100;

function checkPrivate(spec: Spec, { range, private: layout }: NetworkPlan, nodeCount: number): Problem[] {
  const { id, vSwitch, addressOwner } = spec.network;
  const problems: Problem[] = [];
  const add = (path: Path, cause: string, remedy: string): void =>
    void problems.push({ path, cause, remedy });
  for (const { path, location } of located(spec)) {
    const { networkZone } = describeLocation(location);
    if (networkZone === layout?.zone) continue;
    add(
      [...path, "location"],
      `${quote(location)} is in ${networkZone}, and a private network stays in one zone (${layout?.zone})`,
      'Use network.mode "mesh", or move it',
    );
  }
  const members = nodeCount + Object.keys(spec.loadBalancers).length + (spec.api.loadBalancer ? 1 : 0);
  if (members > MEMBERS_PER_NETWORK) {
    add(
      ["network", "mode"],
      `the network would have ${members} servers and load balancers, and holds ${MEMBERS_PER_NETWORK}`,
      'Use network.mode "mesh", or fewer nodes',
    );
  }
  if (!RFC_1918.some((block) => within(range, block)))
    add(
      ["network", "nodeCidrs"],
      `a Hetzner Network cannot have ${quote(range)}`,
      `Use a part of ${RFC_1918.join(", ")}`,
    );
  if (addressOwner === AddressOwner.K3s)
    add(["network", "addressOwner"], "in a private cluster Hetzner's CCM initialises the nodes", "Remove it");
  if (vSwitch === undefined && Object.keys(spec.robot.servers).length > 0) {
    add(
      ["network", "vSwitch"],
      "a Robot server reaches a private network only through a vSwitch",
      'Add one, as in vSwitch: { vlan: 4000 }, or use network.mode "mesh"',
    );
  }
  if (vSwitch?.cidr !== undefined && !isUsableSubnet(vSwitch.cidr, range)) {
    add(
      ["network", "vSwitch", "cidr"],
      `${quote(vSwitch.cidr)} is not a part of network.nodeCidrs (${range}) from a /29 to a quarter of it`,
      "Choose such a part, or a wider network.nodeCidrs",
    );
  }
  if (vSwitch?.coupled && [id, vSwitch.id, vSwitch.cidr].includes(undefined)) {
    add(
      ["network", "vSwitch", "coupled"],
      "this says that an existing Network has a subnet for an existing vSwitch",
      "Give network.id, network.vSwitch.id and network.vSwitch.cidr too",
    );
  }
  return problems;
}

export function checkNetwork(spec: Spec, plan: NetworkPlan, nodeCount: number): Problem[] {
  const { ipFamilies, addressOwner } = spec.network;
  const problems: Problem[] = [];
  if (ipFamilies.length === 0 || new Set(ipFamilies).size < ipFamilies.length) {
    problems.push({
      path: ["network", "ipFamilies"],
      cause: "the list is empty or repeats a family",
      remedy: "Use [ipv4]",
    });
  }
  if (!plan.mesh) return [...problems, ...checkPrivate(spec, plan, nodeCount)];
  if (addressOwner === AddressOwner.Hcloud)
    problems.push({
      path: ["network", "addressOwner"],
      cause: '"hcloud" is not supported yet on a mesh',
      remedy: 'Use "k3s"',
    });
  for (const key of (["id", "vSwitch"] as const).filter((name) => spec.network[name] !== undefined)) {
    problems.push({
      path: ["network", key],
      cause: "a mesh has no use for this",
      remedy: 'Remove it, or use network.mode "private"',
    });
  }
  return problems;
}
