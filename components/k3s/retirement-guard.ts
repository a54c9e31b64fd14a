import * as pulumi from "@pulumi/pulumi";
import { orAbsent } from "../pulumi/ordering";
import type { ResultOf } from "../host/definition";
import type { Step } from "../host/step";
import { Refusal } from "../pulumi/refusal";
import type { RETIRE } from "./steps";

/** Whether retire.sh ran for exactly the nodes and the node groups that are wanted now. */
export function echoes(
  result: ResultOf<typeof RETIRE> | undefined,
  wanted: readonly string[],
  groups: readonly string[] = [],
): boolean {
  return (
    result?.wanted.join() === [...wanted].sort().join() && (result.groups ?? []).join() === groups.join()
  );
}

/**
 * Under `--continue-on-error` or `--target`, Pulumi deletes servers although the step that drains
 * them did not run. A program that fails deletes nothing, so it fails unless that step has run.
 * A plugin for other languages fails only through its outputs, so one of them must wait for the result.
 */
export function guardDeletions(
  retire: Step<typeof RETIRE>,
  wanted: string[],
  groups?: readonly string[],
): pulumi.Output<string[]> {
  if (pulumi.runtime.isDryRun()) return pulumi.output(wanted);
  return orAbsent(retire.stdout).apply((stdout) => {
    if (echoes(stdout ? retire.read(stdout) : undefined, wanted, groups)) return wanted;
    throw new Refusal(
      "The step that retires nodes did not finish for the current list of nodes, so no server is deleted. " +
        "Fix any error above, and run `pulumi up` without --target.",
    );
  });
}
