/** Which of the autoscaler's node groups exist already. One may have no server, and always has a placement group. */
import { CloudApiError } from "../cloud/api";
import { CLUSTER_LABEL, GROUP_LABEL } from "../plan/base/labels";
import type { LiveServer } from "../plan/live/catalogue";
import type { LiveGroup } from "../plan/live/groups";
import { spreadGroupName } from "../plan/live/names";
import type { Plan } from "../plan/plan";
import type { Project } from "./project";

/** The names of the cluster's own, or `undefined` if Hetzner did not give them. */
async function placementGroups({ cluster }: Plan, project?: Project): Promise<string[] | undefined> {
  try {
    return (await project?.("placement_groups"))
      ?.filter(({ labels }) => labels[CLUSTER_LABEL] === cluster.name)
      .map(({ name }) => name);
  } catch (error) {
    if (error instanceof CloudApiError) return undefined;
    throw error;
  }
}

/** `servers` are the cluster's. Without an answer, a running cluster has the benefit of the doubt. */
export async function liveGroups(
  plan: Plan,
  servers: readonly LiveServer[],
  project?: Project,
): Promise<LiveGroup[]> {
  if (plan.autoscaled.length === 0) return [];
  const held = await placementGroups(plan, project);
  return plan.autoscaled.map((pool) => {
    const size = servers.filter(({ labels }) => labels[GROUP_LABEL] === pool.group).length;
    const exists = size > 0 || (held?.includes(spreadGroupName(pool.group)) ?? servers.length > 0);
    return { ...pool, size, exists };
  });
}

/** Also one that is leaving the spec. */
export async function hasAnyGroup(plan: Plan, project?: Project): Promise<boolean> {
  const held = (await placementGroups(plan, project)) ?? [];
  return held.some((name) => name.endsWith(spreadGroupName("")));
}
