/** What a preview does to autoscaled pools. Their nodes have no steps in the stack, so one step's settings stand for them. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { PUBLISH } from "../autoscale/steps";
import { isMapping, type Mapping, toList } from "../plan/base/values";
import { differs } from "./preview";
import { type Restart, restartBetween, restartSchema } from "./restarts";
import { type Effects, fileAccess, scriptChange, settingEffects } from "./setup";
import { commandKey, runs, type StepChange } from "./steps";

const groupSchema = PUBLISH.settings.shape.groups.valueType
  .pick({ pool: true, min: true, max: true, script: true, secrets: true, annotations: true })
  .extend({ join: restartSchema, setup: z.custom<Mapping>(isMapping).default({}) });
const schema = PUBLISH.settings.pick({ repair: true }).extend({ groups: z.record(z.string(), groupSchema) });

export type Group = z.output<typeof groupSchema> & { name: string };

export interface PoolChange extends Effects {
  /** At least one of them is there. With two names, the pool's nodes are replaced. */
  before?: Group;
  after?: Group;
  restart?: Restart;
}

export interface Autoscaling {
  pools: PoolChange[];
  /** For each cluster where repair is turned on, how long it lets a node be down. */
  repairSeconds: number[];
  /** The names of the steps whose settings change, and are not shown. */
  unread: string[];
}

type Settings = z.output<typeof schema>;

/** `undefined` for a side that the preview hides. */
function sidesOf({ before, after }: StepChange): (Settings | undefined)[] {
  return [before, after].map((call) => (call ? schema.safeParse(call.settings).data : { groups: {} }));
}

function groupsIn(settings: Settings | undefined): Group[] {
  return Object.entries(settings?.groups ?? {}).map(([name, group]) => ({ ...group, name }));
}

/** The SSH keys that autoscaled nodes have before the update. */
export function keysOfGroups(steps: readonly StepChange[]): unknown[] {
  return steps
    .filter((step) => runs(step, PUBLISH))
    .flatMap((step) => groupsIn(sidesOf(step)[0]))
    .flatMap(({ setup }) => toList(setup.authorizedKeys));
}

function added(after: Group, knownKeys: readonly unknown[]): PoolChange {
  const keys = settingEffects({ authorizedKeys: knownKeys }, { authorizedKeys: after.setup.authorizedKeys });
  return { after, reasons: [], access: [...keys.access, ...scriptChange(undefined, after.script).access] };
}

function compared(before: Group, after: Group): PoolChange {
  const otherInput = before.secrets !== after.secrets;
  const annotated = isDeepStrictEqual(before.annotations, after.annotations) ? [] : ["`annotations`"];
  const effects = [
    { reasons: annotated, access: [] },
    settingEffects(before.setup, after.setup),
    scriptChange(before.script, after.script),
  ];
  const access = [
    ...effects.flatMap((one) => one.access),
    ...fileAccess(before.join.files, after.join.files, otherInput),
  ];
  if (before.name !== after.name) return { before, after, reasons: [], access };
  const forSecrets = { certain: true, reasons: ["a secret setting, or a file's content"] };
  const restart = restartBetween(before.join, after.join) ?? (otherInput ? forSecrets : undefined);
  return { before, after, restart, reasons: effects.flatMap(({ reasons }) => reasons), access };
}

function changesIn(step: StepChange, knownKeys: readonly unknown[]): Autoscaling {
  const [olds, news] = sidesOf(step);
  if (!olds || !news) {
    const unread = step.action !== "delete" && differs(step, commandKey(step)) ? [step.name] : [];
    return { pools: [], repairSeconds: [], unread };
  }
  const [had, has] = [groupsIn(olds), groupsIn(news)];
  const staying = has.map((after) => {
    const before = had.find(({ pool }) => pool === after.pool);
    return before ? compared(before, after) : added(after, knownKeys);
  });
  const removed = had
    .filter((before) => !has.some(({ pool }) => pool === before.pool))
    .map((before) => ({ before, reasons: [], access: [] }));
  const repairSeconds = news.repair && !olds.repair ? [news.repair.afterSeconds] : [];
  return { pools: [...staying, ...removed], repairSeconds, unread: [] };
}

/** `knownKeys` are the SSH keys that some node has already. */
export function autoscalingChanges(steps: readonly StepChange[], knownKeys: readonly unknown[]): Autoscaling {
  const all = steps.filter((step) => runs(step, PUBLISH)).map((step) => changesIn(step, knownKeys));
  return {
    pools: all.flatMap(({ pools }) => pools),
    repairSeconds: all.flatMap(({ repairSeconds }) => repairSeconds),
    unread: all.flatMap(({ unread }) => unread),
  };
}
