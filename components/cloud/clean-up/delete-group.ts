/** The autoscaler's servers are in no state, and it abandons those of a group that it no longer has. */
import { setTimeout as sleep } from "node:timers/promises";
import type { CloudApi, CloudServer } from "../api";
import type { DeleteGroup } from "./settings";

const AT_ONCE = 10;
const NAMED = 10;
/** The deadline comes before that of main.ts, which could not name the servers. */
const PATIENCE = { deadlineSeconds: 240, pauseSeconds: 2 };

function describe(servers: readonly CloudServer[]): string {
  const names = servers.slice(0, NAMED).map(({ name }) => name);
  return names.join(", ") + (servers.length > NAMED ? ` and ${servers.length - NAMED} more` : "");
}

export async function deleteGroup(
  api: CloudApi,
  { cluster, group, labels }: DeleteGroup,
  { deadlineSeconds, pauseSeconds } = PATIENCE,
): Promise<void> {
  if (![cluster, group, labels.cluster, labels.group].every(Boolean))
    throw new Error("No server was deleted, since the group or its cluster has no name. Correct the state.");
  const deadline = Date.now() + deadlineSeconds * 1000;
  const selector = `${labels.cluster}=${cluster},${labels.group}=${group}`;
  let left: CloudServer[] = [];
  try {
    for (;;) {
      left = (await api.list("servers", { label_selector: selector })).filter(
        (server) => server.labels[labels.cluster] === cluster && server.labels[labels.group] === group,
      );
      if (left.length === 0) return;
      // The others go first, so that one protected server does not keep them all on the bill.
      const deletable = left.filter(({ protection }) => !protection?.delete);
      if (deletable.length === 0)
        throw new Error("They are protected. Run `hcloud server disable-protection NAME delete rebuild`.");
      if (Date.now() > deadline) throw new Error(`Hetzner did not finish in ${deadlineSeconds} seconds.`);
      const due = deletable.filter(({ status }) => status !== "deleting");
      while (due.length > 0) {
        const batch = due.splice(0, AT_ONCE);
        await Promise.all(batch.map(({ id }) => api.begin({ method: "DELETE", path: `/servers/${id}` })));
      }
      // Each 50 servers are a request, and the rate limit refills at one a second.
      await sleep(Math.max(1, left.length / 100) * pauseSeconds * 1000);
    }
  } catch (error) {
    const names = left.length > 0 ? `: ${describe(left)}` : "";
    throw new Error(
      `Servers of ${group} may be left, and still billed${names}. ${(error as Error).message}`,
      {
        cause: error,
      },
    );
  }
}
