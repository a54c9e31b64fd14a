/** Asks Hetzner, the bucket and every node, all at once. What has not answered by the deadline counts as silent. */
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { CloudServer } from "../../cloud/api";
import type { ResultOf } from "../../host/definition";
import { runStep } from "../../host/ssh";
import { REPORT } from "../../k3s/tasks";
import { type Cost, costOf, pricingSchema } from "../../plan/live/cost";
import { Bucket } from "../snapshots/bucket";
import { cloudOf, type KnownCluster } from "../stack/cluster";
import { listServers, nodesOf, type StackNode } from "../stack/nodes";

export type Answer<T> = { value: T; failure?: undefined } | { value?: undefined; failure: string };
export type Report = ResultOf<typeof REPORT>;

export interface Observed {
  /** Absent without a token. */
  servers?: Answer<CloudServer[]>;
  cost?: Answer<Cost>;
  /** The time of the newest snapshot there. Absent without `backups`. */
  bucket?: Answer<number | null>;
  /** No `report` is one whose turn did not come in time. */
  nodes: (StackNode & { report?: Answer<Report> })[];
}

const AT_ONCE = 32;
/** From the start of the process; and what the nodes get, however long Pulumi has taken. */
const DEADLINE = { seconds: 13.5, atMost: 9, atLeast: 6 };
/** A node whose turn came later than this before the deadline is not taken for silent. */
const FAIR_SECONDS = 3;

export async function observe(cluster: KnownCluster): Promise<Observed> {
  const seconds = Math.max(DEADLINE.atLeast, Math.min(DEADLINE.atMost, DEADLINE.seconds - process.uptime()));
  const end = process.uptime() + seconds;
  const late = sleep(seconds * 1000, { failure: "no answer in time" });
  const answer = <T>(asked: Promise<T>): Promise<Answer<T>> =>
    Promise.race([
      asked.then(
        (value) => ({ value }),
        (error: Error) => ({ failure: error.message }),
      ),
      late,
    ]);

  const limit = pLimit(AT_ONCE);
  const visit = (node: StackNode): Promise<Observed["nodes"][number]> =>
    limit(async () => {
      const { name, target } = node;
      if (target === undefined)
        return {
          ...node,
          report: { failure: "no update has logged in to it over SSH yet, so its host key is not known" },
        };
      return process.uptime() > end - FAIR_SECONDS
        ? node
        : { ...node, report: await answer(runStep(target, name, REPORT, {}, {})) };
    });
  const fixed = Promise.all(nodesOf(cluster).map(visit));

  const { inventory, credentials } = cluster;
  const api = cloudOf(cluster, { timeoutSeconds: 4, retrySeconds: [] });
  const cost =
    api &&
    answer(
      api.get("/pricing").then((list) => costOf(inventory.purchases, pricingSchema.parse(list).pricing)),
    );
  const newest = (times: number[]): number | null => (times.length > 0 ? Math.max(...times) : null);
  const bucket =
    credentials.backups &&
    answer(
      new Bucket(credentials.backups, cluster.name).list().then((all) => newest(all.map(({ time }) => time))),
    );
  const servers = api && (await answer(listServers(api, cluster)));
  const autoscaled = await Promise.all(
    nodesOf(cluster, servers?.value)
      .filter(({ server }) => server)
      .map(visit),
  );
  return { servers, cost: await cost, bucket: await bucket, nodes: [...(await fixed), ...autoscaled] };
}
