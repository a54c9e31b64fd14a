/** What a plan's nodes talk over. */
import * as pulumi from "@pulumi/pulumi";
import { accessOf } from "../access/tunnel";
import { PrivateNetwork } from "../cloud/network";
import { type Host, type HostSetup, hostAfter } from "../host/host";
import { type LinkHost, PrivateLinks } from "../link/links";
import { type MeshHost, WireGuardMesh } from "../mesh/mesh";
import { hubGeneration } from "../plan/k3s/backups";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { SSH_PORT } from "../plan/base/ports";
import { floatingIpsOf } from "../plan/network/floating-ips";
import { peerTarget } from "../plan/network/peers";
import type { PlannedNode } from "../plan/nodes/nodes";
import type { Plan } from "../plan/plan";
import { Role } from "../plan/nodes/pools";
import { entry, mapValues } from "../plan/base/values";
import { VSwitch } from "../robot/vswitch";
import { robotAccount } from "./robot";
import type { Context, NodeServer } from "./servers";

/** The same for a mesh and a private network. */
export interface Fabric {
  /** By node name. */
  members: Record<
    string,
    {
      host: Host;
      hostBeforeAdmission?: Host;
      addresses: pulumi.Output<string[]>;
      interface: pulumi.Input<string>;
      accessKey?: pulumi.Output<string | undefined>;
    }
  >;
  unit: string;
  /** Called with the step that retires nodes. */
  finishAfter?(retirement: pulumi.Resource): void;
}

export function firstStepOf(
  { spec }: Plan,
  { group, role }: PlannedNode,
): { setup: HostSetup; selfUpdating: boolean } {
  const { ssh, securityUpdates } = spec;
  const { packages, sysctls, setupScript: script, swap, volumes = {} } = group.spec;
  const floatingIps = group.kind === "cloud" ? floatingIpsOf(spec, group.name) : [];
  const setup = {
    ...{ authorizedKeys: ssh.authorizedKeys, packages, sysctls, securityUpdates, script },
    // Left out where there are none, so that they run no step on a node that has never had any.
    swapGib: swap?.size,
    volumes: Object.keys(volumes).length > 0 ? mapValues(volumes, ({ mountPath }) => mountPath) : undefined,
    floatingIps: floatingIps.length > 0 ? floatingIps : undefined,
  };
  return { setup, selfUpdating: role === Role.Worker };
}

function meshHostOf(plan: Plan, node: PlannedNode, { host }: NodeServer): MeshHost {
  const sshPort = plan.robots.find(({ name }) => name === node.name)?.spec.ssh.port ?? SSH_PORT;
  return {
    ...{ host, addresses: [...node.nodeIps], ...firstStepOf(plan, node) },
    behindNat: node.group.reach.egress === "nat",
    access: node.role === Role.ControlPlane ? accessOf(plan, peerTarget(node), sshPort) : undefined,
  };
}

export function createMesh({ name, parent, plan }: Context, servers: Record<string, NodeServer>): Fabric {
  const { nodes, coordinator } = plan;
  const mesh = new WireGuardMesh(
    `${name}-mesh`,
    {
      hosts: Object.fromEntries(
        nodes.map((node) => [node.name, meshHostOf(plan, node, entry(servers, node.name))]),
      ),
      cidrs: plan.network.nodeCidrs,
      hubs: nodes.filter((node) => node.role === Role.ControlPlane).map((node) => node.name),
      coordinator,
      mtu: plan.mtu.node,
      hubGeneration: hubGeneration(plan.spec.restore),
      keyGeneration: plan.spec.maintenance.wireGuardKeyGeneration,
      deferPrune: true,
    },
    { parent },
  );
  return {
    members: mapValues(mesh.members, ({ host, hostBeforeAdmission, addresses, accessKey }) => ({
      host,
      hostBeforeAdmission,
      accessKey,
      addresses,
      interface: mesh.interface,
    })),
    unit: mesh.unit,
    // A departing node needs the mesh until it has been drained.
    finishAfter: (retirement) => mesh.pruneAfter([retirement]),
  };
}

/** Returns the Robot servers too, with hosts that wait for the vSwitch and its subnet. */
export function createPrivateNetwork(
  context: Context,
  robots: Record<string, NodeServer>,
): { network?: PrivateNetwork; robots: Record<string, NodeServer> } {
  const { name, parent, plan, provider, checked: dependsOn } = context;
  const { network: layout, spec, cluster } = plan;
  if (layout.private === undefined) return { robots };
  const servers = Object.fromEntries(
    plan.robots.map((robot) => [
      robot.name,
      { serverNumber: robot.spec.serverNumber, host: entry(robots, robot.name).host },
    ]),
  );
  const vSwitch =
    layout.vSwitch &&
    new VSwitch(
      `${name}-vswitch`,
      {
        name: cluster.name,
        vlan: layout.vSwitch.vlan,
        id: spec.network.vSwitch?.id,
        servers,
        account: robotAccount(plan),
      },
      { parent, dependsOn },
    );
  const network = new PrivateNetwork(
    `${name}-network`,
    {
      name: cluster.name,
      id: spec.network.id,
      cidr: layout.range,
      networkZone: layout.private.zone,
      serverCidr: layout.cloudCidr,
      loadBalancerCidr: layout.private.loadBalancerCidr,
      vSwitch:
        vSwitch && !spec.network.vSwitch?.coupled
          ? { id: vSwitch.vSwitchId, cidr: layout.robotCidr }
          : undefined,
      labels: { [CLUSTER_LABEL]: cluster.name },
    },
    { parent, providers: [provider], dependsOn },
  );
  return {
    network,
    robots: mapValues(robots, (server, node) => ({
      ...server,
      host: hostAfter(vSwitch?.hosts[node] ?? server.host, network.subnets),
    })),
  };
}

export function createLinks(
  { name, parent, plan }: Context,
  servers: Record<string, NodeServer>,
  network: PrivateNetwork,
): Fabric {
  const robots = new Map(plan.robots.map((robot) => [robot.name, robot.spec]));
  const hosts = plan.nodes.map((planned): [string, LinkHost] => {
    const {
      name: node,
      nodeIps: [address = ""],
    } = planned;
    const { host, mac } = entry(servers, node);
    const robot = robots.get(node);
    // An installed system has no address of its own to keep.
    const onVSwitch = robot && {
      vlan: plan.network.vSwitch?.vlan,
      subnet: plan.network.robotCidr,
      keepAddress: !robot.privateIp && !robot.install,
    };
    const egress = planned.group.reach.egress === "gateway";
    return [node, { host, address, mac, egress, ...firstStepOf(plan, planned), ...onVSwitch }];
  });
  const { members, unit } = new PrivateLinks(
    `${name}-link`,
    { hosts: Object.fromEntries(hosts), range: network.range, mtu: plan.mtu.node },
    { parent },
  );
  return { members, unit };
}
