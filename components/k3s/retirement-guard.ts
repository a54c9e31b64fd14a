import * as pulumi from "@pulumi/pulumi";
import type { Step } from "../host/step";

/** The part of an Output that tells a value that never came. `apply` would silently not run. */
interface Knowable {
  promise(withUnknowns: true): Promise<unknown>;
}

/**
 * Under `--continue-on-error` or `--target`, Pulumi deletes servers although the step that drains
 * them did not run. A program that fails deletes nothing, so it fails unless that step has echoed
 * the nodes that are wanted now.
 */
export function guardDeletions(retire: Step, wanted: readonly string[]): void {
  if (pulumi.runtime.isDryRun()) return;
  const echo = (retire.stdout as unknown as Knowable).promise(true).catch(() => undefined);
  pulumi.output(echo.then((text) => (typeof text === "string" ? text : ""))).apply((text) => {
    const echoed = text === "" ? [] : (JSON.parse(text) as { wanted: string[] }).wanted;
    if (echoed.join() === [...wanted].sort().join()) return;
    throw new pulumi.RunError(
      "The step that retires nodes did not finish for the current list of nodes, so no server is deleted. " +
        "Mend any error above, and run `pulumi up` without --target.",
    );
  });
}
