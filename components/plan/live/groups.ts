/** The autoscaler's node groups, against what the project holds. */
import { CLUSTER_LABEL, GROUP_LABEL } from "../base/labels";
import { quote } from "../base/problems";
import type { AutoscaledPool } from "../nodes/autoscaled";
import { DEFAULT_IMAGE } from "../nodes/pools";
import type { Order } from "./catalogue";
import { Check, finding, type Finding } from "./findings";
import type { Held } from "./names";

export interface LiveGroup extends AutoscaledPool {
  /** Whether an earlier update has made it. */
  exists: boolean;
  /** How many servers it has. */
  size: number;
}

const SHOWN = 5;

/** A group may buy at any time. But what Hetzner no longer sells must not block changes to a running cluster. */
export function orderOf({ pool: { path, spec }, exists, min }: LiveGroup): Order {
  const { serverType, location, image = DEFAULT_IMAGE } = spec;
  const whenNew = min === 0 ? [Check.Stock] : [];
  const onlyWarn = exists ? [Check.Types, Check.Stock, Check.Images, Check.Download] : whenNew;
  return { path, serverType, location, image, serverNames: [], onlyWarn };
}

/** How many servers the groups lack to be at that bound. */
export function shortOf(bound: "min" | "max", groups: readonly LiveGroup[]): number {
  return groups.reduce((sum, group) => sum + Math.max(0, group[bound] - group.size), 0);
}

/** For the autoscaler, the group's label alone makes a member. `servers` are all of the project's. */
export function checkMembers(
  cluster: string,
  groups: readonly LiveGroup[],
  servers: readonly Held[],
): Finding[] {
  return groups.flatMap(({ group, pool, exists }) => {
    const strangers = servers
      .filter(({ labels }) => labels[GROUP_LABEL] === group && labels[CLUSTER_LABEL] !== cluster)
      .map(({ name }) => quote(name));
    if (strangers.length === 0) return [];
    const more = strangers.length > SHOWN ? ` and ${strangers.length - SHOWN} more` : "";
    return finding(exists ? "warning" : "error", {
      path: pool.path,
      cause:
        `servers that are not this cluster's have the label ${GROUP_LABEL}=${group}, so the autoscaler ` +
        `would count them and delete them: ${strangers.slice(0, SHOWN).join(", ")}${more}`,
      remedy: `Run \`hcloud server remove-label NAME ${GROUP_LABEL}\` for each, or rename the pool`,
    });
  });
}
