/** Takes a node out: taint, cordon, evict, and delete the server. The Node is left to the CCM. */
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError } from "../../http";
import type { Kube } from "../kube";
import type { Flags } from "./flags";
import type { Hetzner } from "./hetzner";
import { CANDIDATE, controllerOf, type Host, type Node, type Pod, taintOf, TO_BE_DELETED } from "./objects";
import { podsToMove } from "./scale-down";
import type { Group } from "./settings";

const EVICTION_RETRY_MILLISECONDS = 10_000;
const EFFECTS = { [CANDIDATE]: "PreferNoSchedule", [TO_BE_DELETED]: "NoSchedule" };

function hasStatus(error: unknown, status: number): boolean {
  return error instanceof HttpError && error.status === status;
}

function pathOf({ metadata }: Pod): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

export class Removals {
  /** By the node's name. */
  readonly underWay = new Map<string, { group: Group; drains: boolean }>();

  constructor(
    private readonly kube: Kube,
    private readonly hetzner: Hetzner,
    private readonly flags: Flags,
  ) {}

  /** With a PUT, since the chart grants no PATCH. Taking the final taint off also lifts the cordon, whoever set it. */
  async mark(seen: Node, key: keyof typeof EFFECTS, wanted: boolean): Promise<void> {
    if ((taintOf(seen, key) !== undefined) === wanted) return;
    const path = `/api/v1/nodes/${seen.metadata.name}`;
    for (let tries = 1; ; tries++) {
      const node = await this.kube.call<Node>("GET", path);
      const taint = { key, value: `${Math.floor(Date.now() / 1000)}`, effect: EFFECTS[key] };
      node.spec.taints = [
        ...(node.spec.taints ?? []).filter((other) => other.key !== key),
        ...(wanted ? [taint] : []),
      ];
      if (key === TO_BE_DELETED && this.flags["cordon-node-before-terminating"])
        node.spec.unschedulable = wanted;
      try {
        return await this.kube.call("PUT", path, node);
      } catch (error) {
        if (!hasStatus(error, 409) || tries === 7) throw error;
        await sleep(750);
      }
    }
  }

  hasRoomFor(drains: boolean): boolean {
    const draining = [...this.underWay.values()].filter((removal) => removal.drains).length;
    return (
      this.underWay.size < this.flags["max-scale-down-parallelism"] &&
      (!drains || draining < this.flags["max-drain-parallelism"])
    );
  }

  /** Resolves once the node is tainted. The rest goes on beside the scans. */
  async start({ node }: Host, group: Group, drains: boolean): Promise<void> {
    const { name } = node.metadata;
    await this.mark(node, TO_BE_DELETED, true);
    this.underWay.set(name, { group, drains });
    void this.finish(node, group, drains)
      .catch(async (error: Error) => {
        console.error(`removing ${name}: ${error.message}`);
        await this.mark(await this.kube.call<Node>("GET", `/api/v1/nodes/${name}`), TO_BE_DELETED, false);
      })
      .catch((error: Error) => console.error(`releasing ${name}: ${error.message}`))
      .finally(() => this.underWay.delete(name));
  }

  private async finish(node: Node, group: Group, drains: boolean): Promise<void> {
    await sleep(this.flags["node-delete-delay-after-taint"]);
    const selector = `spec.nodeName=${node.metadata.name},status.phase!=Succeeded,status.phase!=Failed`;
    const { items: pods } = await this.kube.call<{ items: Pod[] }>(
      "GET",
      `/api/v1/pods?fieldSelector=${encodeURIComponent(selector)}`,
    );
    const moving = podsToMove({ node, pods }, Date.now());
    if (!drains && moving.length > 0) throw new Error("it is no longer empty");
    const daemons = drains ? pods.filter((pod) => controllerOf(pod) === "DaemonSet") : [];
    await Promise.all([
      ...moving.map((pod) => this.evict(pod)),
      Promise.allSettled(daemons.map((pod) => this.evict(pod))),
    ]);
    await Promise.all(moving.map((pod) => this.awaitEnd(pod)));
    await this.hetzner.shrink(group, [node]);
    console.log(`Deleted the server of ${node.metadata.name}`);
  }

  private async evict(pod: Pod): Promise<void> {
    const { name, namespace } = pod.metadata;
    const gracePeriodSeconds = Math.min(
      pod.spec.terminationGracePeriodSeconds ?? 30,
      this.flags["max-graceful-termination-sec"],
    );
    const eviction = {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      deleteOptions: { gracePeriodSeconds },
    };
    for (
      const deadline = Date.now() + this.flags["max-pod-eviction-time"];
      ;
      await sleep(EVICTION_RETRY_MILLISECONDS)
    ) {
      try {
        return await this.kube.call("POST", `${pathOf(pod)}/eviction`, eviction);
      } catch (error) {
        if (hasStatus(error, 404)) return;
        if (Date.now() > deadline) throw error;
      }
    }
  }

  private async awaitEnd(pod: Pod): Promise<void> {
    const deadline = Date.now() + (this.flags["max-graceful-termination-sec"] + 30) * 1000;
    for (; Date.now() < deadline; await sleep(5000)) {
      const gone = await this.kube.call<Pod>("GET", pathOf(pod)).then(
        ({ spec }) => spec.nodeName !== pod.spec.nodeName,
        (error: unknown) => hasStatus(error, 404),
      );
      if (gone) return;
    }
    throw new Error(`${pod.metadata.name} did not end`);
  }
}
