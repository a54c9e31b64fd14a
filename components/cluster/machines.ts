/** All that is below k3s: the servers, what they talk over, and the ways in. */
import type * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import type { LoadBalancer } from "../cloud/load-balancer";
import type { PrivateNetwork } from "../cloud/network";
import { entry } from "../plan/base/values";
import type { Entrances } from "./access";
import { type CloudWorkers, createCloudServers, createSshKey } from "./cloud";
import { configureFloatingIps, createFloatingIps, type FloatingIps } from "./floating-ips";
import { createForeignHosts } from "./foreign";
import { createEgressAddress, createGateway } from "./gateway";
import { planJump, withRouting } from "./jump";
import { createSweep } from "./leftovers";
import { createLoadBalancers } from "./load-balancers";
import { createLinks, createMesh, createPrivateNetwork } from "./network";
import { createPublicAddresses } from "./public-addresses";
import { createRobotServers } from "./robot";
import type { Context } from "./servers";
import { mountVolumes } from "./volumes";

export interface Machines extends Entrances {
  network?: PrivateNetwork;
  balancers: Record<string, LoadBalancer>;
  addresses: Record<string, hcloud.PrimaryIp>;
  floatingIps: FloatingIps;
  cloud?: CloudWorkers;
  /** What servers without a public address need before they are bought. */
  egress: pulumi.Resource[];
}

export function createMachines(context: Context): Machines {
  const { plan } = context;
  const jump = planJump(context);
  const egress = createEgressAddress(context);
  // A mesh's firewalls name the load balancers, while in a private cluster these wait for the network.
  const early = plan.network.mesh ? createLoadBalancers(context, undefined) : {};
  const senders = { balancers: early, egressAddress: egress?.ipv4 };
  const { network, robots } = createPrivateNetwork(context, createRobotServers(context, senders, jump));
  const balancers = network ? createLoadBalancers(context, network) : early;
  const addresses = createPublicAddresses(context);
  const outlasting = createSweep(context, network);
  const sshKey = createSshKey(context);
  const gateway = createGateway(context, network, egress, sshKey);
  const cloud = createCloudServers(context, {
    network,
    sshKey,
    senders,
    jump,
    publicAddresses: addresses,
    outlasting,
  });
  const atHetzner = { ...cloud.servers, ...robots };
  jump.settle(atHetzner, gateway);
  const foreign = createForeignHosts(context, entry(atHetzner, plan.coordinator));
  const servers = withRouting(plan, { ...atHetzner, ...foreign });
  const fabric = network ? createLinks(context, servers, network) : createMesh(context, servers);
  const floatingIps = createFloatingIps(context);
  const members = configureFloatingIps(context, mountVolumes(context, fabric.members), floatingIps);
  return {
    ...{ plan, servers, network, balancers, addresses, floatingIps, gateway },
    fabric: { ...fabric, members },
    cloud: cloud.workers,
    egressAddress: egress?.ipv4,
    egress: gateway ? [gateway] : [],
  };
}
