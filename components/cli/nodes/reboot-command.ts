import { setTimeout as sleep } from "node:timers/promises";
import { formatJson } from "../../doctor/format";
import { rootCommand } from "../../host/command";
import { ConnectionLost, execute, runStep, type Target, tryLogin, Unreachable } from "../../host/ssh";
import { AWAIT_NODE } from "../../k3s/tasks";
import { Role } from "../../plan/nodes/pools";
import { InputError } from "../input-error";
import { known, type KnownCluster, openCluster } from "../stack/cluster";
import { controlPlanesIn, type Reached, runningControlPlane } from "../stack/control-plane";
import { onStack } from "../stack/failures";
import { findNode, type StackNode, targetOf } from "../stack/nodes";
import { askFirst } from "../terminal";
import { drainNode, type NodeOptions, PATIENCE_SECONDS } from "./drain";
import { requireCloud, serverNamed } from "./server";

export interface RebootOptions extends NodeOptions {
  force?: boolean;
}

interface Way {
  name: "reboot" | "reset" | "poweron";
  description: string;
  run(): Promise<unknown>;
}

function overSsh(target: Target): Way {
  const command = rootCommand(
    target.user ?? "root",
    "systemd-run --quiet --collect --on-active=1 --timer-property=AccuracySec=1s systemctl reboot",
    [],
  );
  return { name: "reboot", description: "drained and rebooted", run: () => execute(target, command) };
}

async function atHetzner(cluster: KnownCluster, { name, group }: StackNode): Promise<Way> {
  if (group?.kind !== "cloud")
    throw new InputError(
      `${name} does not answer on SSH. Reset it ${group?.kind === "robot" ? "in Robot" : "where it is hosted"}.`,
    );
  const api = requireCloud(cluster);
  const server = await serverNamed(api, cluster, name);
  if (server === undefined) throw new InputError(`Hetzner has no server ${name}. Run \`replace ${name}\`.`);
  const action = server.status === "off" ? "poweron" : "reset";
  return {
    name: action,
    description: `${action === "reset" ? "reset" : "powered on"} through Hetzner's API, since it is down`,
    run: () => api.change("POST", `/servers/${server.id}/actions/${action}`),
  };
}

/** The node may be that control plane itself, or the way to it. */
async function awaitBack(
  { name: cluster, inventory }: KnownCluster,
  on: Reached,
  node: string,
  bootId: string,
): Promise<void> {
  const { bootSeconds } = inventory.timeouts;
  const settings = {
    cluster,
    node,
    bootId,
    bootSeconds,
    timeout: PATIENCE_SECONDS,
    awaitReady: inventory.awaitReady,
  };
  for (const deadline = Date.now() + bootSeconds * 1000; ; await sleep(2000)) {
    try {
      await runStep(on.target, on.name, AWAIT_NODE, settings, { nodes: {} });
      return;
    } catch (error) {
      if (!(error instanceof Unreachable || error instanceof ConnectionLost) || Date.now() > deadline)
        throw error;
    }
  }
}

/** It asks the cluster nothing, since this may be what the API needs. A server that is off has nothing to lose. */
async function reviveControlPlane(
  cluster: KnownCluster,
  node: StackNode,
  options: RebootOptions,
): Promise<Way> {
  const way = await atHetzner(cluster, node);
  await askFirst(`${node.name} will be ${way.description}.`, options.yes);
  await way.run();
  await awaitBack(cluster, { ...node, target: targetOf(node) }, node.name, "");
  return way;
}

async function rebootNode(cluster: KnownCluster, node: StackNode, options: RebootOptions): Promise<Way> {
  const { name, group } = node;
  const target = targetOf(node);
  const answers = (await tryLogin(target)) === "in";
  if (!answers && group?.role === Role.ControlPlane && group.kind === "cloud") {
    const server = await serverNamed(requireCloud(cluster), cluster, name);
    if (server?.status === "off" || options.force) return reviveControlPlane(cluster, node, options);
    console.error(
      `${name} does not answer on SSH. If it hangs and the API is down without it, give --force.`,
    );
  }
  const on = await runningControlPlane(cluster, name);
  const drain = { node: name, purpose: "reboot" as const, discardLocalVolumes: false };
  const { alive } = await drainNode(cluster, on, drain, true);
  if (alive && !answers)
    throw new InputError(
      `${name} runs, and does not answer on SSH. Check access.ssh and its sshd, or run \`replace ${name}\`.`,
    );
  const way = answers ? overSsh(target) : await atHetzner(cluster, node);
  const outage = group?.role === Role.ControlPlane && controlPlanesIn(cluster).length < 3;
  await askFirst(
    `${name} will be ${way.description}.${outage ? " With fewer than three control planes, the API is down meanwhile." : ""}`,
    options.yes,
  );
  const { bootId, alive: back } = await drainNode(cluster, on, drain, false);
  // It has come back while the question was open.
  await (back && !answers ? overSsh(target) : way).run();
  console.error(`Waiting until ${name} is back.`);
  await awaitBack(cluster, on, name, bootId);
  return way;
}

export function rebootCommand(name: string, options: RebootOptions): Promise<void> {
  return onStack(async () => {
    const cluster = known(await openCluster(options));
    const node = await findNode(cluster, name);
    if (node.group === undefined)
      throw new InputError(
        `${node.name} is no node of the spec, so there is nothing to drain. Run \`ssh ${node.name} -- reboot\`.`,
      );
    const way = await rebootNode(cluster, node, options);
    console.log(options.json ? formatJson({ node: node.name, way: way.name }) : `${node.name} is back.`);
  });
}
