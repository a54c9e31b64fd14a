/** What a preview changes in a host's set-up, and who gains root by it. It follows setup.sh. */
import { createHash } from "node:crypto";
import { z } from "zod";
import { JOIN } from "../k3s/steps";
import { isMapping, type Mapping, toList } from "../plan/base/values";
import { code, groupBy, names, some } from "./markdown";
import { changedKeys, differs } from "./preview";
import { type Call, commandKey, runs, type StepChange } from "./steps";

export interface SetupChange {
  node: string;
  /** In Markdown, as is `access`. */
  reasons: string[];
  /** Each is a way to root that the node did not have, as a sentence that the node's name can end. */
  access: string[];
}
export type Effects = Omit<SetupChange, "node">;

const NONE: Effects = { reasons: [], access: [] };

/** Where a file lets somebody log in, or is run by the system. */
const ROOT_PATHS =
  /\/\.ssh\/|^\/root\/|^\/etc\/(ssh\/|sudoers|pam\.d\/|passwd|shadow|cron|systemd\/|profile)/;

export function setsUpHost({ definition }: StepChange): boolean {
  return definition?.settings instanceof z.ZodObject && "setup" in definition.settings.shape;
}

/** As `ssh-keygen -l` prints it. */
function fingerprint(key: string): string {
  const blob = Buffer.from(key.split(" ")[1] ?? key, "base64");
  return `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
}

function mappingOf(value: unknown): Mapping {
  return isMapping(value) ? value : {};
}

function setupIn(calls: readonly (Call | undefined)[]): Mapping {
  return mappingOf(calls.map((call) => call?.settings?.setup).find(isMapping));
}

function without(items: unknown, others: unknown): string[] {
  const known = new Set(toList(others));
  return toList(items)
    .filter((item) => !known.has(item))
    .map((item) => (typeof item === "string" ? item : JSON.stringify(item)));
}

function listChange(noun: string, added: string[], removed: string[]): string[] {
  const parts = [
    ...added.map((one) => `${code(one)} added`),
    ...removed.map((one) => `${code(one)} removed`),
  ];
  return parts.length > 0 ? [`${noun} ${some(parts)}`] : [];
}

export function settingEffects(olds: Mapping, news: Mapping): Effects {
  const both = (key: string): [string[], string[]] => [
    without(news[key], olds[key]),
    without(olds[key], news[key]),
  ];
  const [added = [], removed = []] = both("authorizedKeys").map((keys) => keys.map(fingerprint));
  const sysctls = changedKeys(mappingOf(olds.sysctls), mappingOf(news.sysctls));
  const others = changedKeys(olds, news).filter(
    (key) => !["authorizedKeys", "packages", "sysctls"].includes(key),
  );
  return {
    reasons: [
      ...listChange("SSH key", added, removed),
      ...listChange("package", ...both("packages")),
      ...(sysctls.length > 0 ? [`sysctl ${names(sysctls)}`] : []),
      ...(others.length > 0 ? [`setting ${names(others)}`] : []),
    ],
    access: added.map((key) => `the SSH key ${code(key)} is let in on`),
  };
}

const SCRIPT_REMOVED: Effects = { reasons: ["`setupScript` removed"], access: [] };

function scriptRuns(replacesOne: boolean): Effects {
  const what = replacesOne ? "changed" : "new";
  return { reasons: [`a ${what} \`setupScript\``], access: [`a ${what} \`setupScript\` runs as root on`] };
}

/** From the script's digests. */
export function scriptChange(old: string | undefined, next: string | undefined): Effects {
  if (old === next) return NONE;
  return next === undefined ? SCRIPT_REMOVED : scriptRuns(old !== undefined);
}

/** The script is secret, and nothing else in the input is. So an input that is hidden holds one. */
function scriptEffects(step: StepChange): Effects {
  const { before, after, carriesRuntime } = step;
  if (!after || !differs(step, "stdin")) return NONE;
  const held = before !== undefined && (before.input === undefined || before.input.script !== undefined);
  if (after.input && after.input.script === undefined) return held ? SCRIPT_REMOVED : NONE;
  if (after.input && after.input.script === before?.input?.script) return NONE;
  if (held && carriesRuntime && !after.input) {
    return {
      reasons: ["`setupScript`, or this package's scripts"],
      access: ["`setupScript` may have changed, which this package's scripts hide, and runs as root on"],
    };
  }
  return scriptRuns(held);
}

/** `olds` and `news` are by path. `otherInput`: whether the input that holds their content differs. */
export function fileAccess(olds: Mapping, news: Mapping, otherInput: boolean): string[] {
  return Object.keys(news)
    .filter((path) => ROOT_PATHS.test(path))
    .flatMap((path) => {
      if (olds[path] === undefined) return [`the file ${code(path)} is written on`];
      return otherInput ? [`the file ${code(path)} may have changed on`] : [];
    });
}

function fileEffects(join: StepChange): Effects {
  const [olds = {}, news = {}] = [join.before, join.after].map((call) => mappingOf(call?.settings?.files));
  return { reasons: [], access: fileAccess(olds, news, differs(join, "stdin")) };
}

/** Across all of a node's steps, since releases differ in which of them sets up the host. */
function hostEffects(steps: readonly StepChange[]): Effects[] {
  const carriers = steps.filter(setsUpHost);
  const changed = carriers.filter(({ action }) => action !== "same");
  const hidden = changed.some(
    (step) => step.after && !step.after.settings && differs(step, commandKey(step)),
  );
  const [olds, news] = [steps.map(({ before }) => before), steps.map(({ after }) => after)].map(setupIn);
  const unread: Effects = {
    reasons: ["the preview does not show its settings"],
    access: ["perhaps, since the preview does not show the SSH keys of"],
  };
  // A step that leaves the stack undoes nothing.
  const runsSetup = steps.some(
    ({ action, after }) => action !== "same" && after?.settings?.setup !== undefined,
  );
  return [
    hidden ? unread : runsSetup ? settingEffects(olds ?? {}, news ?? {}) : NONE,
    ...changed.map(scriptEffects),
    ...steps.filter((step) => runs(step, JOIN) && step.action !== "same").map(fileEffects),
  ];
}

/** Of a node that gets a new system, only the keys that no host has yet: the rest of its set-up is its pool's. */
function newcomerEffects(steps: readonly StepChange[], knownKeys: readonly unknown[]): Effects[] {
  const { authorizedKeys } = setupIn(steps.map(({ after }) => after));
  return [{ ...settingEffects({ authorizedKeys: knownKeys }, { authorizedKeys }), reasons: [] }];
}

/** The SSH keys that the stack's own nodes have before the update. */
export function keysOfHosts(steps: readonly StepChange[]): unknown[] {
  return [...new Set(steps.flatMap(({ before }) => toList(setupIn([before]).authorizedKeys)))];
}

/** `steps` includes those that stay the same. `moving` names the nodes that come, go or are rebuilt. */
export function setupChanges(
  steps: readonly StepChange[],
  moving: ReadonlySet<string>,
  knownKeys: readonly unknown[],
): SetupChange[] {
  return groupBy(steps, ({ node, name }) => node ?? name).map(([node, own]) => {
    const effects = moving.has(node) ? newcomerEffects(own, knownKeys) : hostEffects(own);
    return {
      node,
      reasons: effects.flatMap(({ reasons }) => reasons),
      access: effects.flatMap(({ access }) => access),
    };
  });
}
