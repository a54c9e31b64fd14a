/** A topology as a Mermaid flowchart. */
import { FOREIGN } from "../nodes/nodes";
import { Role } from "../nodes/pools";
import type { PoolOutline, Topology } from "./topology";

const LONGEST_LINE = 80;

/** Each character that Mermaid, Markdown or HTML could read goes as its number. */
function label(...lines: string[]): string {
  const escaped = lines.map((line) =>
    [...line]
      .slice(0, LONGEST_LINE)
      .join("")
      .replace(/[^A-Za-z0-9 ,×-]/gu, (character) => `#${character.codePointAt(0)};`),
  );
  return `["${escaped.join("<br>")}"]`;
}

const MOST_PEERS = 5;

function servers({ serverType, location, count, autoscale, behind }: PoolOutline): string {
  if (serverType === "robot") return "Robot server";
  if (serverType === FOREIGN) return behind ? "foreign host behind NAT" : "foreign host";
  const size = autoscale ? `${autoscale.min} to ${autoscale.max}` : count;
  return `${size} × ${serverType} in ${location}${behind ? ", no public address" : ""}`;
}

function drawEntrance({ gateway, peers = [] }: Topology): string[] {
  const rest = peers.length - MOST_PEERS;
  const names = [...peers.slice(0, MOST_PEERS), ...(rest > 0 ? [`and ${rest} more`] : [])];
  return [
    ...(gateway
      ? [`gateway${label("gateway", `${gateway.serverType} in ${gateway.location}`)} --- network`]
      : []),
    ...(peers.length > 0
      ? [`peers${label("WireGuard peers", ...names)} -.-> ${gateway ? "gateway" : "network"}`]
      : []),
  ];
}

function drawPool(id: string, pool: PoolOutline, change: string | undefined): string[] {
  const title = pool.role === Role.ControlPlane ? `${pool.name}, control plane` : pool.name;
  const rest = pool.count - pool.nodes.length;
  const names = [...pool.nodes, ...(rest > 0 ? [`and ${rest} more`] : [])];
  return [
    `subgraph ${id}${label(title)}`,
    `  ${id}n${label(servers(pool), ...(change === undefined ? [] : [change]), ...names)}`,
    "end",
    `network --- ${id}n`,
    ...(change === undefined ? [] : [`style ${id}n stroke-width:3px,stroke-dasharray:6`]),
  ];
}

/** With `before`, the pools that differ from it are marked, and those that have left are drawn too. */
export function drawTopology(now: Topology, before?: Topology): string {
  const same =
    (pool: PoolOutline): ((other: PoolOutline) => boolean) =>
    (other) =>
      other.name === pool.name && other.role === pool.role;
  const changeOf = (pool: PoolOutline): string | undefined => {
    const old = before?.pools.find(same(pool));
    if (old === undefined) return before?.morePools === 0 ? "new" : undefined;
    if (servers(old) !== servers(pool)) return `was ${servers(old)}`;
    return old.nodes.join() === pool.nodes.join() ? undefined : "with new nodes";
  };
  const gone = now.morePools > 0 ? [] : (before?.pools.filter((pool) => !now.pools.some(same(pool))) ?? []);
  const lines = [
    `network${label(now.name, now.mesh ? "WireGuard mesh" : "private network")}`,
    ...drawEntrance(now),
    ...now.loadBalancers.map(
      ({ name, type, location }, index) =>
        `balancer${index}${label(name, `${type} in ${location}`)} --> network`,
    ),
    ...now.pools.flatMap((pool, index) => drawPool(`pool${index}`, pool, changeOf(pool))),
    ...gone.flatMap((pool, index) => drawPool(`gone${index}`, pool, "removed")),
    ...(now.morePools > 0 ? [`network --- more${label(`${now.morePools} more pools`)}`] : []),
  ];
  return ["flowchart LR", ...lines.map((line) => `  ${line}`)].join("\n");
}
