/** One scan of the cluster, with its steps in the real one's order. */
import type { Kube } from "../kube";
import type { Flags } from "./flags";
import { GroupState, isTooMany, sortByReadiness } from "./group-state";
import { groupNameOf, type Hetzner, providerIdOf } from "./hetzner";
import {
  ageOf,
  belongsToNode,
  type Budget,
  CANDIDATE,
  type DaemonSet,
  type Host,
  isUnschedulable,
  type Node,
  type Pod,
  TO_BE_DELETED,
} from "./objects";
import { Removals } from "./removal";
import { podsToMove, Unneeded } from "./scale-down";
import { chooseScaleUp, leftOver } from "./scale-up";
import type { Status } from "./status";
import { another, fromExample, fromScratch, isGoodExample } from "./templates";

/** More pods may be about to come, so it waits until the oldest is this old. */
const NEW_POD_MILLISECONDS = 2000;

interface Survey {
  hosts: Host[];
  pending: Pod[];
  daemonSets: DaemonSet[];
  budgets: Budget[];
}

export class Scanner {
  private readonly states: GroupState[];
  private readonly unneeded: Unneeded;
  private readonly removals: Removals;
  /** What each group's last settled Node looked like. It outlasts the Node. */
  private readonly examples = new Map<GroupState, Host>();
  /** A restart forgets these, so the delays after them start out as over. */
  private readonly last = { add: -Infinity, delete: -Infinity, failure: -Infinity };
  private isFirst = true;

  constructor(
    private readonly kube: Kube,
    private readonly hetzner: Hetzner,
    private readonly status: Status,
    private readonly flags: Flags,
  ) {
    this.states = hetzner.groups.map((group) => new GroupState(group, flags));
    this.unneeded = new Unneeded(flags);
    this.removals = new Removals(kube, hetzner, flags);
  }

  /** Returns whether it changed a group, in which case the next scan follows at once. */
  async scan(now: number): Promise<boolean> {
    const survey = await this.survey();
    const nodes = survey.hosts.map(({ node }) => node);
    await this.updateStates(nodes, now);
    if (this.isFirst) {
      for (const node of this.states.flatMap((state) => state.nodes))
        await this.removals.mark(node, TO_BE_DELETED, false);
      this.isFirst = false;
    }
    const templates = await this.templates(survey, now);
    const readiness = sortByReadiness(nodes, this.flags, now);
    const healthy = !isTooMany(readiness.unready.length, nodes.length, this.flags);
    try {
      await this.removeUnregistered();
      if (healthy) await this.scale(survey, templates, now);
      else this.unneeded.clear();
    } finally {
      const isUnneeded = (node: Node): boolean => this.unneeded.has(node.metadata.name);
      await this.status.write(now, { healthy, readiness, states: this.states, isUnneeded });
    }
    return this.last.add === now || this.last.delete === now;
  }

  private async survey(): Promise<Survey> {
    const list = async <T>(path: string): Promise<T[]> =>
      (await this.kube.call<{ items: T[] }>("GET", path)).items;
    const [nodes, allPods, daemonSets, budgets] = await Promise.all([
      list<Node>("/api/v1/nodes"),
      list<Pod>("/api/v1/pods"),
      list<DaemonSet>("/apis/apps/v1/daemonsets"),
      list<Budget>("/apis/policy/v1/poddisruptionbudgets"),
    ]);
    const pods = allPods.filter(
      ({ spec, status }) =>
        !["Succeeded", "Failed"].includes(status?.phase ?? "") &&
        (spec.priority ?? 0) >= this.flags["expendable-pods-priority-cutoff"],
    );
    const hosts = nodes.map((node) => ({
      node,
      pods: pods.filter(({ spec }) => spec.nodeName === node.metadata.name),
    }));
    return {
      hosts,
      pending: pods.filter((pod) => isUnschedulable(pod) && !belongsToNode(pod)),
      daemonSets,
      budgets,
    };
  }

  private async updateStates(all: Node[], now: number): Promise<void> {
    const project = await this.hetzner.servers.get();
    const registered = new Set(all.map(({ spec }) => spec.providerID));
    for (const state of this.states) {
      const servers = (await this.hetzner.members(state.group)).map(providerIdOf);
      const nodes = all.filter((node) => groupNameOf(node, project) === state.group.name);
      state.update({ servers, nodes, registered }, now);
    }
  }

  private async templates({ hosts, daemonSets }: Survey, now: number): Promise<Map<GroupState, Host>> {
    const templates = new Map<GroupState, Host>();
    for (const state of this.states) {
      const example = hosts.find(
        ({ node }) => state.nodes.includes(node) && isGoodExample(node, this.flags, now),
      );
      if (example) this.examples.set(state, fromExample(example, this.flags));
      templates.set(
        state,
        this.examples.get(state) ??
          fromScratch(state.group, await this.hetzner.typeOf(state.group), daemonSets, this.flags),
      );
    }
    return templates;
  }

  /** With no drain, whatever runs there. */
  private async removeUnregistered(): Promise<void> {
    for (const state of this.states.filter(({ abandoned }) => abandoned.length > 0)) {
      console.log(`Removing unregistered servers of ${state.group.name}: ${state.abandoned.join(", ")}`);
      const nodes = state.abandoned.map((id) => ({
        metadata: { name: id },
        spec: { providerID: id },
        status: {},
      }));
      await this.hetzner.shrink(state.group, nodes).catch((error: Error) => console.error(error.message));
      state.forgetInstances();
      state.target = (await this.hetzner.members(state.group)).length;
    }
  }

  private async scale(survey: Survey, templates: Map<GroupState, Host>, now: number): Promise<void> {
    // A node that is still starting is replaced by the template, as if it were ready.
    const starting = this.states.flatMap((state) =>
      state.upcoming(now) > 0 ? state.readiness.notStarted : [],
    );
    const real = survey.hosts.filter(({ node }) => !starting.includes(node));
    const upcoming = [...templates].flatMap(([state, template]) =>
      Array.from({ length: state.upcoming(now) }, () => another(template)),
    );
    const hosts = [...real, ...upcoming];
    const waiting = leftOver(survey.pending, hosts).filter(
      (pod) => ageOf(pod, now) >= this.flags["new-pod-scale-up-delay"],
    );
    const tooNew = waiting.length > 0 && waiting.every((pod) => ageOf(pod, now) < NEW_POD_MILLISECONDS);
    const offers = [...templates]
      .filter(([state]) => state.mayGrow(now))
      .map(([state, template]) => ({ state, template, room: state.group.max - state.target }));
    const option = tooNew ? undefined : chooseScaleUp(waiting, hosts, offers, this.flags.expander);
    if (option) await this.grow(option.offer.state, option.count, now);
    if (this.flags["scale-down-enabled"]) await this.scaleDown(real, survey.budgets, tooNew, now);
    if (!this.flags["enforce-node-group-min-size"]) return;
    for (const state of this.states) {
      const lacking = state.group.min - (await this.hetzner.members(state.group)).length;
      if (lacking > 0 && state.mayGrow(now)) await this.grow(state, lacking, now);
    }
  }

  private async grow(state: GroupState, count: number, now: number): Promise<void> {
    console.log(`Scale-up: setting group ${state.group.name} size to ${state.target + count}`);
    try {
      await this.hetzner.grow(state.group, count);
      state.grew(count, Date.now());
      this.last.add = now;
    } catch (error) {
      console.error(`Scale-up of ${state.group.name} failed: ${String(error)}`);
      state.failed("cloudProviderError", String(error), Date.now());
    }
  }

  private async scaleDown(hosts: Host[], budgets: Budget[], held: boolean, now: number): Promise<void> {
    const candidates = this.states.flatMap(({ target, group, nodes }) => (target > group.min ? nodes : []));
    const names = candidates.map(({ metadata }) => metadata.name);
    for (const reason of this.unneeded.update(hosts, names, budgets, now)) console.log(reason);
    const cooling = (["add", "delete", "failure"] as const).some(
      (event) => now - this.last[event] < this.flags[`scale-down-delay-after-${event}`],
    );
    for (const state of this.states) {
      for (const host of hosts.filter(({ node }) => state.nodes.includes(node))) {
        if (!held && !cooling && this.unneeded.isDue(host, now)) await this.remove(host, state, now);
        if (!this.removals.underWay.has(host.node.metadata.name))
          await this.removals.mark(host.node, CANDIDATE, this.unneeded.has(host.node.metadata.name));
      }
    }
  }

  private async remove(host: Host, { group }: GroupState, now: number): Promise<void> {
    const leaving = [...this.removals.underWay.values()].filter((removal) => removal.group === group).length;
    const drains = podsToMove(host, now).length > 0;
    if (
      (await this.hetzner.members(group)).length - leaving <= group.min ||
      !this.removals.hasRoomFor(drains)
    )
      return;
    console.log(`Scale-down: removing node ${host.node.metadata.name}`);
    await this.removals.start(host, group, drains).catch((error: unknown) => {
      this.last.failure = now;
      throw error;
    });
    this.last.delete = now;
  }
}
