/** Turns pools, Robot servers and foreign hosts into nodes, each with all that k3s is told about it. */
import { backupConfig } from "../k3s/backups";
import { bundledConfig } from "../k3s/bundled";
import { AddressOwner } from "../addons/ccm-values";
import { hardenedConfig } from "../k3s/hardening";
import type { NodeFacts } from "../k3s/config";
import { combine, type K3sConfig } from "../k3s/merge";
import { oidcConfig } from "../k3s/oidc";
import type { Overrides } from "../k3s/overrides";
import {
  cloudLabels,
  CONTROL_PLANE_ROLE,
  foreignLabels,
  type Labels,
  POOL_LABEL,
  robotLabels,
} from "../base/labels";
import { IpFamily, ofFamily } from "../base/families";
import { describeLocation, ROBOT_ZONE } from "../base/locations";
import type { NetworkPlan } from "../network/network";
import { type Machine, type Reach, reachOf } from "../network/reach";
import { FOREIGN_PREFIX, type PlannedHost } from "./foreign";
import { type Pool, Role } from "./pools";
import { MESH_INTERFACE, PRIVATE_INTERFACE } from "../base/ports";
import { type Path, type Problem, quote } from "../base/problems";
import { addressesIn } from "../base/cidrs";
import { type PlannedRobot, robotProviderId } from "./robot";
import type { PoolSpec, Spec } from "../spec/schema";

/** Stands for the server type and the place of a foreign host. */
export const FOREIGN = "external";

/** Nodes that the spec describes together: a pool, one Robot server, or one foreign host. */
export interface Group {
  name: string;
  role: Role;
  path: Path;
  kind: Machine["kind"];
  reach: Reach;
  spec: Pick<
    PoolSpec,
    | "labels"
    | "annotations"
    | "taints"
    | "k3sConfig"
    | "rebootGeneration"
    | "packages"
    | "sysctls"
    | "setupScript"
  > &
    Partial<Pick<PoolSpec, "swap" | "volumes">>;
  serverType: string;
  location: string;
  networkZone: string;
  /** The labels that describe the servers. */
  instanceLabels: Labels;
  providerId: string;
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

export function ipv4Of({ nodeIps }: PlannedNode): string {
  return ofFamily(nodeIps, IpFamily.Ipv4) ?? "";
}

export function cloudProviderId(serverId: string): string {
  return `hcloud://${serverId}`;
}

/** What the spec lists. */
export interface Machines {
  pools: readonly Pool[];
  robots: readonly PlannedRobot[];
  hosts: readonly PlannedHost[];
}

type Unplaced = Omit<Group, "kind" | "reach"> & { machine: Machine };

function groupOfPool({ name, role, path, spec, nodes, slots }: Pool): Unplaced {
  const { serverType, location, publicNetwork } = spec;
  return {
    ...{ name, role, path, spec, serverType, location },
    machine: { kind: "cloud", publicNetwork },
    networkZone: describeLocation(location).networkZone,
    instanceLabels: cloudLabels(serverType, location),
    providerId: cloudProviderId("<server-id>"),
    members: [...nodes, ...slots],
    autoscale: slots.length > 0 ? spec.autoscale : undefined,
  };
}

function groupOfRobot(robot: PlannedRobot): Unplaced {
  const { key: name, role, path, spec } = robot;
  return {
    ...{ name, role, path, spec, serverType: "robot", location: "robot", networkZone: ROBOT_ZONE },
    machine: { kind: "robot", firewall: spec.firewall },
    instanceLabels: robotLabels(),
    providerId: robotProviderId(spec.serverNumber),
    members: [robot],
  };
}

function groupOfHost(host: PlannedHost): Unplaced {
  const { key: name, path, spec } = host;
  return {
    ...{ name, role: Role.Worker, path, spec, serverType: FOREIGN, location: FOREIGN, networkZone: FOREIGN },
    machine: { kind: "foreign", behindNat: spec.behindNat },
    instanceLabels: foreignLabels(),
    providerId: FOREIGN_PREFIX + host.name,
    members: [host],
  };
}

function groupsOf({ pools, robots, hosts }: Machines, spec: Spec, network: NetworkPlan): Group[] {
  const groups = [...pools.map(groupOfPool), ...robots.map(groupOfRobot), ...hosts.map(groupOfHost)].map(
    ({ machine, ...group }): Group => ({
      ...group,
      kind: machine.kind,
      reach: reachOf(machine, spec, network),
    }),
  );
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
  machines: Machines,
): PlannedNode[] {
  const groups = groupsOf(machines, spec, network);
  const hasWorkers = groups.some(({ role, members }) => role === Role.Worker && members.length > 0);
  const reserved = !(spec.scheduleOnControlPlanes ?? !hasWorkers);
  return groups.flatMap((group) => {
    const { role, kind, reach, providerId } = group;
    const own = reserved && role === Role.ControlPlane ? [`${CONTROL_PLANE_ROLE}:NoSchedule`] : [];
    const privateInterface = kind === "robot" ? "<vlan-interface>" : PRIVATE_INTERFACE;
    const shared = {
      group,
      role,
      hostDigest: "<host-digest>",
      externalIps: reach.publicFamilies.map((family) => `<public-${family}>`),
      apiAddress: role === Role.ControlPlane && reach.egress === "gateway" ? "<gateway>" : undefined,
      interface: network.mesh ? MESH_INTERFACE : privateInterface,
      providerId,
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
        role === Role.ControlPlane ? oidcConfig(spec.api.oidc) : {},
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
