/** How the stack's steps have reached each host. */
import { z } from "zod";
import { FIRST_CONTACT } from "../../cloud/steps";
import { parseJson, type StepDefinition } from "../../host/definition";
import { readCommand } from "../../host/read-command";
import type { Target } from "../../host/ssh";
import { LINK } from "../../link/steps";
import { TUNNEL_UP } from "../../mesh/steps";
import type { Resource } from "./export";

const hop = z.object({
  host: z.string(),
  port: z.number(),
  user: z.string(),
  privateKey: z.string(),
  hostKey: z.string(),
});
const connection = hop.extend({ proxy: hop.optional() });
const toTarget = ({ host, port, user, privateKey, hostKey }: z.output<typeof hop>): Target => ({
  ...{ address: host, port, user, privateKey, hostKey },
});

export interface StepRun {
  node: string;
  target: Target;
  /** Unchecked. */
  result: unknown;
}

export function runsOf(resources: readonly Resource[], step: StepDefinition): StepRun[] {
  return resources.flatMap(({ type, inputs, outputs }) => {
    const { create } = inputs;
    if (type !== "command:remote:Command" || typeof create !== "string" || !create.includes(step.script))
      return [];
    const [node, given] = [readCommand(step, create)?.node, connection.safeParse(inputs.connection).data];
    if (node === undefined || given === undefined) return [];
    const target = { ...toTarget(given), bastion: given.proxy && toTarget(given.proxy) };
    return [{ node, target, result: parseJson(String(outputs.stdout)) }];
  });
}

/** By name. The key and the bastion may have changed since. */
export function storedConnections(resources: readonly Resource[]): Map<string, Target> {
  const stored = new Map<string, Target>();
  for (const { node, target } of [TUNNEL_UP, LINK].flatMap((step) => runsOf(resources, step)))
    stored.set(node, target);
  for (const { type, inputs } of resources)
    if (type.endsWith(":RobotFirewall")) stored.set(String(inputs.node), inputs.ssh as Target);
  for (const { node, target, result } of runsOf(resources, FIRST_CONTACT)) {
    const hostKey = FIRST_CONTACT.result.safeParse(result).data?.hostKey;
    // An update may have failed between a new server's first contact and its next step.
    if (hostKey && stored.get(node)?.hostKey !== hostKey) stored.set(node, { ...target, hostKey });
  }
  return stored;
}
