/** The cluster at each stage of a run. */
import type { ClusterArgs } from "../../components/index";
import { CLUSTER_LABEL } from "../../components/plan/base/labels";
import type { Options } from "./options";

/** In order. Each stage keeps the changes of those before it. */
export const STAGES = [
  "built",
  "worker added",
  "worker retired",
  "control plane replaced",
  "upgraded",
  "autoscaled",
] as const;
export type Stage = (typeof STAGES)[number];

/** Three control planes and a worker, and one more of either for a while. A new account may have as many. */
export const MOST_SERVERS = 5;

export function specAt(stage: Stage, name: string, options: Options): ClusterArgs {
  const reached = (other: Stage): boolean => STAGES.indexOf(stage) >= STAGES.indexOf(other);
  const pool = { serverType: options["server-type"], location: options.location };
  const repository = options["chart-repository"];
  // The label lets the run find its volume again without the cluster.
  const csi = {
    enabled: true,
    repository,
    values: { controller: { volumeExtraLabels: { [CLUSTER_LABEL]: name } } },
  };
  return {
    name,
    network: { mode: options.mode },
    controlPlanes: { main: { ...pool, count: 3, skip: reached("control plane replaced") ? [2] : [] } },
    workers: {
      apps: { ...pool, count: stage === "worker added" ? 2 : 1, skip: reached("worker retired") ? [1] : [] },
      ...(reached("autoscaled") && {
        burst: { ...pool, autoscale: { max: 1 }, taints: ["burst:NoSchedule"] },
      }),
    },
    k3s: {
      version: reached("upgraded") ? options.to : options.from,
      mirror: options["k3s-mirror"],
      localStorage: false,
    },
    ccm: { repository },
    autoscaler: {
      repository,
      unneededSeconds: 30,
      delayAfterAddSeconds: 0,
      values: { extraArgs: { "unremovable-node-recheck-timeout": "10s" } },
    },
    ...(!options.skip.includes("volume") && { csi }),
    access: {
      // On a mesh, a load balancer that the CCM makes comes from a public address that the plan cannot know.
      ...(options.mode === "mesh" && { nodePorts: ["0.0.0.0/0"] }),
      ...(options.allow !== undefined && { ssh: [options.allow], api: [options.allow] }),
    },
  };
}
