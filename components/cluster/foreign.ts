/** A plan's foreign hosts. */
import * as pulumi from "@pulumi/pulumi";
import { ForeignHost } from "../foreign/host";
import { MESH_PORT } from "../plan/base/ports";
import { openedBySpec } from "../plan/network/firewall";
import { portsRuleset } from "../plan/network/nftables";
import { checkHostAddress, FOREIGN_PREFIX } from "../plan/nodes/foreign";
import { exposedPorts, neededPorts } from "../plan/nodes/foreign-host";
import { FOREIGN } from "../plan/nodes/nodes";
import { Role } from "../plan/nodes/pools";
import { refuseInputs } from "../pulumi/refusal";
import { ownerOf } from "./identity";
import type { Context, NodeServer } from "./servers";

/** Returns them by node name. Each measures its path to `coordinator`. */
export function createForeignHosts(context: Context, coordinator: NodeServer): Record<string, NodeServer> {
  const { plan, parent, checked: dependsOn } = context;
  const { network, nodePorts } = plan;
  const rules = openedBySpec(Role.Worker, { access: plan.spec.access, nodePorts });
  const shut = [...exposedPorts(plan), ...["tcp", "udp"].map((protocol) => ({ protocol, port: nodePorts }))];
  const hosts = plan.hosts.map((planned): [string, NodeServer] => {
    const { key, name, spec } = planned;
    const address = pulumi.output(spec.address).apply((given) => {
      refuseInputs(checkHostAddress(planned, given.trim()));
      return given.trim();
    });
    const { host } = new ForeignHost(
      `${context.name}-host-${key}`,
      {
        name,
        owner: ownerOf(context),
        ssh: { ...spec.ssh, address, bastion: spec.ssh.bastion ?? plan.spec.ssh.bastion },
        needs: {
          ranges: [...network.nodeCidrs, ...network.podCidrs, ...network.serviceCidrs],
          ...{ ports: neededPorts(plan), meshPort: MESH_PORT, nodePorts },
          path: spec.checkMtu ? { address: coordinator.publicIpv4 ?? "", mtu: plan.mtu.node } : undefined,
        },
        ruleset: portsRuleset(rules, shut, network, plan.cluster.cni),
        rules,
      },
      { parent, dependsOn },
    );
    const server = { serverType: FOREIGN, location: FOREIGN, labels: {}, providerId: FOREIGN_PREFIX + name };
    return [name, { host, externalIps: spec.behindNat ? [] : [address], ...server }];
  });
  return Object.fromEntries(hosts);
}
