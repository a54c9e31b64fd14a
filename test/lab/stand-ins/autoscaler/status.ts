/** The ConfigMap in which the autoscaler reports on itself. */
import { stringify } from "yaml";
import { HttpError } from "../../http";
import type { Kube } from "../kube";
import type { Flags } from "./flags";
import type { GroupState, Readiness } from "./group-state";
import { ANNOTATIONS, type Metadata, type Node } from "./objects";

const NAME = "cluster-autoscaler-status";

export interface Overview {
  healthy: boolean;
  readiness: Readiness;
  states: readonly GroupState[];
  isUnneeded(node: Node): boolean;
}

function nodeCounts(
  { ready, notStarted, unready, beingDeleted }: Readiness,
  states: readonly GroupState[],
): object {
  const overdue = states.flatMap((state) => state.overdue).length;
  return {
    registered: {
      total: ready.length + notStarted.length + unready.length + beingDeleted.length,
      ...{ ready: ready.length, notStarted: notStarted.length, suspended: 0 },
      ...(beingDeleted.length > 0 && { beingDeleted: beingDeleted.length }),
      unready: { total: unready.length, resourceUnready: 0 },
    },
    longUnregistered: overdue,
    unregistered: states.flatMap((state) => [...state.unregistered]).length - overdue,
  };
}

function scaleUpOf(state: GroupState, now: number): Condition {
  if (state.isScalingUp) return { status: "InProgress" };
  if (!state.isHealthy) return { status: "Unhealthy" };
  if (!state.isBackedOff(now)) return { status: "NoActivity" };
  const { errorCode, errorMessage } = state.backoff ?? {};
  return { status: "Backoff", backoffInfo: { errorCode, errorMessage } };
}

interface Condition {
  status: string;
  [detail: string]: unknown;
}

export class Status {
  private readonly transitions = new Map<string, { status: string; time: string }>();

  constructor(
    private readonly kube: Kube,
    private readonly flags: Flags,
  ) {}

  /** Until its first scan has ended there is no overview, and the status names no group. */
  text(now: number, overview?: Overview): string {
    const time = new Date(now).toISOString().replace("T", " ").replace("Z", " +0000 UTC");
    const report = overview
      ? { autoscalerStatus: "Running", ...this.describe(overview, now) }
      : { autoscalerStatus: "Initializing" };
    return stringify(
      { time, ...report },
      { indentSeq: false, sortMapEntries: true, version: "1.1", directives: false },
    );
  }

  async write(now: number, overview?: Overview): Promise<void> {
    if (!this.flags["write-status-configmap"]) return;
    const status = this.text(now, overview);
    const annotations = { [`${ANNOTATIONS}/last-updated`]: /^time: (.*)/m.exec(status)?.[1] };
    try {
      const { metadata } = await this.kube.call<{ metadata: Metadata }>("GET", `${this.path}/${NAME}`);
      await this.kube.call("PUT", `${this.path}/${NAME}`, {
        metadata: { ...metadata, annotations },
        data: { status },
      });
    } catch (error) {
      if (!(error instanceof HttpError && error.status === 404)) throw error;
      await this.kube.call("POST", this.path, { metadata: { name: NAME, annotations }, data: { status } });
    }
  }

  async remove(): Promise<void> {
    if (this.flags["write-status-configmap"]) await this.kube.call("DELETE", `${this.path}/${NAME}`);
  }

  private get path(): string {
    return `/api/v1/namespaces/${this.flags.namespace}/configmaps`;
  }

  private describe(overview: Overview, now: number): object {
    const { healthy, readiness, states } = overview;
    const lastProbeTime = new Date(now).toISOString().replace(/\.\d+/, "");
    const timed = (key: string, condition: Condition): object => {
      if (this.transitions.get(key)?.status !== condition.status)
        this.transitions.set(key, { status: condition.status, time: lastProbeTime });
      return { ...condition, lastProbeTime, lastTransitionTime: this.transitions.get(key)?.time };
    };
    const scaleDown = (nodes: Node[]): Condition => {
      const candidates = nodes.filter((node) => overview.isUnneeded(node)).length;
      return candidates > 0 ? { status: "CandidatesPresent", candidates } : { status: "NoCandidates" };
    };
    const health = (good: boolean): string => (good ? "Healthy" : "Unhealthy");
    return {
      clusterWide: {
        health: timed("health", { status: health(healthy), nodeCounts: nodeCounts(readiness, states) }),
        scaleUp: timed("up", {
          status: states.some((state) => state.isScalingUp) ? "InProgress" : "NoActivity",
        }),
        scaleDown: timed("down", scaleDown(states.flatMap(({ nodes }) => nodes))),
      },
      // The real one takes them from a Go map, so their order changes from scan to scan.
      nodeGroups: states
        .toSorted(() => Math.random() - 0.5)
        .map((state) => {
          const { name, min: minSize, max: maxSize } = state.group;
          return {
            name,
            health: timed(`${name} health`, {
              ...{ status: health(state.isHealthy), nodeCounts: nodeCounts(state.readiness, [state]) },
              ...{ cloudProviderTarget: state.target, minSize, maxSize },
            }),
            scaleUp: timed(`${name} up`, { backoffInfo: {}, ...scaleUpOf(state, now) }),
            scaleDown: timed(`${name} down`, scaleDown(state.nodes)),
          };
        }),
    };
  }
}
