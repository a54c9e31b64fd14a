/** A foreign host from being checked and taken over to being let go. Nothing on it is wiped. */
import { randomUUID } from "node:crypto";
import { readHostFile } from "../host/bundle";
import { rootCommand } from "../host/command";
import { readResult } from "../host/definition";
import { execute, ifUnreachable, runStep, type Target } from "../host/ssh";
import { type ForeignNeeds, foreignObstacles, judgePath, packetOf } from "../plan/nodes/foreign-host";
import { letGo, ownedElsewhere, refuseOver } from "../robot/claim";
import { inspect } from "../robot/inspect";
import type { Lifecycle, State } from "../robot/lifecycle";
import { CLAIM } from "../robot/steps";
import { MEASURE_PATH } from "./steps";

export interface HostInputs {
  /** Of its Node. */
  name: string;
  /** Tells this cluster from any other, one of the same name too. */
  owner: string;
  ssh: Target;
  needs: ForeignNeeds;
}

export interface Claimed {
  /** The machine's ID, which is the resource's too. */
  id: string;
  /** What the host holds as its owner. It differs for each taking over, so that a replaced resource undoes nothing of its successor's. */
  claim: string;
}

async function pathObstacles({ ssh, needs: { path } }: HostInputs): Promise<string[]> {
  if (path === undefined) return [];
  const words = [path.address, `${packetOf(path.mtu)}`];
  const printed = await execute(
    ssh,
    rootCommand(ssh.user ?? "root", readHostFile(MEASURE_PATH.script), words),
  );
  return judgePath(path, readResult(MEASURE_PATH, ssh.address, printed).mtu);
}

/** Looks first, and changes nothing on a host that is not fit. */
async function takeOver(inputs: HostInputs): Promise<Claimed> {
  const { name, owner, ssh, needs } = inputs;
  const facts = await inspect(ssh);
  const [, , node] = facts.owner.split(" ");
  if (facts.owner === "") {
    refuseOver([...foreignObstacles(facts, needs), ...(await pathObstacles(inputs))]);
  } else if (!facts.owner.startsWith(`${owner} `)) {
    refuseOver([ownedElsewhere(facts.owner)]);
  } else if (node !== name) {
    refuseOver([
      "It is a node of this cluster under another name. Take that out of the spec in an update of its own.",
    ]);
  }
  const claim = `${owner} ${name} ${randomUUID()}`;
  await runStep(ssh, name, CLAIM, { owner: claim, foreign: true }, {});
  return { id: facts.machineId, claim };
}

/** Only the way to it has changed. */
async function recognise(
  { name, ssh }: HostInputs,
  { result }: State<HostInputs, Claimed>,
): Promise<Claimed> {
  const facts = await inspect(ssh).catch(
    ifUnreachable(
      (reason) => void console.warn(`warning: the new way to ${name} was not checked: ${reason}`),
    ),
  );
  if (facts === undefined || facts.owner === result.claim) return result;
  throw new Error(
    `the system at ${ssh.address} is not the one that joined. If the address is right, give the host another name in hosts: ` +
      "it then joins as a new node, and the old one is retired.",
  );
}

export const hostLifecycle: Lifecycle<HostInputs, Claimed> = {
  subject: ({ name }) => `the host ${name}`,
  apply: (inputs, olds) => (olds ? recognise(inputs, olds) : takeOver(inputs)),
  remove: ({ name, ssh, result }) => letGo([ssh], name, result.claim),
};
