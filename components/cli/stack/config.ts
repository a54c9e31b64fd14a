/** Edits of a spec: made in the stack's configuration where it is there, and otherwise described. */
import { z } from "zod";
import { formatPath, type Path, SpecError } from "../../plan/base/problems";
import { isMapping } from "../../plan/base/values";
import { type Plan, planCluster } from "../../plan/plan";
import { pulumiJson } from "../pulumi-json";
import { stackFlag } from "../state-file";
import type { KnownCluster } from "./cluster";

export interface Edit {
  path: Path;
  value: string | number | boolean | readonly (string | number)[];
}

/** A spec in the configuration, under `key`. */
export interface Configured {
  key: string;
  value: unknown;
  plan: Plan;
}

const configSchema = z.record(z.string(), z.object({ objectValue: z.unknown().optional() }));

/** Absent if no key `cluster` holds all of this cluster's spec, as a map. */
export async function configuredSpec({ name, stack }: KnownCluster): Promise<Configured | undefined> {
  const printed = await pulumiJson(["config", "--json", "--show-secrets", ...stackFlag(stack)]);
  const config = ("value" in printed && configSchema.safeParse(printed.value).data) || {};
  for (const [key, { objectValue: value }] of Object.entries(config)) {
    if (!key.endsWith(":cluster") || !isMapping(value)) continue;
    try {
      const plan = planCluster(value, name);
      if (plan.cluster.name === name) return { key, value, plan };
    } catch (error) {
      if (!(error instanceof SpecError)) throw error;
    }
  }
  return undefined;
}

export function valueAt(spec: unknown, path: Path): unknown {
  return path.reduce((value, key) => (isMapping(value) ? value[key] : undefined), spec);
}

export function describeEdit({ path, value }: Edit): string {
  return `${formatPath(path)}: ${JSON.stringify(value)}`;
}

/** Pulumi's arguments. It sets a list item by item, so none may get shorter. */
export function editCommand(key: string, edits: readonly Edit[], stack: string | undefined): string[] {
  const pairs = edits.flatMap(({ path, value }) => {
    const name =
      key + path.map((part) => (/^[a-z][\w-]*$/i.test(`${part}`) ? `.${part}` : `["${part}"]`)).join("");
    return typeof value === "object"
      ? value.map((item, at) => `${name}[${at}]=${item}`)
      : [`${name}=${value}`];
  });
  return [
    "config",
    "set-all",
    "--path",
    ...pairs.flatMap((pair) => ["--plaintext", pair]),
    ...stackFlag(stack),
  ];
}
