/** A stack's resources, with their secrets decrypted. They stay in memory. */
import { z } from "zod";
import { isMapping, mapValues } from "../../plan/base/values";
import { InputError } from "../input-error";
import { pulumiJson } from "../pulumi-json";
import { stackFlag } from "../state-file";

/** How every command that works from a stack finds its cluster. */
export interface StackOptions {
  stack?: string;
  name?: string;
  json?: boolean;
}

const mapping = z.record(z.string(), z.unknown()).default({});
const resourceSchema = z.object({
  urn: z.string(),
  id: z.string().optional(),
  parent: z.string().optional(),
  provider: z.string().optional(),
  inputs: mapping,
  outputs: mapping,
  /** Of one that has been replaced, and waits to be deleted. */
  delete: z.boolean().optional(),
});
const stateSchema = z.object({
  deployment: z.object({ resources: z.array(resourceSchema).nullish() }).nullish(),
});

export type Resource = z.output<typeof resourceSchema> & { type: string };

/** A secret's plaintext is JSON. */
function reveal(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(reveal);
  if (!isMapping(value)) return value;
  return typeof value.plaintext === "string" ? reveal(JSON.parse(value.plaintext)) : mapValues(value, reveal);
}

export async function exportStack(stack: string | undefined): Promise<Resource[]> {
  const printed = await pulumiJson(["stack", "export", "--show-secrets", ...stackFlag(stack)]);
  const state = "value" in printed ? stateSchema.safeParse(printed.value).data : undefined;
  if (state === undefined) {
    const reason = "reason" in printed ? printed.reason : "this is not an exported stack";
    throw new InputError(`pulumi stack export: ${reason}. Run this in the stack's project.`);
  }
  return (state.deployment?.resources ?? [])
    .filter((resource) => !resource.delete)
    .map((resource) => ({
      ...resource,
      type: resource.urn.split("::")[2]?.split("$").at(-1) ?? "",
      inputs: mapValues(resource.inputs, reveal),
      outputs: mapValues(resource.outputs, reveal),
    }));
}
