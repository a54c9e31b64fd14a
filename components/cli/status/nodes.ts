/** Each node of the spec, beside what Hetzner, Kubernetes and its own host say of it. */
import type { CloudServer } from "../../cloud/api";
import { GROUP_LABEL } from "../../plan/base/labels";
import type { Inventory } from "../../plan/report/inventory";
import type { Observed, Report } from "./gather";

/** `null` is what could not be found out, or does not apply. */
export interface NodeStatus {
  name: string;
  /** `controlPlane`, `worker` or `gateway`; `null` for what is not in the spec. */
  role: string | null;
  /** Hetzner's status of a Cloud server, or `missing`. */
  server: string | null;
  /** `Ready`, `NotReady` or `missing`. */
  node: string | null;
  cordoned: boolean;
  version: string | null;
  ssh: boolean | null;
  /** Since the last one with each control plane that answers: the longest time. -1 for never. */
  handshakeSeconds: number | null;
  pending: string[];
  problems: string[];
}

/** Every member asks each hub for the peer list, and WireGuard renews a session after two minutes. */
const STALE_HANDSHAKE_SECONDS = 200;

type KubeNode = NonNullable<Report["nodes"]>[number];

/** What is known of the whole cluster. */
export interface Views {
  servers?: Map<string, CloudServer>;
  nodes?: Map<string, KubeNode>;
  hubs: NonNullable<Report["handshakes"]>[];
}

export function viewsOf({ servers, nodes }: Observed): Views {
  const reports = nodes.flatMap(({ report }) => report?.value ?? []);
  const byName = <T extends { name: string }>(list: T[] | null | undefined): Map<string, T> | undefined =>
    list ? new Map(list.map((one) => [one.name, one])) : undefined;
  return {
    servers: byName(servers?.value),
    nodes: byName(reports.find((report) => report.nodes)?.nodes),
    hubs: reports.map(({ handshakes }) => handshakes).filter((hub) => hub !== null),
  };
}

function handshakeOf({ name, server }: Observed["nodes"][number], { hubs }: Views): number | null {
  const peer = server ? `${server.labels[GROUP_LABEL]}-${server.labels["hetzner-k3s/number"]}` : name;
  const ages = hubs.filter((hub) => Object.hasOwn(hub, peer)).map((hub) => hub[peer] ?? -1);
  if (ages.length === 0) return null;
  return ages.includes(-1) ? -1 : Math.max(...ages);
}

function problemsOf(status: NodeStatus, { report }: Observed["nodes"][number]): string[] {
  const { role, server, node, handshakeSeconds: seconds } = status;
  if (role === null) return ["it is no longer in the spec: run `pulumi up` to drain and remove it"];
  if (server === "missing") return ["Hetzner has no such server"];
  if (server !== null && server !== "running") return [`its server is ${server}`];
  const k3s = role === "gateway" ? undefined : report?.value?.k3s;
  return [
    report?.failure,
    k3s !== undefined && k3s !== "active" && `k3s is ${k3s}`,
    node === "missing" && "it has no Node in Kubernetes",
    node === "NotReady" && "its Node is not Ready",
    seconds === -1 && "a control plane has never had a WireGuard handshake with it",
    seconds !== null &&
      seconds > STALE_HANDSHAKE_SECONDS &&
      `a control plane has had no WireGuard handshake with it for ${seconds} s`,
  ].filter((problem) => typeof problem === "string");
}

export function nodeStatus(
  inventory: Inventory,
  observed: Observed["nodes"][number],
  views: Views,
): NodeStatus {
  const { name, group, report } = observed;
  const isGateway = name === inventory.gateway?.name;
  const [server, node] = [views.servers?.get(name), views.nodes?.get(name)];
  const ready = node && (node.ready || (node.alive && !inventory.awaitReady) ? "Ready" : "NotReady");
  const status: NodeStatus = {
    name,
    role: group?.role ?? (isGateway ? "gateway" : null),
    server: server?.status ?? (views.servers && (group?.kind === "cloud" || isGateway) ? "missing" : null),
    node: ready ?? (views.nodes && !isGateway ? "missing" : null),
    cordoned: node?.cordoned ?? false,
    version: node?.version ?? null,
    ssh: report ? report.value !== undefined : null,
    handshakeSeconds: handshakeOf(observed, views),
    pending: report?.value?.pending ?? [],
    problems: [],
  };
  // An autoscaled server has until autoscaler.provisionSeconds to join, and may be on its way out.
  const passing =
    observed.server &&
    (observed.server.labels["hetzner-k3s/joined"] === undefined || status.server === "deleting");
  return passing
    ? { ...status, pending: [status.server === "deleting" ? "deletion" : "join"] }
    : { ...status, problems: problemsOf(status, observed) };
}
