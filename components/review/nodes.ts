/** What a preview does to nodes. Each has one join step, whatever kind of host it is. */
import { z } from "zod";
import { keyOfStep } from "../host/definition";
import { JOIN } from "../k3s/steps";
import { POOL_LABEL } from "../plan/base/labels";
import { toList } from "../plan/base/values";
import { code, counted, groupBy, names } from "./markdown";
import { type Change, textOf, Type, visible } from "./preview";
import { type Restart, restartOf } from "./restarts";

export interface NodeChange {
  name: string;
  controlPlane: boolean;
  /** A node is rebuilt if its name comes back on a new system. */
  fate: "added" | "retired" | "rebuilt" | "restarted";
  restart?: Restart;
  /** The same for nodes that can stand in for each other. */
  group: string;
  /** Of a Cloud server, in Markdown. */
  pool?: string;
  server?: string;
}

const serverSchema = z.object({
  serverType: visible,
  location: visible,
  labels: z.object({ [POOL_LABEL]: visible }),
});

function fateOf({ action, olds, news }: Change): NodeChange["fate"] {
  if (action === "create") return "added";
  if (action === "delete") return "retired";
  // The first trigger is the host's ID. A restore replaces the step through the second.
  return toList(olds?.triggers)[0] === toList(news?.triggers)[0] ? "restarted" : "rebuilt";
}

export function nodeChanges(changes: readonly Change[]): NodeChange[] {
  const servers = new Map(
    changes
      .filter(({ type }) => type === Type.Server)
      .map(({ olds, news }) => [textOf((news ?? olds)?.name), serverSchema.safeParse(news ?? olds).data]),
  );
  const joins = changes.filter(
    ({ action, type, parentType }) =>
      action !== "same" &&
      type === Type.Step &&
      (parentType === Type.ControlPlane || parentType === Type.Workers),
  );
  return joins.flatMap((join): NodeChange[] => {
    const name = keyOfStep(JOIN, join.suffix);
    if (name === undefined) return [];
    const fate = fateOf(join);
    const restart = fate === "restarted" ? restartOf(join) : undefined;
    if (fate === "restarted" && restart === undefined) return [];
    const server = servers.get(name);
    const pool = server && code(server.labels[POOL_LABEL]);
    const component = join.name.slice(0, -join.suffix.length);
    return [
      {
        name,
        controlPlane: join.parentType === Type.ControlPlane,
        fate,
        restart,
        group: JSON.stringify([component, pool]),
        pool,
        server: server && `${code(server.serverType)} in ${code(server.location)}`,
      },
    ];
  });
}

export interface NodeLine {
  verb: "added" | "retired" | "replaced" | "restarted" | "may restart" | "reconfigured" | "resized";
  /** What is counted, if not nodes. */
  noun?: string;
  count: number;
  /** In Markdown. */
  text: string;
}

const named = (nodes: readonly NodeChange[]): string => names(nodes.map(({ name }) => name));

function line(verb: NodeLine["verb"], nodes: readonly NodeChange[], detail: string): NodeLine[] {
  const [first] = nodes;
  if (first === undefined) return [];
  const what = counted(nodes.length, first.controlPlane ? "control plane" : "worker");
  const pool = first.pool === undefined || first.restart ? "" : ` of pool ${first.pool}`;
  return [{ verb, count: nodes.length, text: `${what}${pool} **${verb}**${detail}` }];
}

function membershipLines(nodes: readonly NodeChange[]): NodeLine[] {
  const [added = [], retired = [], rebuilt = []] = ["added", "retired", "rebuilt"].map((fate) =>
    nodes.filter((node) => node.fate === fate),
  );
  // Outside a pool, nothing says that one host takes another's place.
  const swapped = nodes[0]?.pool === undefined ? 0 : Math.min(added.length, retired.length);
  const [olds, news] = [retired.slice(0, swapped), added.slice(0, swapped)];
  const kind = (...groups: NodeChange[][]): string => {
    const kinds = new Set(groups.flatMap(([first]) => first?.server ?? []));
    return kinds.size > 0 ? ` (${[...kinds].join(" → ")})` : "";
  };
  return [
    ...line("added", added.slice(swapped), `${kind(added)}: ${named(added.slice(swapped))}`),
    ...line("retired", retired.slice(swapped), `${kind(retired)}: ${named(retired.slice(swapped))}`),
    ...line("replaced", olds, `${kind(olds, news)}: ${named(olds)} → ${named(news)}`),
    ...line("replaced", rebuilt, ` under the same name: ${named(rebuilt)}`),
  ];
}

/** `changes` may name a node several times. Their reasons are in Markdown. */
export function reconfiguredLines(changes: readonly { node: string; reasons: string[] }[]): NodeLine[] {
  const nodes = groupBy(changes, ({ node }) => node)
    .map(([node, own]) => ({ node, why: [...new Set(own.flatMap(({ reasons }) => reasons))].join("; ") }))
    .filter(({ why }) => why !== "");
  return groupBy(nodes, ({ why }) => why).map(([why, alike]) => ({
    verb: "reconfigured",
    count: alike.length,
    text: `${counted(alike.length, "node")} **reconfigured** (${why}): ${names(alike.map(({ node }) => node))}`,
  }));
}

export function nodeLines(nodes: readonly NodeChange[]): NodeLine[] {
  const restarts = groupBy(
    nodes.filter(({ restart }) => restart),
    ({ controlPlane, restart }) => JSON.stringify([controlPlane, restart]),
  ).flatMap(([, alike]) => {
    const { certain, reasons } = alike[0]?.restart as Restart;
    return line(certain ? "restarted" : "may restart", alike, ` (${reasons.join("; ")}): ${named(alike)}`);
  });
  const others = nodes.filter(({ restart }) => !restart);
  return [...groupBy(others, ({ group }) => group).flatMap(([, pool]) => membershipLines(pool)), ...restarts];
}
