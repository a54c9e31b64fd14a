/** The jump hosts that the cluster makes itself. Servers need them before they exist, so each is promised first. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { Gateway } from "../gateway/gateway";
import { type Bastion, type Host, hostAfter } from "../host/host";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { SSH_PORT } from "../plan/base/ports";
import { entry, mapValues } from "../plan/base/values";
import { controlPlanesOf } from "../plan/k3s/completion";
import { entranceAddress } from "../plan/network/peers";
import { isClosed, mayBeRerouted, type Reach } from "../plan/network/reach";
import type { Plan } from "../plan/plan";
import { type Context, type NodeServer, type Rule, sshFromControlPlanes } from "./servers";

export interface Jump {
  bastionOf(reach: Reach): Bastion | undefined;
  /** The node that is its own jump host. What learns its host key cannot go through it. */
  self?: string;
  /** Of the coordinator, where that is the jump host. */
  publicAddress?: pulumi.Output<string>;
  /** What a host's own firewall has to let in besides the plan's rules. */
  hostRules: Rule[];
  /** The same for the Cloud firewalls. */
  cloudRules?: pulumi.Output<Rule[]>;
  /** Keeps the promises. */
  settle(servers: Record<string, NodeServer>, gateway?: Gateway): void;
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

/**
 * The Cloud firewalls come before any server, so they take its address from Hetzner: a closed cluster has its coordinator
 * already. A further firewall by label selector would do, but the provider tries to take that off a server that names its own.
 */
function runningAt({ parent, plan, provider }: Context): pulumi.Output<string[]> {
  const withSelector = `${CLUSTER_LABEL}=${plan.cluster.name}`;
  return hcloud
    .getServersOutput({ withSelector }, { parent, provider })
    .apply(({ servers = [] }: Partial<hcloud.GetServersResult>) =>
      servers.filter(({ name }) => name === plan.coordinator).map(({ ipv4Address }) => ipv4Address),
    );
}

/** In a closed mesh, the coordinator is reached through the peers' tunnel, and leads to every node's public address. */
function throughCoordinator(context: Context): Jump {
  const { plan } = context;
  const [bastion, give] = promiseBastion();
  const sources = controlPlanesOf(plan.nodes).map(
    ({ name }) => [name, ...pulumi.deferredOutput<string>()] as const,
  );
  const publicAddress = sources.find(([name]) => name === plan.coordinator)?.[1] ?? pulumi.output("");
  const onRobot = plan.robots.some(({ name }) => name === plan.coordinator);
  const own = onRobot ? pulumi.all([publicAddress]) : runningAt(context);
  return {
    bastionOf: ({ jumpHost }) => (jumpHost === "coordinator" ? bastion : undefined),
    self: plan.coordinator,
    publicAddress,
    // With all of them, another coordinator runs no step on a Robot server.
    hostRules: [sshFromControlPlanes(sources.map(([, address]) => address))],
    cloudRules: own.apply((addresses) => addresses.map((address) => sshFromControlPlanes([address]))),
    settle(servers): void {
      for (const [name, , tell] of sources) tell(pulumi.output(entry(servers, name).publicIpv4 ?? ""));
      const { host } = entry(servers, plan.coordinator);
      // Through its ID, so that a destroy is done with the others before it lets go of this one.
      give({ ...host, address: pulumi.output(host.id).apply(() => entranceAddress(plan)) });
    },
  };
}

function throughGateway(): Jump {
  // The route waits for a vSwitch's subnet, and that for Robot servers. So only those that need the route wait for it.
  const [[plain, givePlain], [routed, giveRouted]] = [promiseBastion(), promiseBastion()];
  return {
    bastionOf: ({ jumpHost, egress }) => (jumpHost && (egress === "gateway" ? routed : plain)) ?? undefined,
    hostRules: [],
    settle(_, gateway): void {
      if (gateway === undefined) return;
      givePlain(gateway.host);
      giveRouted(hostAfter(gateway.host, [gateway.route]));
    },
  };
}

export function planJump(context: Context): Jump {
  const { plan } = context;
  if (plan.gateway) return throughGateway();
  if (isClosed(plan.spec, "ssh")) return throughCoordinator(context);
  return { bastionOf: () => plan.spec.ssh.bastion, hostRules: [], settle: () => undefined };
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
