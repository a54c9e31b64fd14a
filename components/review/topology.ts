/** A cluster's outline before and after a preview, which its retiring step carries. */
import { stepName } from "../host/definition";
import { RETIRE } from "../k3s/steps";
import { drawTopology } from "../plan/report/diagram";
import type { Topology } from "../plan/report/topology";
import { type Change, settingsOf, Type } from "./preview";

const schema = RETIRE.settings.pick({ topology: true });

/** A side that has no cluster, or that the preview hides, is `undefined`. So are both for any other resource. */
export function topologiesOf({ parentType, suffix, olds, news }: Change): (Topology | undefined)[] {
  if (parentType !== Type.Workers || suffix !== stepName(RETIRE)) return [];
  return [olds, news].map((inputs) => settingsOf(inputs, RETIRE, schema)?.topology);
}

export function diagramOf(change: Change): string[] {
  const [before, now] = topologiesOf(change);
  if (now) return [drawTopology(now, before)];
  return before && !change.news
    ? [drawTopology({ ...before, pools: [], morePools: 0, loadBalancers: [] }, before)]
    : [];
}
