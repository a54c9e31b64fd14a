/** What people need to get into a cluster. */
import * as pulumi from "@pulumi/pulumi";
import { formatPeerConfig, type TunnelEnd } from "../access/tunnel";
import type { Gateway } from "../gateway/gateway";
import type { Host } from "../host/host";
import type { Given } from "../host/step";
import { SSH_PORT } from "../plan/base/ports";
import { entry } from "../plan/base/values";
import { controlPlanesOf } from "../plan/k3s/completion";
import { peerTarget } from "../plan/network/peers";
import { ipv4Of } from "../plan/nodes/nodes";
import type { Plan } from "../plan/plan";
import { Refusal } from "../pulumi/refusal";
import type { Fabric } from "./network";
import type { NodeServer } from "./servers";

export interface ClusterPeer {
  /** In the tunnel. */
  address: string;
  /** For `wg-quick`, less the line `PrivateKey`. It changes with the gateway's server, or on a mesh with the control planes. */
  config: pulumi.Output<string>;
}

/** The layers that people come in through. */
export interface Entrances {
  plan: Plan;
  servers: Record<string, NodeServer>;
  fabric: Fabric;
  gateway?: Gateway;
  egressAddress?: pulumi.Output<string>;
}

function tunnelEnds({
  plan,
  servers,
  fabric,
  gateway,
  egressAddress = pulumi.output(""),
}: Entrances): Given<TunnelEnd>[] {
  const keyOf = (name: string, key: pulumi.Input<string | undefined>): pulumi.Output<string> =>
    pulumi.output(key).apply((known) => {
      // A step that `--target` left out has its earlier result.
      if (known === undefined)
        throw new Refusal(`${name} has no tunnel for peers yet. Run \`pulumi up\` without --target.`);
      return known;
    });
  if (gateway && plan.gateway) {
    const { name } = plan.gateway;
    const publicKey = keyOf(name, gateway.accessKey);
    return [{ name, publicKey, publicAddress: egressAddress, target: plan.network.range }];
  }
  return controlPlanesOf(plan.nodes).map((node) => ({
    name: node.name,
    publicKey: keyOf(node.name, entry(fabric.members, node.name).accessKey),
    publicAddress: entry(servers, node.name).publicIpv4 ?? "",
    target: peerTarget(node),
  }));
}

export function describePeers(entrances: Entrances): Record<string, ClusterPeer> {
  const { peers } = entrances.plan;
  if (peers.length === 0) return {};
  const ends = pulumi.unsecret(pulumi.output(tunnelEnds(entrances)));
  return Object.fromEntries(
    peers.map((peer) => [
      peer.name,
      { address: peer.address, config: ends.apply((known) => formatPeerConfig(peer, known)) },
    ]),
  );
}

/** With the addresses that peers dial too. */
export function knownHosts({ plan, servers, gateway, egressAddress }: Entrances): pulumi.Output<string> {
  const dialled = plan.peers.length === 0 ? [] : plan.gateway ? plan.nodes : controlPlanesOf(plan.nodes);
  const hosts: Host[] = [
    ...Object.values(servers).map(({ host }) => host),
    ...dialled
      .filter(({ group }) => group.reach.egress === "own")
      .map((node) => ({ ...entry(servers, node.name).host, address: ipv4Of(node) })),
    ...(gateway
      ? [egressAddress, plan.gateway?.ipv4].map((address = "") => ({ ...gateway.host, address }))
      : []),
  ];
  const lines = hosts.map(({ address, port = SSH_PORT, hostKey }) =>
    port === SSH_PORT
      ? pulumi.interpolate`${address} ${hostKey}\n`
      : pulumi.interpolate`[${address}]:${port} ${hostKey}\n`,
  );
  return pulumi.concat(...lines);
}
