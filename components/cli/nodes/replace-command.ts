import { formatJson } from "../../doctor/format";
import { tryLogin } from "../../host/ssh";
import { formatPath } from "../../plan/base/problems";
import { Role } from "../../plan/nodes/pools";
import type { InventoryGroup } from "../../plan/report/inventory";
import { InputError } from "../input-error";
import { known, type KnownCluster, openCluster } from "../stack/cluster";
import { configuredSpec, describeEdit, type Edit, editCommand, valueAt } from "../stack/config";
import { controlPlanesIn, runningControlPlane } from "../stack/control-plane";
import { onStack } from "../stack/failures";
import { findNode, type StackNode } from "../stack/nodes";
import { formatPulumi, runPulumi } from "../stack/pulumi";
import { stackFlag } from "../state-file";
import { askFirst } from "../terminal";
import { drainNode, type NodeOptions } from "./drain";
import { replacementEdits } from "./replacement";
import { requireCloud, serverNamed, serverUrn } from "./server";

export interface ReplaceOptions extends NodeOptions {
  discardLocalVolumes?: boolean;
}

interface Outcome {
  way: "edit" | "replace" | "delete";
  /** False if the rest is left to the user. */
  done: boolean;
  /** For each update. */
  edits?: Edit[][];
  /** Those of Pulumi's that are left to run. */
  left?: string[];
}

type InSpec = StackNode & { group: InventoryGroup };

const pulumi = ({ stack }: KnownCluster, { yes }: NodeOptions, ...args: string[]): string[] => [
  ...[...args, ...stackFlag(stack)],
  ...(yes ? ["--yes"] : []),
];

/** Stops at the first that fails, or that the user declines. */
async function runInTurn(
  what: string,
  commands: readonly string[][],
  { yes }: NodeOptions,
): Promise<Pick<Outcome, "done" | "left">> {
  const lines = commands.map(formatPulumi);
  const notice = "This runs the following, which also applies any other change that the stack has:";
  await askFirst([what, notice, ...lines.map((line) => `  ${line}`)].join("\n"), yes);
  for (const [at, command] of commands.entries())
    if (!(await runPulumi(command))) return { done: false, left: lines.slice(at) };
  return { done: true };
}

async function byEdits(
  cluster: KnownCluster,
  what: string,
  key: string | undefined,
  edits: Edit[][],
  options: NodeOptions,
): Promise<Outcome> {
  if (key === undefined) return { way: "edit", done: false, edits };
  const commands = edits.flatMap((one) => [
    editCommand(key, one, cluster.stack),
    pulumi(cluster, options, "up"),
  ]);
  return { way: "edit", edits, ...(await runInTurn(what, commands, options)) };
}

async function replaceLive(cluster: KnownCluster, node: InSpec, options: ReplaceOptions): Promise<Outcome> {
  const { inventory } = cluster;
  const configured = await configuredSpec(cluster);
  const current = configured?.plan.pools.find(({ id }) => node.name.startsWith(`${cluster.name}-${id}-`));
  const { maintenance, coordinator } = (current && configured?.plan.spec) ?? {
    ...inventory,
    coordinator: inventory.namedCoordinator,
  };
  const skip = current?.spec.skip ?? node.group.skip ?? [];
  const edits = replacementEdits(
    inventory,
    node,
    { skip, coordinator, ...maintenance },
    options.discardLocalVolumes ?? false,
  );
  // Pulumi cannot add to a list that is written as its only item.
  const editable = edits
    .flat()
    .every(
      ({ path, value }) =>
        typeof value !== "object" || typeof (valueAt(configured?.value, path) ?? []) === "object",
    );
  const what = `A new server will join, and then ${node.name} will be drained and deleted.`;
  return byEdits(cluster, what, current && editable ? configured?.key : undefined, edits, options);
}

async function replaceDead(
  cluster: KnownCluster,
  { name, group }: InSpec,
  options: NodeOptions,
): Promise<Outcome> {
  const urn = serverUrn(cluster, name);
  if (urn === undefined) throw new InputError(`The stack has not created ${name} yet. Run \`pulumi up\`.`);
  if (group.role === Role.ControlPlane && controlPlanesIn(cluster).length < 3)
    throw new InputError(
      `With fewer than three control planes, etcd cannot do without ${name}. Run \`reboot ${name}\`, or \`snapshots restore\`.`,
    );
  const exists = (await serverNamed(requireCloud(cluster), cluster, name)) !== undefined;
  // A whole refresh would fail if the stack reaches the API on that server.
  const commands = exists
    ? [pulumi(cluster, options, "up", "--replace", urn)]
    : [pulumi(cluster, options, "refresh", "--target", urn), pulumi(cluster, options, "up")];
  const fate = exists
    ? "is down. Its server will be deleted with all that is on its disk"
    : "has no server any more";
  return {
    way: "replace",
    ...(await runInTurn(`${name} ${fate}, and a new one will join under its name.`, commands, options)),
  };
}

async function replaceGateway(
  cluster: KnownCluster,
  generation: number,
  options: NodeOptions,
): Promise<Outcome> {
  const configured = await configuredSpec(cluster);
  const what =
    "The gateway will be deleted first. Until its successor is set up, private nodes are cut off, and then every peer needs a new file.";
  const edits = [[{ path: ["gateway", "generation"], value: generation + 1 }]];
  return byEdits(cluster, what, configured?.plan.gateway && configured.key, edits, options);
}

function refuseUnowned({ name, group }: InSpec): void {
  if (group.kind === "cloud") return;
  const reinstall =
    group.kind === "robot" ? " To wipe and install it again, raise its install.generation." : "";
  throw new InputError(
    `${name} is not a Cloud server, so no replacement can be ordered. Add its successor to the spec, take ${formatPath(group.path)} out, and run \`pulumi up\`.${reinstall}`,
  );
}

async function replaceNode(cluster: KnownCluster, node: InSpec, options: ReplaceOptions): Promise<Outcome> {
  refuseUnowned(node);
  const { name, group, target, server } = node;
  const allowed = cluster.inventory.maintenance.discardLocalVolumes.some(
    (one) => one === name || one === group.name,
  );
  const drain = {
    node: name,
    purpose: "replace" as const,
    discardLocalVolumes: allowed || options.discardLocalVolumes === true,
  };
  const on = await runningControlPlane(cluster, name);
  const { alive } = await drainNode(cluster, on, drain, true);
  if (server) {
    await askFirst(
      `${name} will be drained, and its server deleted. The autoscaler creates another if its pods or its pool's min need one.`,
      options.yes,
    );
    await drainNode(cluster, on, drain, false);
    await requireCloud(cluster).change("DELETE", `/servers/${server.id}`);
    return { way: "delete", done: true };
  }
  // Only both together show that nothing runs there.
  const dead = !alive && (target === undefined || (await tryLogin(target)) !== "in");
  return (dead ? replaceDead : replaceLive)(cluster, node, options);
}

function describe(name: string, { done, edits = [], left }: Outcome): string {
  if (done) return `${name} has been replaced.`;
  if (left)
    return [
      `${name} has not been replaced yet. What is left to run:`,
      ...left.map((line) => `  ${line}`),
    ].join("\n");
  const updates = edits.flatMap((update, at) => [
    at === 0
      ? `To replace ${name}, set this in the cluster's spec, and run \`pulumi up\`:`
      : "Then set this, and run it again:",
    ...update.map((edit) => `  ${describeEdit(edit)}`),
  ]);
  return updates.join("\n");
}

export function replaceCommand(given: string, options: ReplaceOptions): Promise<void> {
  return onStack(async () => {
    const cluster = known(await openCluster(options));
    const { name, group, ...node } = await findNode(cluster, given);
    const { gateway } = cluster.inventory;
    if (group === undefined && name !== gateway?.name)
      throw new InputError(`${name} has left the spec already. Run \`pulumi up\` to retire it.`);
    const outcome = await (group
      ? replaceNode(cluster, { ...node, name, group }, options)
      : replaceGateway(cluster, gateway?.generation ?? 0, options));
    console.log(options.json ? formatJson({ node: name, ...outcome }) : describe(name, outcome));
    process.exitCode = outcome.done ? 0 : 1;
  });
}
