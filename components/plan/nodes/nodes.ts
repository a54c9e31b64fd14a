/** Turns pools and Robot servers into nodes, each with all that k3s is told about it. */
import { backupConfig } from "../k3s/backups";
import { bundledConfig } from "../k3s/bundled";
import { AddressOwner } from "../addons/ccm-values";
import { hardenedConfig } from "../k3s/hardening";
import type { NodeFacts } from "../k3s/config";
import { combine, type K3sConfig } from "../k3s/merge";
import type { Overrides } from "../k3s/overrides";
import { cloudLabels, CONTROL_PLANE_ROLE, type Labels, POOL_LABEL, robotLabels } from "../base/labels";
import { describeLocation, ROBOT_ZONE } from "../base/locations";
import type { NetworkPlan } from "../network/network";
import { type Pool, Role } from "./pools";
import { MESH_INTERFACE, PRIVATE_INTERFACE } from "../base/ports";
import { type Path, type Problem, quote } from "../base/problems";
import { addressesIn } from "../base/cidrs";
import { type PlannedRobot, robotProviderId } from "./robot";
import type { PoolSpec, Spec } from "../spec/schema";

/** Nodes that the spec describes together: a pool, or one Robot server. */
export interface Group {
  name: string;
  role: Role;
  path: Path;
  spec: Pick<
    PoolSpec,
    "labels" | "taints" | "k3sConfig" | "rebootGeneration" | "packages" | "sysctls" | "setupScript"
  >;
  serverType: string;
  location: string;
  networkZone: string;
  /** The labels that describe the servers. */
  instanceLabels: Labels;
  /** Of a Robot server. */
  serverNumber?: number;
  /** Its members then stand for the servers that it may have. */
  autoscale?: PoolSpec["autoscale"];
  members: readonly { name: string; ipv4: string }[];
}

/** A node as far as the spec decides it. What only Hetzner knows stands as a placeholder. */
export interface PlannedNode extends NodeFacts {
  group: Group;
  /** The user's k3s settings that reach this node, in one layer. */
  overrides: K3sConfig;
}

export function cloudProviderId(serverId: string): string {
  return `hcloud://${serverId}`;
}

function groupsOf(pools: readonly Pool[], robots: readonly PlannedRobot[]): Group[] {
  const groups = [
    ...pools.map(({ name, role, path, spec, nodes, slots }): Group => {
      const { serverType, location } = spec;
      const { networkZone } = describeLocation(location);
      return {
        name,
        role,
        path,
        spec,
        serverType,
        location,
        networkZone,
        instanceLabels: cloudLabels(serverType, location),
        members: [...nodes, ...slots],
        autoscale: slots.length > 0 ? spec.autoscale : undefined,
      };
    }),
    ...robots.map((robot): Group => {
      const { key: name, role, path, spec } = robot;
      const place = { serverType: "robot", location: "robot", networkZone: ROBOT_ZONE };
      return {
        name,
        role,
        path,
        spec,
        ...place,
        instanceLabels: robotLabels(),
        serverNumber: spec.serverNumber,
        members: [robot],
      };
    }),
  ];
  return [Role.ControlPlane, Role.Worker].flatMap((role) => groups.filter((group) => group.role === role));
}

/** From the widest to the nearest. */
export function overridesOf({ k3s }: Spec, group: Group): Overrides[] {
  const byRole = group.role === Role.ControlPlane ? "controlPlaneConfig" : "workerConfig";
  return [
    { path: ["k3s", "config"], config: k3s.config },
    { path: ["k3s", byRole], config: k3s[byRole] },
    { path: [...group.path, "k3sConfig"], config: group.spec.k3sConfig },
  ];
}

export function planNodes(
  spec: Spec,
  clusterName: string,
  network: NetworkPlan,
  pools: readonly Pool[],
  robots: readonly PlannedRobot[],
): PlannedNode[] {
  const groups = groupsOf(pools, robots);
  const hasWorkers = groups.some(({ role, members }) => role === Role.Worker && members.length > 0);
  const reserved = !(spec.scheduleOnControlPlanes ?? !hasWorkers);
  return groups.flatMap((group) => {
    const { role, serverNumber } = group;
    const own = reserved && role === Role.ControlPlane ? [`${CONTROL_PLANE_ROLE}:NoSchedule`] : [];
    const privateInterface = serverNumber === undefined ? PRIVATE_INTERFACE : "<vlan-interface>";
    const shared = {
      group,
      role,
      hostDigest: "<host-digest>",
      externalIps: network.families.map((family) => `<public-${family}>`),
      interface: network.mesh ? MESH_INTERFACE : privateInterface,
      providerId: serverNumber === undefined ? cloudProviderId("<server-id>") : robotProviderId(serverNumber),
      labels: {
        ...group.spec.labels,
        ...(network.addressOwner === AddressOwner.K3s && group.instanceLabels),
        [POOL_LABEL]: group.name,
      },
      taints: [...new Set([...own, ...group.spec.taints])],
      overrides: combine([
        spec.k3s.hardened ? hardenedConfig(role) : {},
        ...overridesOf(spec, group).map(({ config }) => config),
        role === Role.ControlPlane
          ? { ...backupConfig(spec.backups, clusterName), ...bundledConfig(spec) }
          : {},
      ]),
    };
    return group.members.map(({ name, ipv4 }) => ({
      ...shared,
      name,
      nodeIps: addressesIn(network.nodeCidrs, ipv4),
    }));
  });
}

/** The control plane that runs the cluster-wide steps. The spec may name a node, or a pool for its first node. */
export function findCoordinator(
  wanted: string | undefined,
  nodes: readonly PlannedNode[],
): { name: string; problems: Problem[] } {
  const candidates = nodes.filter((node) => node.role === Role.ControlPlane);
  const names = (list: PlannedNode[]): string[] => list.map((node) => node.name).sort();
  const [name] = names(candidates.filter((node) => [undefined, node.name, node.group.name].includes(wanted)));
  if (name !== undefined || candidates.length === 0) return { name: name ?? "", problems: [] };
  const remedy = `Name a pool of control planes, or one of ${names(candidates).join(", ")}`;
  return {
    name: "",
    problems: [{ path: ["coordinator"], cause: `${quote(wanted)} is not a control plane`, remedy }],
  };
}
