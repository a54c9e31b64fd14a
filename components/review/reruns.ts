/** Why each changed step runs. Whatever differs is named, whether or not this release knows what it means. */
import { ENABLE_LOOP, PUBLISH, UPDATE_GROUPS } from "../autoscale/steps";
import {
  ADMIT,
  BOOTSTRAP,
  JOIN,
  KUBECONFIG,
  MANIFESTS,
  RESTORE_LOAD,
  RETIRE,
  ROLLING_UPDATE,
  USERS,
} from "../k3s/steps";
import { ADMIT_PEERS, PRUNE_PEERS, ROTATE_KEYS } from "../mesh/steps";
import { code, counted, groupBy, names } from "./markdown";
import { changedKeys, differs } from "./preview";
import { setsUpHost } from "./setup";
import { commandKey, runs, type StepChange } from "./steps";

/** These act on the cluster, and not on the host that they run on. */
const COORDINATING = [
  ADMIT,
  ADMIT_PEERS,
  BOOTSTRAP,
  ENABLE_LOOP,
  KUBECONFIG,
  MANIFESTS,
  PRUNE_PEERS,
  PUBLISH,
  RESTORE_LOAD,
  RETIRE,
  ROLLING_UPDATE,
  ROTATE_KEYS,
  UPDATE_GROUPS,
  USERS,
];

/** What tells a step how to work, and leaves nothing on its host. */
const PASSING_SETTINGS = ["timeout", "scripts"];

const HIDDEN = "settings that the preview does not show";

/** By name alone: a value may be a secret that nobody marked as one. */
function named(noun: string, keys: readonly string[]): string[] {
  return keys.length > 0 ? [`${noun} ${names(keys)}`] : [];
}

/** `undefined` where the command differs and cannot be read. */
function changedSettings(step: StepChange): string[] | undefined {
  const [olds, news] = [step.before?.settings, step.after?.settings];
  if (olds && news) return changedKeys(olds, news);
  return differs(step, commandKey(step)) ? undefined : [];
}

function changedInput({ before, after }: StepChange): string[] | undefined {
  return before?.input && after?.input && changedKeys(before.input, after.input);
}

function whyAgain(step: StepChange): string[] {
  const [settings, input] = [changedSettings(step), changedInput(step)];
  const rest = [...new Set([...changedKeys(step.olds ?? {}, step.news ?? {}), ...step.differing])].filter(
    (key) => !["create", "update", "stdin"].includes(key),
  );
  const stdin = (): string[] => {
    if (input === undefined) return ["input that the preview does not show"];
    return input.length > 0 ? named("input", input) : ["this package's scripts"];
  };
  return [
    ...(settings === undefined ? [step.definition ? HIDDEN : "its command"] : named("setting", settings)),
    ...(settings?.length === 0 && differs(step, commandKey(step)) ? ["its command"] : []),
    ...(differs(step, "stdin") ? stdin() : []),
    ...named("its", rest),
  ];
}

/** What a changed step does to its own host, besides the set-up. In Markdown. */
export function effectOnHost(step: StepChange): string[] {
  const { definition, action } = step;
  if (definition === undefined || action === "delete" || runs(step, ...COORDINATING)) return [];
  if (action === "create") return [`the new step ${code(definition.script)}`];
  const [settings, ownsSetup] = [changedSettings(step), setsUpHost(step)];
  if (settings === undefined) return ownsSetup ? [] : [HIDDEN];
  const input = changedInput(step);
  // setup.ts and restarts.ts say what a hidden input means to their steps.
  const hiddenInput = !input && differs(step, "stdin") && !ownsSetup && !runs(step, JOIN);
  return [
    ...named(
      "setting",
      settings.filter((key) => key !== "setup" && !PASSING_SETTINGS.includes(key)),
    ),
    ...named(
      "input",
      (input ?? []).filter((key) => !(ownsSetup && key === "script")),
    ),
    ...(hiddenInput ? ["input that the preview does not show"] : []),
  ];
}

export function isUnknown({ definition, action }: StepChange): boolean {
  return definition === undefined && action !== "delete";
}

function describe(step: StepChange): string {
  const { definition, action } = step;
  if (action === "delete") return "removed, which runs nothing";
  if (action === "create") return definition ? "new" : "new, and **unknown** to this release";
  const reasons = whyAgain(step);
  const what = definition ? `of ${code(definition.script)}` : "**unknown** to this release,";
  return `${what} run again (${reasons.join("; ") || "Pulumi gives no reason"})`;
}

/** In Markdown. Each of `steps` is in one line. */
export function stepLines(steps: readonly StepChange[]): string[] {
  return groupBy([...steps.filter(isUnknown), ...steps.filter((step) => !isUnknown(step))], describe).map(
    ([what, alike]) => `${counted(alike.length, "step")} ${what}: ${names(alike.map(({ name }) => name))}`,
  );
}
