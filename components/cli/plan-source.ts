/** Where `plan` and `check` take their spec from: a file, or without one a stack's program. */
import type { HandedOver } from "../cluster/handed-over";
import { formatProblem } from "../plan/base/problems";
import { type Plan, planCluster } from "../plan/plan";
import { InputError } from "./input-error";
import type { LocatedSpec } from "./located-spec";
import { planFile } from "./plan-file";
import type { StackOptions } from "./stack/export";

export interface PlanSource {
  spec: LocatedSpec;
  plan: Plan;
  /** Absent for a file. */
  program?: HandedOver;
}

export async function planFrom(file: string | undefined, options: StackOptions): Promise<PlanSource> {
  if (file !== undefined && options.stack !== undefined)
    throw new InputError("Give either a file, or --stack.");
  if (file !== undefined) return planFile(file, options.name);
  const program = await (await import("./stack/program.js")).specOfProgram(options);
  // The program has planned it already, or it would not have handed it over.
  return {
    spec: { value: program.spec, locate: formatProblem },
    plan: planCluster(program.spec, program.defaultName),
    program,
  };
}
