/** What `pulumi preview --json` prints, as one change for each resource. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { StepDefinition } from "../host/definition";
import { readCommand } from "../host/read-command";
import type { Mapping } from "../plan/base/values";
import { DYNAMIC_PREFIX, dynamicType, PLUGIN_PREFIX } from "../robot/kinds";
import { isShallow } from "./depth";
import { groupBy } from "./markdown";

const state = z.object({
  custom: z.boolean().default(false),
  parent: z.string().default(""),
  inputs: z.record(z.string(), z.unknown()).default({}),
  retainOnDelete: z.boolean().default(false),
});
const keys = z.array(z.string()).nullish();
const step = z.object({
  op: z.string(),
  urn: z.string().regex(/^urn:pulumi:.*::.*::.+::/s),
  oldState: state.optional(),
  newState: state.optional(),
  diffReasons: keys,
  replaceReasons: keys,
  detailedDiff: z.record(z.string(), z.unknown()).nullish(),
});
type Step = z.output<typeof step>;

const digest = z
  .object({
    steps: z.array(step).optional(),
    diagnostics: z.array(z.object({ severity: z.string().optional() })).optional(),
  })
  .refine(({ steps, diagnostics }) => (steps ?? diagnostics) !== undefined);

export type Action = "same" | "create" | "update" | "replace" | "delete";

export interface Change {
  action: Action;
  /** As in a TypeScript program, whatever the language, so that it can be compared with `Type`. */
  type: string;
  /** As Pulumi prints it. */
  shownType: string;
  name: string;
  /** The type of the component that holds it. */
  parentType: string;
  /** Its name after its parent's, such as `retire`. */
  suffix: string;
  /** Whether one of this package's components made it. */
  own: boolean;
  /** Whether what is deleted from the state stays in the world. */
  retained: boolean;
  olds?: Mapping;
  news?: Mapping;
  /** The inputs that Pulumi names as different. It knows that of secrets too. */
  differing: string[];
}

export interface Preview {
  stack: string;
  errors: number;
  /** Without components, which are nothing at Hetzner. */
  changes: Change[];
}

/** Reading, refreshing and importing change nothing outside the state. */
function actionOf(ops: readonly string[]): Action {
  if (ops.includes("replace") || ops.includes("create-replacement")) return "replace";
  // On its own, delete-replaced is what an earlier run left to be deleted.
  if (ops.includes("delete") || ops.includes("delete-replaced")) return "delete";
  return (["create", "update"] as const).find((op) => ops.includes(op)) ?? "same";
}

function readUrn(urn: string): { stack: string; types: string[]; name: string } {
  const [stack = "", , types = "", ...name] = urn.slice("urn:pulumi:".length).split("::");
  return { stack, types: types.split("$"), name: name.join("::") };
}

/** The plugin for other languages serves itself what TypeScript programs declare as dynamic resources. */
function asInTypeScript(customType: string): string {
  return customType.replace(new RegExp(`^${PLUGIN_PREFIX}`), DYNAMIC_PREFIX);
}

function toChange(urn: string, steps: readonly Step[]): Change[] {
  const action = actionOf(steps.map(({ op }) => op));
  const old = steps.find(({ oldState }) => oldState)?.oldState;
  const next = action === "delete" ? undefined : steps.findLast(({ newState }) => newState)?.newState;
  const { custom, parent } = next ?? old ?? state.parse({});
  if (!custom) return [];
  const { types, name } = readUrn(urn);
  const shownType = types.at(-1) ?? "";
  const parentType = types.at(-2) ?? "";
  const prefix = `${readUrn(parent).name}-`;
  const paths = steps.flatMap(({ diffReasons, replaceReasons, detailedDiff }) => [
    ...(diffReasons ?? []),
    ...(replaceReasons ?? []),
    ...Object.keys(detailedDiff ?? {}),
  ]);
  return [
    {
      action,
      type: asInTypeScript(shownType),
      shownType,
      name,
      parentType,
      suffix: name.startsWith(prefix) ? name.slice(prefix.length) : "",
      own: parentType.startsWith("hetzner-k3s:"),
      retained: old?.retainOnDelete ?? false,
      olds: old?.inputs,
      // Pulumi prints a resource that stays as it is without its inputs.
      news: action === "same" ? (old ?? next)?.inputs : next?.inputs,
      differing: paths.map((path) => path.split(/[.[]/)[0] ?? ""),
    },
  ];
}

/** `undefined` for JSON that is no preview. */
export function readPreview(json: unknown): Preview | undefined {
  const { data } = digest.safeParse(json);
  if (data === undefined) return undefined;
  const { steps = [], diagnostics = [] } = data;
  const byUrn = groupBy(
    steps.filter(({ op }) => op !== "refresh"),
    ({ urn }) => urn,
  );
  return {
    stack: readUrn(steps[0]?.urn ?? "").stack,
    errors: diagnostics.filter(({ severity }) => severity === "error").length,
    changes: byUrn.sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([urn, own]) => toChange(urn, own)),
  };
}

export const Type = {
  Step: "command:remote:Command",
  Server: "hcloud:index/server:Server",
  PrimaryIp: "hcloud:index/primaryIp:PrimaryIp",
  FloatingIp: "hcloud:index/floatingIp:FloatingIp",
  FloatingIpAssignment: "hcloud:index/floatingIpAssignment:FloatingIpAssignment",
  Volume: "hcloud:index/volume:Volume",
  Firewall: "hcloud:index/firewall:Firewall",
  PlacementGroup: "hcloud:index/placementGroup:PlacementGroup",
  LoadBalancer: "hcloud:index/loadBalancer:LoadBalancer",
  LoadBalancerService: "hcloud:index/loadBalancerService:LoadBalancerService",
  RobotMachine: dynamicType("RobotMachine"),
  RobotFirewall: dynamicType("RobotFirewall"),
  ForeignMachine: dynamicType("ForeignMachine"),
  ForeignFirewall: dynamicType("ForeignFirewall"),
  Release: "kubernetes:helm.sh/v3:Release",
  KubernetesProvider: "pulumi:providers:kubernetes",
  Pool: "hetzner-k3s:index:CloudPool",
  Gateway: "hetzner-k3s:index:Gateway",
  Mesh: "hetzner-k3s:index:WireGuardMesh",
  Links: "hetzner-k3s:index:PrivateLinks",
  ControlPlane: "hetzner-k3s:index:K3sControlPlane",
  Workers: "hetzner-k3s:index:K3sWorkers",
} as const;

const HIDDEN = ["[secret]", "04da6b54-80e4-46f7-96ec-b56ff0331ba9"];

/** A text that the preview shows: not a secret, and not one that only the update will know. */
export const visible = z.string().refine((text) => !HIDDEN.includes(text));

export function textOf(value: unknown): string | undefined {
  return visible.safeParse(value).data;
}

/** Whether the old object ceases to exist. */
export function isLost({ action, retained }: Change): boolean {
  return !retained && (action === "delete" || action === "replace");
}

export function differs({ olds, news, differing }: Change, key: string): boolean {
  return differing.includes(key) || !isDeepStrictEqual(olds?.[key], news?.[key]);
}

export function changedKeys(olds: Mapping, news: Mapping): string[] {
  return Object.keys({ ...olds, ...news }).filter((key) => !isDeepStrictEqual(olds[key], news[key]));
}

/** The settings of `step`, if the preview shows them. `part` picks those that are needed, since releases differ in the rest. */
export function settingsOf<T>(
  inputs: Mapping | undefined,
  step: StepDefinition,
  part: z.ZodType<T>,
): T | undefined {
  const settings = readCommand(step, textOf(inputs?.update ?? inputs?.create) ?? "")?.settings;
  return isShallow(settings) ? part.safeParse(settings).data : undefined;
}
