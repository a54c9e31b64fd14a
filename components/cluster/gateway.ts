/** A plan's gateway, and the address that outlives it. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { accessOf } from "../access/tunnel";
import type { PrivateNetwork } from "../cloud/network";
import { Gateway } from "../gateway/gateway";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { SSH_PORT } from "../plan/base/ports";
import { quote } from "../plan/base/problems";
import { gatewayRules } from "../plan/network/firewall";
import { gatewayName } from "../plan/network/gateway";
import { isClosed } from "../plan/network/reach";
import { refuseInputs } from "../pulumi/refusal";
import { withCurrentKey } from "./client-key";
import type { Context } from "./servers";

export interface EgressAddress {
  id: pulumi.Output<string>;
  ipv4: pulumi.Output<string>;
}

export function createEgressAddress({
  name,
  parent,
  plan,
  provider,
  checked,
}: Context): EgressAddress | undefined {
  if (plan.gateway === undefined) return undefined;
  const { location } = plan.gateway;
  const cluster = plan.cluster.name;
  const address = new hcloud.PrimaryIp(
    `${name}-gateway-address`,
    {
      name: gatewayName(cluster),
      type: "ipv4",
      location,
      autoDelete: false,
      labels: { [CLUSTER_LABEL]: cluster },
    },
    // With the change ignored, it hands back the location that it was made in.
    { parent, provider, dependsOn: checked, deleteBeforeReplace: false, ignoreChanges: ["location"] },
  );
  const unmoved = address.location.apply((made) => {
    const problem = {
      path: ["gateway", "location"],
      cause: `the egress address is in ${made}, and Hetzner cannot move it to ${location}`,
      remedy: `Set it to ${quote(made)}`,
    };
    refuseInputs(made && made !== location ? [problem] : []);
  });
  return { id: pulumi.all([address.id, unmoved]).apply(([id]) => id), ipv4: address.ipAddress };
}

export function createGateway(
  context: Context,
  network: PrivateNetwork | undefined,
  address: EgressAddress | undefined,
  sshKey: hcloud.SshKey | undefined,
): Gateway | undefined {
  const { name, parent, plan, provider, checked, secret, clientKey } = context;
  const { gateway: planned, spec, cluster } = plan;
  if (!planned || !network || !address || !sshKey) return undefined;
  return new Gateway(
    `${name}-gateway`,
    {
      ...{ planned, network, secret, mtu: plan.mtu.node, primaryIpId: address.id, sshKeyId: sshKey.id },
      name: gatewayName(cluster.name),
      rules: gatewayRules(spec.access, planned),
      labels: { [CLUSTER_LABEL]: cluster.name },
      privateKey: clientKey.privateKey,
      withCurrentKey: (host) => withCurrentKey(context, planned.name, host),
      setup: { authorizedKeys: spec.ssh.authorizedKeys, securityUpdates: spec.securityUpdates },
      access: accessOf(plan, plan.network.range, SSH_PORT),
      closed: isClosed(spec, "ssh"),
      connectSeconds: spec.timeouts.connectSeconds,
    },
    { parent, providers: [provider], dependsOn: checked },
  );
}
