/**
 * Installs a Robot server, from wherever an earlier attempt stopped. A finished install leaves two
 * markers: a file on the disk, which decides; and its host key among Robot's keys, which spares a
 * running server the trip through the rescue system that reading the file takes.
 */
import sshpk from "sshpk";
import type { ResultOf } from "../host/definition";
import { execute, ifUnreachable, runStep, type Target } from "../host/ssh";
import type { InstallSpec } from "../plan/spec/robot-schema";
import type { RobotClient, RobotKey } from "./client";
import { inspect } from "./inspect";
import { poll } from "./poll";
import { RESCUE } from "./steps";

export interface InstallOrder {
  serverNumber: number;
  node: string;
  install: InstallSpec;
  /** Without its host key. */
  target: Omit<Target, "hostKey">;
  /** How the stack reaches the system that runs there now, if it has taken that one over. */
  current?: Target;
  bootSeconds: number;
}

type Marker = ResultOf<typeof RESCUE>;

const DEPLOYER_KEY = "hetzner-k3s deployer";

function markerName(serverNumber: number, generation: number): string {
  return `hetzner-k3s host key of server ${serverNumber} install ${generation}`;
}

function markersOf(keys: readonly RobotKey[], serverNumber: number): (Marker & RobotKey)[] {
  return keys
    .map((key) => ({
      ...key,
      generation: Number(key.name.split(" ").at(-1)),
      hostKey: key.data.split(" ").slice(0, 2).join(" "),
    }))
    .filter(({ name, generation }) => name === markerName(serverNumber, generation))
    .sort((a, b) => b.generation - a.generation);
}

export function publicHalf(privateKey: string): { data: string; fingerprint: string } {
  const key = sshpk.parsePrivateKey(privateKey, "auto").toPublic();
  return { data: key.toString("ssh"), fingerprint: key.fingerprint("md5").toString("hex") };
}

/** Removes the key that was given to the rescue system, unless Robot had it before. */
export async function forgetDeployerKey(robot: RobotClient, privateKey: string): Promise<void> {
  const { fingerprint } = publicHalf(privateKey);
  if ((await robot.keys()).some((key) => key.fingerprint === fingerprint && key.name === DEPLOYER_KEY))
    await robot.removeKey(fingerprint);
}

/** Returns `target` if it answers. */
function reach(
  target: Target,
  note: (reason: string) => undefined = (): undefined => undefined,
): Promise<Target | undefined> {
  return execute(target, "true").then(() => target, ifUnreachable(note));
}

/** The rescue system that Robot booted last, if it has published its host keys. */
async function lastRescue(
  robot: RobotClient,
  { serverNumber, target }: InstallOrder,
): Promise<{ bootTime?: string; target?: Target }> {
  const last = await robot.lastRescue(serverNumber);
  const hostKey = last?.host_key.map(({ key }) => key.fingerprint) ?? [];
  return {
    bootTime: last?.boot_time ?? undefined,
    target: hostKey.length > 0 ? { ...target, hostKey } : undefined,
  };
}

/** A server that the stack holds may be a node with workloads, so it has to be seen idle. */
async function refuseIfServing(
  { target, install, current }: InstallOrder,
  earlierHostKey: string | undefined,
): Promise<void> {
  const known =
    current ?? (earlierHostKey === undefined ? undefined : { ...target, hostKey: earlierHostKey });
  if (known === undefined) return;
  const objection = await inspect(known).then(
    ({ k3s }) => (k3s === "running" ? "k3s is running there" : undefined),
    ifUnreachable((reason) => current && `${reason}, and k3s may be running there`),
  );
  if (objection === undefined) return;
  throw new Error(
    `${objection}, so its disks were not wiped for install generation ${install.generation}. ` +
      "Take the server out of the spec and run `pulumi up`, which retires it; then put it back.",
  );
}

async function enterRescue(
  robot: RobotClient,
  order: InstallOrder,
  earlierHostKey: string | undefined,
): Promise<Target> {
  const { serverNumber, target, bootSeconds } = order;
  const before = await lastRescue(robot, order);
  const running = before.target && (await reach(before.target));
  if (running) return running;

  await refuseIfServing(order, earlierHostKey);
  const { data, fingerprint } = publicHalf(target.privateKey);
  await robot.addKey(DEPLOYER_KEY, data);
  await robot.activateRescue(serverNumber, fingerprint);
  await robot.reset(serverNumber);
  // Until the new boot is listed, Robot shows the keys of the one before.
  const rescue = await poll("Robot lists the rescue system's host keys", bootSeconds, async () => {
    const now = await lastRescue(robot, order);
    return now.bootTime !== undefined && now.bootTime !== before.bootTime ? now.target : undefined;
  });
  return poll("the rescue system answers", bootSeconds, (note) => reach(rescue, note), 5);
}

async function recordMarker(
  robot: RobotClient,
  serverNumber: number,
  marker: Marker,
  older: readonly RobotKey[],
): Promise<void> {
  await robot.addKey(markerName(serverNumber, marker.generation), marker.hostKey);
  for (const { fingerprint, data } of older) {
    if (!data.startsWith(marker.hostKey)) await robot.removeKey(fingerprint);
  }
}

/** Returns the installed system's host key, once that system answers. */
export async function ensureInstalled(robot: RobotClient, order: InstallOrder): Promise<string> {
  const { serverNumber, node, install, target, bootSeconds } = order;
  const markers = markersOf(await robot.keys(), serverNumber);
  let marker: Marker | undefined = markers[0];
  let inRescue: boolean;
  if (marker === undefined || marker.generation < install.generation) {
    const rescue = await enterRescue(robot, order, marker?.hostKey);
    marker = await runStep(rescue, node, RESCUE, install, {});
    await recordMarker(robot, serverNumber, marker, markers);
    inRescue = true;
  } else {
    if (await reach({ ...target, hostKey: marker.hostKey })) return marker.hostKey;
    const { target: rescue } = await lastRescue(robot, order);
    inRescue = rescue !== undefined && (await reach(rescue)) !== undefined;
  }
  if (inRescue) {
    await robot.deactivateRescue(serverNumber);
    await robot.reset(serverNumber);
  }

  const { hostKey, generation } = marker;
  const advice =
    `It carries a finished install of generation ${generation}, which is not wiped again. If another stack made that, give its secret or its key ` +
    "(ssh.privateKey); to wipe the disks, raise install.generation.";
  await poll(
    "the installed system answers",
    bootSeconds,
    async (note) => {
      let reason = "";
      const reached = await reach({ ...target, hostKey }, (text) => void (reason = text));
      // The right system has refused the key, which no waiting fixes.
      if (reason.includes("authentication")) throw new Error(`${reason}. ${advice}`);
      return reached ?? note(`${reason}. ${advice}`);
    },
    5,
  );
  return hostKey;
}
