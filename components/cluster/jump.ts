/** The jump hosts that the cluster makes itself. Servers need them before they exist, so each is promised first. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { Gateway } from "../gateway/gateway";
import { type Bastion, type Host, hostAfter } from "../host/host";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { SSH_PORT } from "../plan/base/ports";
import { entry, mapValues } from "../plan/base/values";
import { controlPlanesOf } from "../plan/k3s/completion";
import { JOIN_RULE } from "../plan/network/firewall";
import { entranceAddress } from "../plan/network/peers";
import { isClosed, mayBeRerouted, type Reach } from "../plan/network/reach";
import type { Plan } from "../plan/plan";
import type { Context, NodeServer, Rule } from "./servers";

export interface Jump {
  bastionOf(reach: Reach): Bastion | undefined;
  /** The node that is its own jump host. What learns its host key cannot go through it. */
  self?: string;
  /** Of the coordinator, where that is the jump host. */
  publicAddress?: pulumi.Output<string>;
  /** What a host's own firewall has to let in besides the plan's rules. */
  rules: Rule[];
  /** Keeps the promises. */
  settle(context: Context, servers: Record<string, NodeServer>, gateway?: Gateway): void;
}

function promiseBastion(): [Bastion, (host: Host) => void] {
  const promised = <T>(): [pulumi.Output<T>, (value: pulumi.Output<T>) => void] => pulumi.deferredOutput<T>();
  const texts = { address: promised<string>(), user: promised<string>() };
  const keys = { privateKey: promised<string>(), hostKey: promised<string>() };
  const [port, givePort] = promised<number>();
  const fields = { ...texts, ...keys };
  const give = (host: Host): void => {
    const given = { ...host, user: host.user ?? "root" };
    for (const key of ["address", "user", "privateKey", "hostKey"] as const)
      fields[key][1](pulumi.output(given[key]));
    givePort(pulumi.output(host.port ?? SSH_PORT));
  };
  return [{ ...mapValues(fields, ([value]) => value), port } as Bastion, give];
}

/** A firewall of its own, since the others have to exist before any control plane does. */
function createJumpFirewall({ name, parent, plan, provider }: Context, rule: Rule): pulumi.Resource[] {
  if (plan.pools.length === 0) return [];
  const cluster = plan.cluster.name;
  const args = {
    name: `${cluster}-jump`,
    labels: { [CLUSTER_LABEL]: cluster },
    rules: [{ direction: "in", ...rule }],
    applyTos: [{ labelSelector: `${CLUSTER_LABEL}=${cluster}` }],
  };
  return [new hcloud.Firewall(`${name}-jump`, args, { parent, provider })];
}

/** In a closed mesh, the coordinator is reached through the peers' tunnel, and leads to every node's public address. */
function throughCoordinator(plan: Plan): Jump {
  const [bastion, give] = promiseBastion();
  const sources = controlPlanesOf(plan.nodes).map(
    ({ name }) => [name, ...pulumi.deferredOutput<string>()] as const,
  );
  const rule = {
    ...({ description: JOIN_RULE, protocol: "tcp", port: `${SSH_PORT}` } as const),
    sourceIps: sources.map(([, address]) => pulumi.interpolate`${address}/32`),
  };
  return {
    bastionOf: ({ jumpHost }) => (jumpHost === "coordinator" ? bastion : undefined),
    self: plan.coordinator,
    publicAddress: sources.find(([name]) => name === plan.coordinator)?.[1],
    rules: [rule],
    settle(context, servers): void {
      for (const [name, , tell] of sources) tell(pulumi.output(entry(servers, name).publicIpv4 ?? ""));
      const host = { ...entry(servers, plan.coordinator).host, address: entranceAddress(plan) };
      give(hostAfter(host, createJumpFirewall(context, rule)));
    },
  };
}

function throughGateway(): Jump {
  // The route waits for a vSwitch's subnet, and that for Robot servers. So only those that need the route wait for it.
  const [[plain, givePlain], [routed, giveRouted]] = [promiseBastion(), promiseBastion()];
  return {
    bastionOf: ({ jumpHost, egress }) => (jumpHost && (egress === "gateway" ? routed : plain)) ?? undefined,
    rules: [],
    settle(_, __, gateway): void {
      if (gateway === undefined) return;
      givePlain(gateway.host);
      giveRouted(hostAfter(gateway.host, [gateway.route]));
    },
  };
}

export function planJump(plan: Plan): Jump {
  if (plan.gateway) return throughGateway();
  if (isClosed(plan.spec, "ssh")) return throughCoordinator(plan);
  return { bastionOf: () => plan.spec.ssh.bastion, rules: [], settle: () => undefined };
}

/** Marks the hosts to which a later spec may choose another way. */
export function withRouting(plan: Plan, servers: Record<string, NodeServer>): Record<string, NodeServer> {
  const marked = plan.nodes.map(({ name, group }): [string, NodeServer] => {
    const server = entry(servers, name);
    const host = { ...server.host, routeMayChange: true };
    return [name, mayBeRerouted(group.reach, plan.spec) ? { ...server, host } : server];
  });
  return Object.fromEntries(marked);
}
