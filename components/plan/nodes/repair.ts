/** How the join loop learns that `pulumi up` is at work. */
import { isDeferred, isMapping, mapValues, sha256 } from "../base/values";
import type { Plan } from "../plan";
import { reportPlan } from "../report/report";

export interface PlannedUpdate {
  /** With repair: it changes with the plan, so that the steps which pause and resume repair run in each such update. */
  digest?: string;
  /** How long a pause lasts. It is longer than any step takes for one node, and ends by itself after an update that failed. */
  seconds: number;
}

function withoutOutputs(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutOutputs);
  if (isMapping(value)) return mapValues(value, withoutOutputs);
  return isDeferred(value) ? null : value;
}

/** `undefined` for a cluster that needs no join loop. */
export function planUpdate(plan: Plan): PlannedUpdate | undefined {
  const { repair, timeouts, autoscaler, k3s } = plan.spec;
  const { joinSeconds, bootSeconds, drainSeconds } = timeouts;
  const seconds = 2 * joinSeconds + Math.max(bootSeconds, autoscaler.provisionSeconds) + drainSeconds;
  if (!repair?.enabled) return plan.autoscaled.length > 0 ? { seconds } : undefined;
  const setups = plan.pools.map(({ spec }) => [
    spec.packages,
    spec.sysctls,
    ...(spec.swap ? [spec.swap] : []),
  ]);
  const whole = [reportPlan(plan), plan.firewalls, setups, k3s.version];
  return { digest: sha256(JSON.stringify(withoutOutputs(whole))).slice(0, 8), seconds };
}
