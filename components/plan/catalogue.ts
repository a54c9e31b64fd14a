/** Checks a plan against what Hetzner offers and holds today. The caller does the asking. */
import { Role } from "./pools";
import { closest } from "fastest-levenshtein";
import { type Path, type Problem, quote } from "./problems";

export interface ServerTypeOffer {
  name: string;
  locations: { name: string; available: boolean; isDeprecated: boolean; unavailableAfter: string }[];
}

/** Servers of one kind that are about to be ordered. */
export interface Order {
  path: Path;
  serverType: string;
  location: string;
}

export interface Findings {
  problems: Problem[];
  warnings: Problem[];
}

export function checkOrder(
  { path: base, serverType, location }: Order,
  catalogue: readonly ServerTypeOffer[],
  now: Date,
): Findings {
  const path = [...base, "serverType"];
  const refused = (cause: string, remedy: string, at: Path = path): Findings => ({
    problems: [{ path: at, cause, remedy }],
    warnings: [],
  });
  const offered = catalogue.filter((type) =>
    type.locations.some((at) => at.name === location && at.available && !at.isDeprecated),
  );
  const choices = `In ${location} there are ${offered.map((type) => type.name).join(", ") || "none at the moment"}`;

  const locations = [...new Set(catalogue.flatMap((type) => type.locations.map((at) => at.name)))].sort();
  if (!locations.includes(location)) {
    return refused(`Hetzner has no location ${quote(location)}`, `Use one of ${locations.join(", ")}`, [
      ...base,
      "location",
    ]);
  }
  const type = catalogue.find(({ name }) => name === serverType);
  if (type === undefined) {
    const nearest = closest(
      serverType,
      catalogue.map(({ name }) => name),
    );
    return refused(
      `Hetzner has no server type ${quote(serverType)}; the nearest is ${quote(nearest)}`,
      choices,
    );
  }
  const offer = type.locations.find(({ name }) => name === location);
  if (offer === undefined) {
    return refused(
      `${quote(serverType)} is offered in ${type.locations.map(({ name }) => name).join(", ")}, and not in ${location}`,
      choices,
    );
  }
  if (offer.isDeprecated && new Date(offer.unavailableAfter) <= now) {
    return refused(
      `${quote(serverType)} can no longer be ordered in ${location}, though existing servers keep running`,
      choices,
    );
  }
  const warnings: Problem[] = [];
  if (offer.isDeprecated) {
    warnings.push({
      path,
      cause: `${quote(serverType)} cannot be ordered in ${location} after ${offer.unavailableAfter}`,
      remedy: choices,
    });
  }
  // Stock comes and goes within minutes, so the order is still worth a try.
  if (!offer.available)
    warnings.push({
      path,
      cause: `${quote(serverType)} is sold out in ${location} at the moment`,
      remedy: choices,
    });
  return { problems: [], warnings };
}

/** Compares the control planes that run at Hetzner with the nodes of the plan. */
export function checkSurvivors(
  live: readonly string[],
  nodes: readonly { name: string; role: Role }[],
): Findings {
  const path = ["controlPlanes"];
  const departing = live
    .filter((name) => !nodes.some((node) => node.role === Role.ControlPlane && node.name === name))
    .sort();
  if (departing.length === 0) return { problems: [], warnings: [] };
  if (departing.length < live.length) {
    const cause = `${departing.join(", ")} would leave, and only a control plane that is down can be removed yet`;
    return {
      problems: [],
      warnings: [
        { path, cause, remedy: "If it is running, put it back: the update would stop before deleting it" },
      ],
    };
  }
  const cause = `every running control plane (${departing.join(", ")}) would be replaced at once, and the cluster's data with them`;
  const remedy =
    "Put the pool back as it was, add a new pool beside it, run `pulumi up`, and only then remove the old one. " +
    "If this cluster never came up, run `pulumi destroy` first";
  return { problems: [{ path, cause, remedy }], warnings: [] };
}
