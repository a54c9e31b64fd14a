/** Which group to grow for pods that have no node, and by how much. */
import type { Expander } from "./flags";
import type { Host, Pod } from "./objects";
import { allocatable, copyOf, place, requested } from "./scheduling";
import { another } from "./templates";

export interface Offer {
  template: Host;
  /** How many servers the group may still get. */
  room: number;
}

export interface Option<T extends Offer> {
  offer: T;
  count: number;
  pods: Pod[];
}

/** First fit, with the largest pods first. */
function estimate<T extends Offer>(offer: T, waiting: readonly Pod[], existing: readonly Host[]): Option<T> {
  const share = (pod: Pod, resource: string): number =>
    requested([pod], resource) / allocatable(offer.template.node, resource);
  const size = (pod: Pod): number => share(pod, "cpu") + share(pod, "memory");
  const added: Host[] = [];
  const pods = waiting
    .toSorted((a, b) => size(b) - size(a))
    .filter((pod) => {
      if (place(pod, added, [...existing, ...added])) return true;
      const fresh = another(offer.template);
      if (added.length >= offer.room || !place(pod, [fresh], [...existing, ...added, fresh])) return false;
      added.push(fresh);
      return true;
    });
  return { offer, count: added.length, pods };
}

/** The lowest wins. */
const SCORES: Record<Expander, (option: Option<Offer>) => number> = {
  "least-waste": ({ offer, count, pods }) =>
    ["cpu", "memory"].reduce(
      (waste, resource) =>
        waste + 1 - requested(pods, resource) / (count * allocatable(offer.template.node, resource)),
      0,
    ),
  "least-nodes": ({ count }) => count,
  "most-pods": ({ pods }) => -pods.length,
  random: () => 0,
};

/** Those that fit on none of `hosts`, which include the nodes that are on their way. The others are put there. */
export function leftOver(pending: readonly Pod[], hosts: readonly Host[]): Pod[] {
  return pending
    .toSorted((a, b) => (b.spec.priority ?? 0) - (a.spec.priority ?? 0))
    .filter((pod) => !place(pod, hosts));
}

/** One group at a time. A tie that the expanders leave is settled by chance. */
export function chooseScaleUp<T extends Offer>(
  waiting: readonly Pod[],
  hosts: readonly Host[],
  offers: readonly T[],
  expanders: readonly Expander[],
): Option<T> | undefined {
  let options = offers
    .map((offer) => estimate(offer, waiting, copyOf(hosts)))
    .filter(({ count }) => count > 0);
  for (const score of expanders.map((name) => SCORES[name])) {
    const best = Math.min(...options.map(score));
    options = options.filter((option) => score(option) === best);
  }
  return options[Math.floor(Math.random() * options.length)];
}
