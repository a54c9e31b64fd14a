import * as pulumi from "@pulumi/pulumi";
import { formatProblem, type Problem, SpecError } from "../plan/problems";

/** Runs a check of the planner's, so that Pulumi shows a refusal as its message alone, with no stack trace. */
export function refusing<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof SpecError ? new pulumi.RunError(error.message) : error;
  }
}

export function refuseInputs(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new pulumi.RunError(new SpecError(problems).message);
}

export function warn(warnings: readonly Problem[], resource: pulumi.Resource): void {
  for (const warning of warnings) void pulumi.log.warn(formatProblem(warning), resource);
}
