/** Whether the deployer can get in, before the update and after it. */
import net from "node:net";
import os from "node:os";
import { z } from "zod";
import { contains, within } from "../plan/base/cidrs";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { SSH_PORT } from "../plan/base/ports";
import { type Finding, finding, type Severity } from "../plan/live/findings";
import { PEERS_RULE, RULE_OF_LIST } from "../plan/network/firewall";
import { entranceAddress } from "../plan/network/peers";
import { isClosed, type Service, SERVICES } from "../plan/network/reach";
import type { Plan } from "../plan/plan";
import { read } from "./offers";

/** WireGuard repeats a lost handshake after five. */
const PROBE_SECONDS = 12;

/** The address from which this machine gets there; `undefined` if it does not. */
export function sourceTowards(host: string, port: number): Promise<string | undefined> {
  const socket = net.connect({ host, port, timeout: PROBE_SECONDS * 1000 });
  return new Promise<string | undefined>((resolve) => {
    socket.on("connect", () => resolve(socket.localAddress));
    socket.on("timeout", () => resolve(undefined)).on("error", () => resolve(undefined));
  }).finally(() => socket.destroy());
}

/** Of a peer's file, whatever `access.peerCidr` was then. A machine that another one routes into the tunnel has none. */
function isPeerAddress(address: string, { spec }: Plan): boolean {
  const own = Object.values(os.networkInterfaces()).flatMap((list) => list ?? []);
  return contains(spec.access.peerCidr, address) || own.some(({ cidr }) => cidr === `${address}/32`);
}

export interface Entrance {
  /** Whether the server exists at which peers end: the gateway, or on a mesh the coordinator. */
  exists: boolean;
  /** Whether the cluster has any server. */
  running: boolean;
  /** For what a preview on another machine may see otherwise. */
  severity: Severity;
}

function checkNewEntrance(plan: Plan, closed: readonly Service[], running: boolean): Finding[] {
  const path = ["access", closed[0] ?? "ssh"];
  const twoSteps =
    "Add this machine's IP address to access.ssh and access.api, run `pulumi up`, bring the WireGuard tunnel up with the new config from the output `peers`, and then empty both lists";
  if (!running)
    return finding("error", {
      path,
      cause: "the list is empty, and a new cluster has no WireGuard tunnel yet",
      remedy: twoSteps,
    });
  if (plan.gateway)
    return finding("error", {
      path,
      cause:
        "the list is empty, and the gateway at which the WireGuard tunnel ends has yet to be created or replaced",
      remedy: twoSteps,
    });
  return finding("error", {
    path: ["coordinator"],
    cause: `${plan.coordinator} does not exist yet, and a cluster that only peers can access is reached through its coordinator`,
    remedy:
      "Set it to a running control plane. If there is none, add this machine's IP address to access.ssh and access.api",
  });
}

/** For a cluster whose SSH or API only peers reach. */
export async function checkTunnel(plan: Plan, { exists, running, severity }: Entrance): Promise<Finding[]> {
  const closed = SERVICES.filter((what) => isClosed(plan.spec, what));
  if (!exists) return checkNewEntrance(plan, closed, running);
  const address = entranceAddress(plan);
  const robot = plan.gateway ? undefined : plan.robots.find(({ name }) => name === plan.coordinator);
  const source = await sourceTowards(address, robot?.spec.ssh.port ?? SSH_PORT);
  if (source === undefined) {
    const ifDown = plan.gateway
      ? "If the gateway is down, start it"
      : `If ${plan.coordinator} is down, set coordinator to another control plane`;
    return finding(severity, {
      path: ["access", closed[0] ?? "ssh"],
      cause: `the list is empty, and this machine cannot reach ${address} through the WireGuard tunnel, so it would be locked out`,
      remedy: `Bring the tunnel up with its config from the output \`peers\`, or add this machine's IP address to the list. ${ifDown}`,
    });
  }
  if (!isPeerAddress(source, plan) || plan.peers.some((peer) => peer.address === source)) return [];
  return finding(severity, {
    path: ["access", "peers"],
    cause: `this machine is the peer at ${source}, which this update removes, so it would be locked out half way`,
    remedy:
      "Run the update from a peer that stays. To change a key, add the new one under another name first",
  });
}

const firewallsSchema = z.array(
  z.object({
    labels: z.record(z.string(), z.string()),
    rules: z.array(z.object({ description: z.string().nullish(), source_ips: z.array(z.string()) })),
  }),
);

function liveRules({ cluster }: Plan, firewalls: unknown): z.output<typeof firewallsSchema>[number]["rules"] {
  return read(firewallsSchema, firewalls, "firewalls")
    .filter(({ labels }) => labels[CLUSTER_LABEL] === cluster.name)
    .flatMap(({ rules }) => rules);
}

/** For a spec that has neither a range for SSH nor a peer. */
export function checkLastPeer(plan: Plan, firewalls: unknown): Finding[] {
  if (!liveRules(plan, firewalls).some(({ description }) => description === PEERS_RULE)) return [];
  return finding("error", {
    path: ["access", "peers"],
    cause: "the last peer is removed and access.ssh is empty, so everyone would be locked out half way",
    remedy:
      "Add an IP address to access.ssh and access.api. To change a key, add the new one under another name first",
  });
}

/** The lists from which the update takes a range, by the project's firewalls. One that it empties has a check or a warning of its own. */
export function narrowedLists(plan: Plan, firewalls: unknown): Service[] {
  const rules = liveRules(plan, firewalls);
  return SERVICES.filter((what) => {
    const wanted = plan.spec.access[what] ?? [];
    const held = rules
      .filter(({ description }) => description === RULE_OF_LIST[what])
      .flatMap((rule) => rule.source_ips);
    return wanted.length > 0 && held.some((source) => !wanted.some((cidr) => within(source, cidr)));
  });
}
