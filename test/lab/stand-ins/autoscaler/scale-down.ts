/** Which nodes the cluster can do without, and for how long that has been so. */
import type { Flags } from "./flags";
import {
  ageOf,
  ANNOTATIONS,
  belongsToNode,
  type Budget,
  controllerOf,
  type Host,
  isReady,
  type Pod,
  taintOf,
  TO_BE_DELETED,
} from "./objects";
import { allocatable, copyOf, place, requested, selects } from "./scheduling";

const KNOWN_CONTROLLERS = ["ReplicaSet", "StatefulSet", "Job", "ReplicationController"];
/** After this, a node that was marked and is still there is looked at anew. */
const DELETION_MILLISECONDS = 5 * 60_000;

/** The larger of the shares of processor and memory that pods ask for. */
export function utilisation({ node, pods }: Host, flags: Flags): number {
  const ignored = pods.filter(
    (pod) => flags["ignore-daemonsets-utilization"] && controllerOf(pod) === "DaemonSet",
  );
  const share = (resource: string): number =>
    (requested(pods, resource) - requested(ignored, resource)) /
    (allocatable(node, resource) - requested(ignored, resource));
  return Math.max(share("cpu"), share("memory"));
}

/** Why this pod keeps its node, if it does. */
export function blocker(pod: Pod, budgets: readonly Budget[], flags: Flags, now: number): string | undefined {
  const { namespace, labels, annotations = {} } = pod.metadata;
  const safe = annotations[`${ANNOTATIONS}/safe-to-evict`];
  if (belongsToNode(pod) || safe === "true") return undefined;
  const controller = controllerOf(pod);
  if (
    !controller ||
    (flags["skip-nodes-with-custom-controller-pods"] && !KNOWN_CONTROLLERS.includes(controller))
  )
    return "nothing would replace it";
  const own = budgets.filter(
    ({ metadata, spec }) => metadata.namespace === namespace && selects(spec.selector, labels),
  );
  const young = ageOf(pod, now) < flags["blocking-system-pod-distruption-timeout"];
  if (flags["skip-nodes-with-system-pods"] && namespace === "kube-system" && own.length === 0 && young)
    return "it is a system pod with no disruption budget";
  if (safe === "false") return "it is not safe to evict";
  const expendable = annotations[`${ANNOTATIONS}/safe-to-evict-local-volumes`]?.split(",") ?? [];
  const local = pod.spec.volumes?.some(
    ({ name, hostPath, emptyDir }) =>
      !expendable.includes(name) && (hostPath ?? (emptyDir && emptyDir.medium !== "Memory")),
  );
  if (flags["skip-nodes-with-local-storage"] && local) return "it has local storage";
  return own.some(({ status }) => status.disruptionsAllowed < 1)
    ? "its disruption budget is used up"
    : undefined;
}

/** Leaves out pods that should have ended long ago, as those of a dead node have. */
export function podsToMove({ pods }: Host, now: number): Pod[] {
  const overdue = ({ metadata, spec }: Pod): boolean =>
    now - Date.parse(metadata.deletionTimestamp ?? "") >
    ((spec.terminationGracePeriodSeconds ?? 30) + 30) * 1000;
  return pods.filter((pod) => !belongsToNode(pod) && !overdue(pod));
}

export class Unneeded {
  /** By the node's name. */
  private since = new Map<string, number>();
  private readonly recheckAt = new Map<string, number>();

  constructor(private readonly flags: Flags) {}

  has(name: string): boolean {
    return this.since.has(name);
  }

  clear(): void {
    this.since.clear();
  }

  /** `candidates` are the nodes of groups that are above their minimum. Returns why nodes have to stay. */
  update(
    hosts: readonly Host[],
    candidates: readonly string[],
    budgets: readonly Budget[],
    now: number,
  ): string[] {
    const since = new Map<string, number>();
    const reasons: string[] = [];
    let cluster = copyOf(hosts);
    const eligible = hosts.filter(
      (host) => candidates.includes(host.node.metadata.name) && this.isEligible(host, now),
    );
    const load = (host: Host): number => Math.min(1, podsToMove(host, now).length);
    for (const { node } of eligible.toSorted((a, b) => load(a) - load(b))) {
      const { name } = node.metadata;
      const rest = copyOf(cluster.filter((host) => host.node !== node));
      const moving = cluster.filter((host) => host.node === node).flatMap((host) => podsToMove(host, now));
      const [reason] = moving.flatMap((pod) => {
        const why =
          blocker(pod, budgets, this.flags, now) ?? (place(pod, rest) ? undefined : "it fits nowhere else");
        return why === undefined ? [] : [`${name} stays for ${pod.metadata.name}: ${why}`];
      });
      if (reason === undefined) {
        cluster = rest;
        since.set(name, this.since.get(name) ?? now);
      } else {
        reasons.push(reason);
        this.recheckAt.set(name, now + this.flags["unremovable-node-recheck-timeout"]);
      }
    }
    this.since = since;
    return reasons;
  }

  isDue({ node }: Host, now: number): boolean {
    const wait =
      this.flags[isReady(node, this.flags) ? "scale-down-unneeded-time" : "scale-down-unready-time"];
    return now - (this.since.get(node.metadata.name) ?? Infinity) > wait;
  }

  private isEligible(host: Host, now: number): boolean {
    const { name, annotations } = host.node.metadata;
    const marked = Number(taintOf(host.node, TO_BE_DELETED)?.value ?? 0) * 1000;
    return (
      now >= (this.recheckAt.get(name) ?? 0) &&
      now - marked > DELETION_MILLISECONDS &&
      annotations?.[`${ANNOTATIONS}/scale-down-disabled`] !== "true" &&
      (this.flags["scale-down-unready-enabled"] || isReady(host.node, this.flags)) &&
      utilisation(host, this.flags) <= this.flags["scale-down-utilization-threshold"]
    );
  }
}
