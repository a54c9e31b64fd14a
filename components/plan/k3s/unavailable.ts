/** How many workers a rolling update takes at once. */
import type { Problem } from "../base/problems";

export interface Unavailable {
  maxUnavailable?: number;
  maxUnavailablePercent?: number;
}

export function checkUnavailable({ maxUnavailable, maxUnavailablePercent }: Unavailable): Problem[] {
  if (maxUnavailable === undefined || maxUnavailablePercent === undefined) return [];
  return [
    {
      path: ["maintenance", "maxUnavailablePercent"],
      cause: "maintenance.maxUnavailable is set too",
      remedy: "Keep one of the two",
    },
  ];
}

/** Exactly one of the two. A percentage is left to the rolling update, which knows how many nodes the autoscaler has. */
export function unavailableOf({ maxUnavailable = 1, maxUnavailablePercent }: Unavailable): Unavailable {
  return maxUnavailablePercent === undefined ? { maxUnavailable } : { maxUnavailablePercent };
}

/** As roll.jq works it out. */
export function mostUnavailable(
  { maxUnavailable = 1, maxUnavailablePercent: percent }: Unavailable,
  workers: number,
): number {
  return percent === undefined ? maxUnavailable : Math.max(1, Math.floor((workers * percent) / 100));
}
