/** What repair has done about a node that is down. */
import type { Node } from "../cluster";
import type { Fault } from "../finding";

const REPAIR_ANNOTATION = "hetzner-k3s/repair";

/** `faults` are those of its readiness. */
export function withRepair({ name, down, annotations }: Node, faults: readonly Fault[]): Fault[] {
  const state = down ? annotations[REPAIR_ANNOTATION] : undefined;
  if (state === "restarted") {
    const note = ". Repair has powered its server on or reset it, and is waiting for it";
    return faults.map((fault) => ({ ...fault, cause: fault.cause + note }));
  }
  if (state !== "gave-up") return [...faults];
  return [
    ...faults.filter(({ code }) => code !== "node-not-ready"),
    {
      code: "repair-gave-up",
      cause:
        "it is still not Ready, and repair has given up. Repair powers a worker's server on or resets it once, " +
        "and never deletes a node that is not autoscaled or has a local volume",
      remedy: `Read what was tried in "kubectl events --all-namespaces --for node/${name}". Then fix the host, or replace the node`,
    },
  ];
}
