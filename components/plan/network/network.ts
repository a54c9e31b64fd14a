/** What the nodes talk over: a mesh, or a Hetzner Network with or without a vSwitch. */
import { AddressOwner } from "../addons/ccm-values";
import { type ClusterCidrs, DEFAULT_PRIVATE_CIDR, planCidrs, RFC_1918 } from "./cluster-cidrs";
import { checkFamilies, IpFamily, ofFamily, usableFamilies } from "../base/families";
import { describeLocation, ROBOT_ZONE } from "../base/locations";
import { MESH_MTU, NETWORK_MTU, VSWITCH_MTU } from "./mtu";
import { type Path, type Problem, quote } from "../base/problems";
import { halves, isIpv4Cidr, overlap, prefixLength, within } from "../base/cidrs";
import { sizeOf, type Spec } from "../spec/schema";
import { sortedEntries } from "../base/values";

export interface NetworkPlan extends ClusterCidrs {
  mesh: boolean;
  addressOwner: AddressOwner;
  families: IpFamily[];
  /** The IPv4 one of `nodeCidrs`. */
  range: string;
  /** The parts of it for each kind of node. On a mesh, both are all of it. */
  cloudCidr: string;
  robotCidr: string;
  /** Of the narrowest link, or the user's. */
  mtu: number;
  /** In a private cluster. Load balancers have a subnet of their own, since Hetzner picks their addresses. */
  private?: { zone: string; loadBalancerCidr: string };
  vSwitch?: { vlan: number; cidr: string };
}

/** Everything in the spec that has a location, control planes first. */
function located(spec: Spec): { path: Path; location: string }[] {
  const pools = (["controlPlanes", "workers"] as const).flatMap((section) =>
    sortedEntries(spec[section])
      .filter(([, pool]) => sizeOf(pool) > 0)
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
  const gateway = spec.gateway && { path: ["gateway"], location: spec.gateway.location };
  return [...pools, ...balancers, ...(api ? [api] : []), ...(gateway ? [gateway] : [])];
}

/** The CIDR's quarters: load balancers, the vSwitch, and then two for Cloud servers. A vSwitch that has its own CIDR moves the others aside. */
function split(
  cidr: string,
  chosen: string | undefined,
): { loadBalancers: string; vSwitch: string; cloud: string } {
  const [lower, upper] = halves(cidr);
  const [rest, cloud] = chosen !== undefined && overlap(chosen, upper) ? [upper, lower] : [lower, upper];
  const [first, second] = halves(rest);
  return {
    loadBalancers: chosen !== undefined && overlap(chosen, first) ? second : first,
    vSwitch: chosen ?? second,
    cloud,
  };
}

function isUsableSubnet(cidr: string, whole: string): boolean {
  return (
    isIpv4Cidr(cidr) &&
    within(cidr, whole) &&
    prefixLength(cidr) >= prefixLength(whole) + 2 &&
    prefixLength(cidr) <= 29
  );
}

function linkMtu({ mode, vSwitch }: Spec["network"]): number {
  if (mode === "mesh") return MESH_MTU;
  return vSwitch ? VSWITCH_MTU : NETWORK_MTU;
}

function divide(
  spec: Spec,
  cidr: string,
): Pick<NetworkPlan, "cloudCidr" | "robotCidr" | "private" | "vSwitch"> {
  const { mode, vSwitch } = spec.network;
  if (mode === "mesh") return { cloudCidr: cidr, robotCidr: cidr };
  const parts = split(
    cidr,
    vSwitch?.cidr !== undefined && isUsableSubnet(vSwitch.cidr, cidr) ? vSwitch.cidr : undefined,
  );
  const zone = vSwitch ? ROBOT_ZONE : describeLocation(located(spec)[0]?.location ?? "fsn1").networkZone;
  return {
    cloudCidr: parts.cloud,
    robotCidr: parts.vSwitch,
    private: { zone, loadBalancerCidr: parts.loadBalancers },
    vSwitch: vSwitch && { vlan: vSwitch.vlan, cidr: parts.vSwitch },
  };
}

export function planNetwork(
  spec: Spec,
  clusterName: string,
  nodeCount: number,
): { network: NetworkPlan; problems: Problem[] } {
  const { mode, addressOwner, ipFamilies, nodeCidrs, podCidrs, serviceCidrs, mtu } = spec.network;
  const mesh = mode === "mesh";
  const families = usableFamilies(ipFamilies);
  const narrower = mesh || ofFamily(nodeCidrs, IpFamily.Ipv4) ? [] : [DEFAULT_PRIVATE_CIDR];
  const given = { nodeCidrs: [...nodeCidrs, ...narrower], podCidrs, serviceCidrs };
  const { cidrs, problems } = planCidrs({ clusterName, families, given, nodeCount, path: ["network"] });
  const cidr = ofFamily(cidrs.nodeCidrs, IpFamily.Ipv4) ?? "";
  const network = {
    mesh,
    addressOwner: mesh ? (addressOwner ?? AddressOwner.K3s) : AddressOwner.Hcloud,
    families,
    ...cidrs,
    range: cidr,
    mtu: mtu ?? linkMtu(spec.network),
    ...divide(spec, cidr),
  };
  return { network, problems: [...problems, ...checkNetwork(spec, network, nodeCount)] };
}

const MEMBERS_PER_NETWORK = 100;

function checkPrivate(spec: Spec, { range, private: layout }: NetworkPlan, nodeCount: number): Problem[] {
  const { id, vSwitch, addressOwner, ipFamilies } = spec.network;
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
  const single = [spec.api.loadBalancer, spec.gateway].filter(Boolean);
  const members = nodeCount + Object.keys(spec.loadBalancers).length + single.length;
  if (members > MEMBERS_PER_NETWORK) {
    add(
      ["network", "mode"],
      `the network would have ${members} servers and load balancers, and Hetzner allows ${MEMBERS_PER_NETWORK}`,
      'Use network.mode "mesh", or fewer nodes',
    );
  }
  if (!RFC_1918.some((block) => within(range, block)))
    add(
      ["network", "nodeCidrs"],
      `a Hetzner Network cannot have ${quote(range)}`,
      `Use a part of ${RFC_1918.join(", ")}`,
    );
  if (ipFamilies.includes(IpFamily.Ipv6))
    add(["network", "ipFamilies"], "a Hetzner Network has no IPv6", 'Use network.mode "mesh", or [ipv4]');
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
      `${quote(vSwitch.cidr)} must be a subnet of network.nodeCidrs (${range}), no smaller than a /29 and no larger than a quarter of it`,
      "Choose such a subnet, or a wider network.nodeCidrs",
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

function checkNetwork(spec: Spec, plan: NetworkPlan, nodeCount: number): Problem[] {
  const problems = checkFamilies(spec.network.ipFamilies, ["network", "ipFamilies"]);
  const widest = linkMtu(spec.network);
  if (plan.mtu > widest) {
    problems.push({
      path: ["network", "mtu"],
      cause: `the links between these nodes have an MTU of ${widest}, so packets of ${plan.mtu} bytes would be lost`,
      remedy: `Use at most ${widest}, or leave it out`,
    });
  }
  if (!plan.mesh) return [...problems, ...checkPrivate(spec, plan, nodeCount)];
  for (const key of (["id", "vSwitch"] as const).filter((name) => spec.network[name] !== undefined)) {
    problems.push({
      path: ["network", key],
      cause: "this applies only to a private network",
      remedy: 'Remove it, or use network.mode "private"',
    });
  }
  return problems;
}
