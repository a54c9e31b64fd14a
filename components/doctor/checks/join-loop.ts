/** The service on this package's control planes that joins autoscaled servers and repairs nodes. */
import { z } from "zod";
import { parseJson } from "../../host/definition";
import type { Finding } from "../finding";
import { printable } from "../format";
import type { Lease } from "../kubernetes";
import type { Snapshot } from "../snapshot";

/** Its unit, and its Lease in kube-system. */
export const JOIN_LOOP = "hetzner-k3s-join-loop";
/** A ConfigMap there, with a key for each server. */
export const JOIN_FAILURES = "hetzner-k3s-join-failures";

const LONGEST_REASON = 400;
const LAPSE_MS = 60_000;
const LAST_EPOCH_SECOND = 1e11;

/** Fit for a command that somebody will paste. */
const word = z
  .string()
  .regex(/^\w[\w.@-]{0,252}$/)
  .optional()
  .catch(undefined);
const failureSchema = z.object({
  group: word,
  reason: z.string().catch(""),
  at: z.number().min(0).max(LAST_EPOCH_SECOND).optional().catch(undefined),
  gaveUp: z.boolean().catch(false),
  on: word,
  unit: word,
});

function excerpt(reason: string): string {
  const characters = [...printable(reason.replace(/\s+/g, " ")).trim().replace(/\.$/, "")];
  if (characters.length === 0) return "its record gives no reason";
  return characters.slice(0, LONGEST_REASON).join("") + (characters.length > LONGEST_REASON ? "…" : "");
}

function joinFailure([server, value]: [string, string]): Finding {
  const { group, reason, at, gaveUp, on, unit } =
    failureSchema.safeParse(parseJson(value)).data ?? failureSchema.parse({});
  const which = group === undefined ? "this server" : `this server of the group ${group}`;
  const when = at === undefined ? "" : ` at ${new Date(at * 1000).toISOString().slice(0, 19)}Z`;
  const next = gaveUp
    ? "The join loop has given up on this server, and the next may fail in the same way"
    : "The join loop tries again by itself";
  return {
    code: "join-failed",
    node: server,
    cause: `${which} failed to join${when}: ${excerpt(reason)}`,
    remedy: `Read the whole output with "journalctl -u ${unit ?? JOIN_LOOP}" on ${on ?? "the control planes"}, and fix its cause. ${next}`,
  };
}

function checkLease({ metadata, spec = {} }: Lease, now: number): Finding[] {
  const renewed = Date.parse(spec.renewTime ?? metadata.creationTimestamp ?? "");
  if (!(now - renewed - (spec.leaseDurationSeconds ?? 0) * 1000 > LAPSE_MS)) return [];
  const holder = word.parse(spec.holderIdentity);
  return [
    {
      code: "join-loop-down",
      cause:
        `no control plane has renewed its Lease for ${Math.round((now - renewed) / 1000)} seconds${holder ? ` (${holder} was the last)` : ""}, ` +
        "so no autoscaled server is joined and no node is repaired",
      remedy: `Read "journalctl -u ${JOIN_LOOP}" on the control planes, and run "systemctl restart ${JOIN_LOOP}" there`,
    },
  ];
}

export function checkJoinLoop({ joinLease, joinFailures = {}, now }: Snapshot): Finding[] {
  return [...(joinLease ? checkLease(joinLease, now) : []), ...Object.entries(joinFailures).map(joinFailure)];
}
