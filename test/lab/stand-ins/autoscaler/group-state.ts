/** What the autoscaler remembers of a group: servers that have no Node, the scale-up under way, and its back-off. */
import type { Flags } from "./flags";
import { ageOf, isReady, type Node, taintOf, TO_BE_DELETED } from "./objects";
import type { Group } from "./settings";

/** The real one keeps a list of its own, on top of the provider's cache. */
const INSTANCES_MILLISECONDS = 2 * 60_000;

export type Readiness = Record<"ready" | "notStarted" | "unready" | "beingDeleted", Node[]>;

/** A young node that is not ready has "not started", even if it was ready before. */
export function sortByReadiness(nodes: readonly Node[], flags: Flags, now: number): Readiness {
  const sorted: Readiness = { ready: [], notStarted: [], unready: [], beingDeleted: [] };
  for (const node of nodes) {
    if (taintOf(node, TO_BE_DELETED)) sorted.beingDeleted.push(node);
    else if (isReady(node, flags)) sorted.ready.push(node);
    else sorted[ageOf(node, now) < flags["max-node-startup-time"] ? "notStarted" : "unready"].push(node);
  }
  return sorted;
}

export function isTooMany(unready: number, total: number, flags: Flags): boolean {
  return (
    unready > flags["ok-total-unready-count"] &&
    unready > (total * flags["max-total-unready-percentage"]) / 100
  );
}

export interface Sighting {
  /** The provider IDs of the group's servers. */
  servers: string[];
  /** The group's Nodes. */
  nodes: Node[];
  /** The provider IDs of all Nodes. */
  registered: ReadonlySet<string | undefined>;
}

export class GroupState {
  target = 0;
  nodes: Node[] = [];
  readiness: Readiness = { ready: [], notStarted: [], unready: [], beingDeleted: [] };
  /** When each server without a Node was first seen so, by provider ID. */
  unregistered = new Map<string, number>();
  /** Those of them whose time is up. */
  overdue: string[] = [];
  backoff?: { duration: number; since: number; errorCode: string; errorMessage: string };
  private request?: { increase: number; deadline: number };
  private instances = { ids: [] as string[], until: 0 };

  constructor(
    readonly group: Group,
    private readonly flags: Flags,
  ) {}

  update({ servers, nodes, registered }: Sighting, now: number): void {
    if (this.request || now >= this.instances.until)
      this.instances = { ids: servers, until: now + INSTANCES_MILLISECONDS };
    this.target = servers.length;
    this.nodes = nodes;
    this.readiness = sortByReadiness(nodes, this.flags, now);
    const missing = this.instances.ids.filter((id) => !registered.has(id));
    this.unregistered = new Map(missing.map((id) => [id, this.unregistered.get(id) ?? now]));
    this.overdue = missing.filter(
      (id) => now - (this.unregistered.get(id) ?? now) > this.flags["max-node-provision-time"],
    );
    if (this.backoff && now - this.backoff.since > this.flags["node-group-backoff-reset-timeout"])
      this.backoff = undefined;
    // Overdue servers are no longer awaited, so a scale-up whose servers all fall due at once ends with no back-off.
    if (this.awaited <= 0) this.request = undefined;
    if (this.request && now > this.request.deadline) {
      this.request = undefined;
      this.failed("timeout", `the new nodes of ${this.group.name} did not register in time`, now);
    }
  }

  private get awaited(): number {
    return this.target - this.readiness.ready.length - this.readiness.unready.length - this.overdue.length;
  }

  get isScalingUp(): boolean {
    return this.request !== undefined;
  }

  /** Only a scale-up that this process began counts, so after a restart it buys again for the same pods. */
  upcoming(now: number): number {
    return this.request && !this.isBackedOff(now) ? this.awaited : 0;
  }

  get isHealthy(): boolean {
    const { ready, unready, notStarted } = this.readiness;
    const expected = this.target - this.overdue.length - (this.request?.increase ?? 0);
    return !isTooMany(expected - ready.length, ready.length + unready.length + notStarted.length, this.flags);
  }

  isBackedOff(now: number): boolean {
    return this.backoff !== undefined && now < this.backoff.since + this.backoff.duration;
  }

  mayGrow(now: number): boolean {
    return this.isHealthy && !this.isBackedOff(now);
  }

  /** The overdue servers, as far as the minimum allows. */
  get abandoned(): string[] {
    return this.overdue.slice(0, Math.max(0, this.target - this.group.min));
  }

  forgetInstances(): void {
    this.instances.until = 0;
  }

  grew(count: number, now: number): void {
    this.target += count;
    this.request = {
      increase: (this.request?.increase ?? 0) + count,
      deadline: now + this.flags["max-node-provision-time"],
    };
  }

  failed(errorCode: string, errorMessage: string, now: number): void {
    const longer = (last: number): number =>
      this.isBackedOff(now) ? last : Math.min(2 * last, this.flags["max-node-group-backoff-duration"]);
    const duration = this.backoff
      ? longer(this.backoff.duration)
      : this.flags["initial-node-group-backoff-duration"];
    this.backoff = { duration, since: now, errorCode, errorMessage };
  }
}
