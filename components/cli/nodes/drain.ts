/** The guards and the drain before a person reboots or replaces a node. */
import type { ResultOf, SettingsOf } from "../../host/definition";
import { runStep } from "../../host/ssh";
import { DRAIN_NODE } from "../../k3s/tasks";
import type { KnownCluster } from "../stack/cluster";
import type { Reached } from "../stack/control-plane";
import type { StackOptions } from "../stack/export";

export interface NodeOptions extends StackOptions {
  yes?: boolean;
}

/** For each wait on the API. A person is waiting, and can try again. */
export const PATIENCE_SECONDS = 30;

export type Drain = Pick<SettingsOf<typeof DRAIN_NODE>, "node" | "purpose" | "discardLocalVolumes">;

export function drainNode(
  { name: cluster, inventory }: KnownCluster,
  on: Reached,
  drain: Drain,
  dryRun: boolean,
): Promise<ResultOf<typeof DRAIN_NODE>> {
  const settings = {
    ...drain,
    cluster,
    dryRun,
    timeout: PATIENCE_SECONDS,
    drainSeconds: inventory.timeouts.drainSeconds,
  };
  return runStep(on.target, on.name, DRAIN_NODE, settings, { nodes: {} });
}
