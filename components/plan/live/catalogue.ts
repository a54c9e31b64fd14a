/** Checks a plan against what Hetzner offers and holds today. The caller does the asking. */
import { Role } from "../nodes/pools";
import { closest } from "fastest-levenshtein";
import { z } from "zod";
import { type Path, type Problem, quote } from "../base/problems";
import { type Check, type Finding, finding } from "./findings";

const deprecation = z.object({ unavailable_after: z.string() }).nullish();

/** As the Cloud API gives it. Stock and deprecation are by location. */
export const serverTypeSchema = z.object({
  name: z.string(),
  architecture: z.string(),
  locations: z.array(z.object({ name: z.string(), available: z.boolean(), deprecation })),
});
export type ServerTypeOffer = z.output<typeof serverTypeSchema>;

export const imageSchema = z.object({ architecture: z.string(), status: z.string(), deprecation });
export type ImageOffer = z.output<typeof imageSchema>;

/** Servers of one kind. */
export interface Order {
  path: Path;
  serverType: string;
  location: string;
  image: string;
  /** None for an autoscaled pool. */
  serverNames: readonly string[];
  /** The checks that must not stop an update for it. */
  onlyWarn?: readonly Check[];
}

export interface LiveServer {
  name: string;
  status: string;
  labels: Record<string, string>;
}

/** What is still to be bought. A type or an image that Hetzner retires must not block changes to a running cluster. */
export function outstanding(orders: readonly Order[], existing: readonly { name: string }[]): Order[] {
  const names = new Set(existing.map(({ name }) => name));
  return orders
    .map((order) => ({ ...order, serverNames: order.serverNames.filter((name) => !names.has(name)) }))
    .filter(({ serverNames }) => serverNames.length > 0);
}

type Offer = ServerTypeOffer["locations"][number];
type Kind = Pick<Order, "path" | "serverType" | "location">;

const inStock = ({ available, deprecation: ending }: Offer): boolean => available && !ending;
const hasEnded = (lastDay: string, now: Date): boolean => new Date(lastDay) <= now;

function choices(location: string, catalogue: readonly ServerTypeOffer[]): string {
  const names = catalogue
    .filter(({ locations }) => locations.some((at) => at.name === location && inStock(at)))
    .map(({ name }) => name);
  return `In ${location} you can order ${names.join(", ") || "no server type at the moment"}`;
}

export function checkType(
  { path: base, serverType, location }: Kind,
  catalogue: readonly ServerTypeOffer[],
  now: Date,
): Finding[] {
  const path = [...base, "serverType"];
  const remedy = choices(location, catalogue);
  const refused = (cause: string): Finding[] => finding("error", { path, cause, remedy });

  const locations = [...new Set(catalogue.flatMap((type) => type.locations.map((at) => at.name)))].sort();
  if (!locations.includes(location)) {
    return finding("error", {
      path: [...base, "location"],
      cause: `Hetzner has no location ${quote(location)}`,
      remedy: `Use one of ${locations.join(", ")}`,
    });
  }
  const type = catalogue.find(({ name }) => name === serverType);
  if (type === undefined) {
    const nearest = closest(
      serverType,
      catalogue.map(({ name }) => name),
    );
    return refused(`Hetzner has no server type ${quote(serverType)}; the nearest is ${quote(nearest)}`);
  }
  const offer = type.locations.find(({ name }) => name === location);
  if (offer === undefined) {
    return refused(
      `${quote(serverType)} is offered in ${type.locations.map(({ name }) => name).join(", ")}, and not in ${location}`,
    );
  }
  const lastDay = offer.deprecation?.unavailable_after;
  if (lastDay === undefined) return [];
  if (hasEnded(lastDay, now)) {
    return refused(
      `${quote(serverType)} can no longer be ordered in ${location}, though existing servers keep running`,
    );
  }
  const cause = `${quote(serverType)} cannot be ordered in ${location} after ${lastDay}`;
  return finding("warning", { path, cause, remedy });
}

/** `override` is the setting with which the order is tried anyway, if it needs one. */
export function checkStock(
  { path, serverType, location }: Kind,
  catalogue: readonly ServerTypeOffer[],
  now: Date,
  override?: string,
): Finding[] {
  const offers = catalogue.find(({ name }) => name === serverType)?.locations ?? [];
  const offer = offers.find(({ name }) => name === location);
  if (offer === undefined || offer.available) return [];
  if (offer.deprecation && hasEnded(offer.deprecation.unavailable_after, now)) return [];
  const elsewhere = offers.filter(inStock).map(({ name }) => name);
  return finding("error", {
    path: [...path, "serverType"],
    cause: `${quote(serverType)} is sold out in ${location} at the moment`,
    remedy: [
      choices(location, catalogue),
      ...(elsewhere.length > 0 ? [`It is in stock in ${elsewhere.join(", ")}`] : []),
      ...(override === undefined ? [] : [`To try anyway, set ${override}`]),
    ].join(". "),
  });
}

/** `found` is what Hetzner has under the order's name or ID. */
export function checkImage(
  { path: base, image }: Pick<Order, "path" | "image">,
  architecture: string,
  found: ImageOffer | undefined,
  now: Date,
): Finding[] {
  const path = [...base, "image"];
  const remedy = `Choose one from \`hcloud image list --architecture ${architecture}\``;
  const refused = (cause: string): Finding[] => finding("error", { path, cause, remedy });
  if (found === undefined) return refused(`Hetzner has no image ${quote(image)} for ${architecture}`);
  if (found.architecture !== architecture)
    return refused(`${quote(image)} is for ${found.architecture}, and the server type is ${architecture}`);

  const lastDay = found.deprecation?.unavailable_after;
  const replacing = `${remedy}. Changing the image replaces the pool's nodes`;
  if (lastDay !== undefined && hasEnded(lastDay, now)) {
    const cause = `${quote(image)} has been unavailable for new servers since ${lastDay.slice(0, 10)}, though existing ones keep running`;
    return finding("error", { path, cause, remedy: replacing });
  }
  if (found.status !== "available") {
    const cause = `${quote(image)} has the status ${quote(found.status)}`;
    return finding("error", { path, cause, remedy: "Wait until it is available, or choose another" });
  }
  if (lastDay === undefined) return [];
  const cause = `${quote(image)} is deprecated, and no server can be created from it after ${lastDay.slice(0, 10)}`;
  return finding("warning", { path, cause, remedy: replacing });
}

const NEW_ACCOUNT_SERVERS = 5;

/**
 * The API does not tell an account's limit. A project that holds more than a new account may has had it raised.
 * `atMost` is what is ordered once every autoscaled pool is at its `max`.
 */
export function checkLimit(inProject: number, ordered: number, atMost: number = ordered): Finding[] {
  if (inProject > NEW_ACCOUNT_SERVERS || inProject + atMost <= NEW_ACCOUNT_SERVERS) return [];
  if (inProject + ordered <= NEW_ACCOUNT_SERVERS) {
    return finding("warning", {
      path: ["workers"],
      cause: `autoscaling may take the project to ${inProject + atMost} servers, and a new Hetzner account may have ${NEW_ACCOUNT_SERVERS} in all its projects`,
      remedy:
        "Pods stay pending beyond the limit, so look it up under Limits in the Hetzner Console. " +
        'If it is high enough, add "limit" to checks.skip',
    });
  }
  return finding("warning", {
    path: ["workers"],
    cause: `the project will hold ${inProject + ordered} servers, and a new Hetzner account may have ${NEW_ACCOUNT_SERVERS} in all its projects`,
    remedy:
      "If a server fails with resource_limit_exceeded, request an increase under Limits in the Hetzner Console, " +
      "or lower a count; `pulumi up` then continues where it stopped",
  });
}

/** Compares the control planes at Hetzner with the nodes of the plan. */
export function checkSurvivors(
  existing: readonly { name: string; running: boolean }[],
  nodes: readonly { name: string; role: Role }[],
  restoring: boolean,
): Problem[] {
  const path = ["controlPlanes"];
  const wanted = nodes.filter(({ role }) => role === Role.ControlPlane).map(({ name }) => name);
  const departing = existing.filter(({ name }) => !wanted.includes(name));
  const names = (servers: typeof existing): string =>
    servers
      .map(({ name }) => name)
      .sort()
      .join(", ");
  // A restore that stays in the spec must not lift the guard for control planes that work.
  if (departing.length === 0 || (restoring && !departing.some(({ running }) => running))) return [];
  if (departing.length === existing.length) {
    const cause = `every control plane (${names(departing)}) would be replaced at once, and the cluster's data with them`;
    const remedy =
      "Put the pool back as it was, add a new pool beside it, run `pulumi up`, and only then remove the old one. " +
      "If they are lost, power them off and set restore. If this cluster never came up, run `pulumi destroy` first";
    return [{ path, cause, remedy }];
  }
  const down = existing.filter(({ name, running }) => !running && wanted.includes(name));
  if (wanted.length - down.length > wanted.length / 2) return [];
  const cause = `without ${names(departing)}, etcd would have ${wanted.length - down.length} of ${wanted.length} members running, which is no quorum`;
  return [
    {
      path,
      cause,
      remedy: `Put the control planes back, start or replace ${names(down)}, and only then remove them`,
    },
  ];
}
