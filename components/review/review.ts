/** What a preview means for the people who run the cluster. */
import { JOIN } from "../k3s/steps";
import type { Purchase } from "../plan/live/cost";
import { spreadGroupName } from "../plan/live/names";
import { newGrants, newPeers } from "./access";
import type { Danger } from "./danger";
import { findDangers } from "./dangers";
import { poolLines } from "./group-lines";
import { autoscalingChanges, keysOfGroups } from "./groups";
import { groupBy, code, names } from "./markdown";
import { nodeChanges, type NodeLine, nodeLines, reconfiguredLines } from "./nodes";
import { type Change, isLost, type Preview, textOf, Type } from "./preview";
import { purchasesOf } from "./purchases";
import { effectOnHost, isUnknown, stepLines } from "./reruns";
import { keysOfHosts, setupChanges } from "./setup";
import { isStep, readSteps, runs } from "./steps";
import { diagramOf } from "./topology";

export interface Review {
  stack: string;
  dangers: Danger[];
  nodes: NodeLine[];
  /** In Markdown: every step of the package that changes. */
  steps: string[];
  /** How many of them run a script that this release does not know. */
  unknownSteps: number;
  /** In Markdown: the changes that are neither steps nor the coming and going of nodes. */
  others: string[];
  /** How many resources change, of any kind. */
  changed: number;
  destructive: boolean;
  purchases: Purchase[];
  /** In Mermaid, one for each cluster. */
  diagrams: string[];
}

/** What holds no data and serves nobody, so that its loss is none. */
function isBookkeeping({ type, own, olds }: Change): boolean {
  // A node group's servers go with its placement group, also where the preview hides the settings that say so.
  if (type === Type.PlacementGroup && textOf(olds?.name)?.endsWith(spreadGroupName(""))) return false;
  const ownKinds = /^command:|:(PlacementGroup|SshKey|RandomId|Secret|RobotVSwitchPort|VolumeAttachment)$/;
  return type.startsWith("pulumi:providers:") || (own && ownKinds.test(type));
}

function isLoss(change: Change): boolean {
  return isLost(change) && !isBookkeeping(change);
}

const DONE = { create: "created", update: "updated", replace: "replaced", delete: "deleted", same: "" };

const OF_NODES = [
  Type.Server,
  Type.RobotMachine,
  Type.RobotFirewall,
  Type.ForeignMachine,
  Type.ForeignFirewall,
];

function otherLines(changes: readonly Change[], nodeNames: ReadonlySet<string>): string[] {
  const listed = changes.filter(({ type, olds, news, action }) => {
    const inputs = news ?? olds;
    const ofNode = OF_NODES.some((kind) => kind === type);
    return !(ofNode && action !== "update" && nodeNames.has(textOf(inputs?.name ?? inputs?.node) ?? ""));
  });
  const what = (change: Change): string => {
    const done =
      change.retained && change.action === "delete" ? "left out of the stack, and kept" : DONE[change.action];
    return `${code(change.shownType)} ${isLoss(change) ? `**${done}**` : done}`;
  };
  const rank = (change: Change): number => Number(isBookkeeping(change)) - Number(isLoss(change));
  return groupBy(
    listed.toSorted((a, b) => rank(a) - rank(b)),
    what,
  ).map(([heading, alike]) => `${heading}: ${names(alike.map(({ name }) => name))}`);
}

export function review({ stack, changes: all }: Preview): Review {
  const changes = all.filter(({ action }) => action !== "same");
  const nodes = nodeChanges(all);
  const nodeNames = new Set(nodes.map(({ name }) => name));
  const moving = new Set(nodes.filter(({ restart }) => !restart).map(({ name }) => name));
  const allSteps = readSteps(all);
  const steps = allSteps.filter(({ action }) => action !== "same");
  const knownKeys = [...keysOfHosts(allSteps), ...keysOfGroups(allSteps)];
  const setups = setupChanges(allSteps, moving, knownKeys);
  const autoscaling = autoscalingChanges(steps, knownKeys);
  const effects = steps.flatMap((step) => {
    const { node } = step;
    const told = node === undefined || (runs(step, JOIN) ? nodeNames : moving).has(node);
    return told ? [] : [{ node, reasons: effectOnHost(step) }];
  });
  const dangers = findDangers(changes, nodes, setups, autoscaling, [
    ...newPeers(allSteps),
    ...newGrants(steps),
  ]);
  return {
    stack,
    dangers,
    nodes: [
      ...nodeLines(nodes),
      ...reconfiguredLines([...setups, ...effects]),
      ...autoscaling.pools.flatMap(poolLines),
    ],
    steps: stepLines(steps),
    unknownSteps: steps.filter(isUnknown).length,
    others: otherLines(
      changes.filter((change) => !isStep(change)),
      moving,
    ),
    changed: changes.length,
    destructive:
      dangers.some(({ destructive }) => destructive) ||
      changes.some(isLoss) ||
      nodes.some(({ fate }) => fate === "retired"),
    purchases: changes.flatMap(purchasesOf),
    diagrams: all.flatMap(diagramOf),
  };
}
