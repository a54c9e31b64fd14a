/** A plan's Robot servers. */
import * as pulumi from "@pulumi/pulumi";
import { protectIf } from "../pulumi/ordering";
import { IpFamily } from "../plan/base/families";
import { Cni } from "../plan/k3s/config";
import { withSshPort } from "../plan/network/firewall";
import { entranceAddress } from "../plan/network/peers";
import { reachOf } from "../plan/network/reach";
import { REGION_LABEL, robotLabels } from "../plan/base/labels";
import type { Plan } from "../plan/plan";
import { Role } from "../plan/nodes/pools";
import { robotIpv6, robotProviderId } from "../plan/nodes/robot";
import { entry, mapValues } from "../plan/base/values";
import type { RobotAccount } from "../robot/account";
import { RobotServer } from "../robot/server";
import { ownerOf } from "./identity";
import type { Jump } from "./jump";
import { type Context, type NodeServer, type Senders, withAddresses } from "./servers";

export function robotAccount({ spec: { robot } }: Plan): RobotAccount {
  return { user: robot.user, password: robot.password, endpoint: robot.endpoint };
}

/**
 * A server checks itself as soon as it has the login, and would fail ahead of the cluster's whole report. After a
 * failure the login never comes: with it rejected, the program was seen to spin without end and report nothing.
 */
function accountAfterChecks({ plan, reported }: Context): RobotAccount {
  const account = robotAccount(plan);
  const user = reported.then(
    () => account.user,
    () => new Promise(() => undefined),
  );
  return { ...account, user: user as Promise<string> };
}

/** Returns them by node name. */
export function createRobotServers(
  context: Context,
  senders: Senders,
  jump: Jump,
): Record<string, NodeServer> {
  const { plan, parent, checked: dependsOn } = context;
  const { cluster, network } = plan;
  const servers = plan.robots.map(({ name, role, spec }): [string, NodeServer] => {
    const { serverNumber, install, ssh } = spec;
    const reach = reachOf({ kind: "robot", firewall: spec.firewall }, plan.spec, network);
    const rules = [...withAddresses(plan.firewalls[role], senders), ...jump.hostRules];
    // By number, so that a renamed key is the same resource.
    const server = new RobotServer(
      `${context.name}-robot-${serverNumber}`,
      {
        serverNumber,
        name,
        role,
        install,
        ssh: { ...ssh, privateKey: ssh.privateKey ?? context.clientKey.privateKey },
        account: accountAfterChecks(context),
        owner: ownerOf(context),
        ranges: [...network.nodeCidrs, ...cluster.podCidrs, ...cluster.serviceCidrs],
        ipv6: robotIpv6(cluster),
        vlan: network.vSwitch?.vlan,
        firewall: reach.firewall === "host" ? withSshPort(rules, ssh.port) : undefined,
        podCidrs: cluster.cni === Cni.Cilium ? [...cluster.podCidrs] : [],
        bastion: jump.bastionOf(reach),
        ownBastion: name === jump.self ? entranceAddress(plan) : undefined,
        bastionPublicAddress: reach.jumpHost === "gateway" ? senders.egressAddress : jump.publicAddress,
        bootSeconds: plan.spec.timeouts.bootSeconds,
      },
      { parent, dependsOn, ...protectIf(role === Role.ControlPlane && plan.spec.protectControlPlanes) },
    );
    const real = pulumi
      .all([server.product, server.dataCentre])
      .apply(([product, dc]) => robotLabels({ product, dc }));
    const labels = mapValues(robotLabels(), (_, key) => real.apply((known) => entry(known, key)));
    return [
      name,
      {
        host: server.host,
        externalIps: network.families.map((family) =>
          family === IpFamily.Ipv4 ? server.host.address : (server.ipv6Address ?? ""),
        ),
        publicIpv4: server.ipv4Address,
        providerId: robotProviderId(serverNumber),
        serverType: server.product,
        location: entry(labels, REGION_LABEL),
        labels,
      },
    ];
  });
  return Object.fromEntries(servers);
}
