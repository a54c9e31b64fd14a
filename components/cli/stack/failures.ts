import { CloudApiError } from "../../cloud/api";
import { formatLines } from "../../doctor/format";
import { ConnectionLost, StepFailed, Unreachable } from "../../host/ssh";
import { InputError, reading } from "../input-error";

/** Runs a command that works from a stack. A host's or Hetzner's refusal is told like bad input. */
export function onStack(work: () => Promise<void>): Promise<void> {
  return reading("The stack's state, or an answer of a host,", () =>
    work().catch((error: Error) => {
      const told = [CloudApiError, ConnectionLost, StepFailed, Unreachable].some(
        (kind) => error instanceof kind,
      );
      const advice =
        error instanceof Unreachable
          ? ". `status` shows whether it runs, and access.ssh must let this machine in."
          : "";
      throw told ? new InputError(formatLines(`${error.message}${advice}`.split("\n"))) : error;
    }),
  );
}
