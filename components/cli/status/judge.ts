/** Whether a cluster is healthy, from all that was observed. */
import type { Cost } from "../../plan/live/cost";
import { Role } from "../../plan/nodes/pools";
import type { Inventory } from "../../plan/report/inventory";
import type { Observed } from "./gather";
import { type NodeStatus, nodeStatus, type Views, viewsOf } from "./nodes";

/** `null` is what could not be found out. */
export interface Status {
  cluster: string;
  healthy: boolean;
  /** The spec's. */
  version: string;
  nodes: NodeStatus[];
  etcd: { members: string[]; up: string[] } | null;
  lastSnapshot: Date | null;
  /** The first that ends, among those of the nodes that answered and the kubeconfig. */
  certificate: { of: string; ends: Date } | null;
  cost: Cost | null;
  /** Of the whole cluster. Each node has its own. */
  problems: string[];
  notChecked: string[];
}

const CERTIFICATE_DAYS = 30;

function etcdOf({ nodes }: Observed, statuses: readonly NodeStatus[]): Status["etcd"] {
  const members = nodes.find(({ report }) => report?.value?.members)?.report?.value?.members;
  if (!members) return null;
  const runs = (name: string): boolean => {
    const report = nodes.find((node) => node.name === name)?.report?.value;
    // Listing the Nodes takes a quorum.
    return report
      ? report.nodes !== null
      : statuses.some((one) => one.name === name && one.node === "Ready" && one.ssh === null);
  };
  return { members: members.toSorted(), up: members.filter(runs).sort() };
}

function etcdProblems({ groups }: Inventory, etcd: Status["etcd"], views: Views): string[] {
  if (views.nodes === undefined)
    return ["The Kubernetes API does not answer on any control plane that was reached"];
  if (etcd === null) return ["No control plane could list etcd's members"];
  const wanted = groups.filter(({ role }) => role === Role.ControlPlane).flatMap(({ nodes }) => nodes);
  return [
    ...wanted
      .filter((name) => !etcd.members.includes(name))
      .map((name) => `${name} is not a voting member of etcd`),
    ...etcd.members
      .filter((name) => !wanted.includes(name))
      .map((name) => `etcd has the member ${name}, which is not in the spec`),
    ...(etcd.up.length < etcd.members.length
      ? [`Only ${etcd.up.length} of etcd's ${etcd.members.length} members are known to be up`]
      : []),
  ];
}

function strays({ nodes }: Observed, { servers }: Views): string[] {
  const names = new Set(nodes.map(({ name }) => name));
  return [...(servers?.keys() ?? [])]
    .filter((name) => !names.has(name))
    .map((name) => `Hetzner has the server ${name}, which is not in the stack: see \`orphans\``);
}

function shortfalls({ groups }: Inventory, { nodes, servers }: Observed): string[] {
  return groups.flatMap(({ name, autoscale }) => {
    const count = nodes.filter(({ group, server }) => server && group?.name === name).length;
    return servers?.value && autoscale && count < autoscale.min
      ? [`The pool ${name} has ${count} servers, and its min is ${autoscale.min}`]
      : [];
  });
}

/** Nodes that only Kubernetes shows: autoscaled ones while Hetzner is not asked, and any that somebody else has joined. */
function unlisted({ nodes }: Observed, views: Views): NodeStatus[] {
  const names = new Set(nodes.map(({ name }) => name));
  return [...(views.nodes?.values() ?? [])]
    .filter(({ name }) => !names.has(name))
    .map(({ name, ready, cordoned, version }) => ({
      ...{
        name,
        cordoned,
        version,
        role: null,
        server: null,
        ssh: null,
        handshakeSeconds: null,
        pending: [],
      },
      node: ready ? "Ready" : "NotReady",
      problems: ready ? [] : ["its Node is not Ready"],
    }));
}

function firstToEnd({ nodes }: Observed, kubeconfig: Date | undefined): Status["certificate"] {
  const ends = nodes.flatMap(({ name, report }) =>
    report?.value?.certificatesEnd ? [{ of: name, ends: new Date(report.value.certificatesEnd * 1000) }] : [],
  );
  return (
    [...(kubeconfig ? [{ of: "the kubeconfig", ends: kubeconfig }] : []), ...ends].sort(
      (a, b) => +a.ends - +b.ends,
    )[0] ?? null
  );
}

function notChecked({ servers, cost, bucket, nodes }: Observed): string[] {
  const skipped = nodes.filter(({ report }) => report === undefined).length;
  return [
    servers === undefined && "Hetzner's servers and prices: set HCLOUD_TOKEN",
    servers?.failure ?? (cost?.failure && "The cost: Hetzner gave no prices"),
    bucket?.failure && `S3: ${bucket.failure}`,
    skipped > 0 && `${skipped} nodes were not asked over SSH, for lack of time`,
  ].filter((text) => typeof text === "string");
}

export function judge(
  inventory: Inventory,
  observed: Observed,
  kubeconfigEnds: Date | undefined,
  now: Date,
): Status {
  const views = viewsOf(observed);
  const nodes = [
    ...observed.nodes.map((node) => nodeStatus(inventory, node, views)),
    ...unlisted(observed, views),
  ];
  const etcd = etcdOf(observed, nodes);
  const certificate = firstToEnd(observed, kubeconfigEnds);
  const times = [
    observed.bucket?.value,
    ...observed.nodes.map(({ report }) => report?.value?.lastSnapshot),
  ].filter((time) => time != null);
  const expiring = certificate && +certificate.ends - +now < CERTIFICATE_DAYS * 86_400_000;
  const problems = [
    ...etcdProblems(inventory, etcd, views),
    ...strays(observed, views),
    ...shortfalls(inventory, observed),
    ...(observed.bucket?.value === null ? ["The bucket holds no snapshot: try `snapshots save`"] : []),
    ...(expiring
      ? [
          `A certificate of ${certificate.of} expires on ${certificate.ends.toISOString().slice(0, 10)}: raise maintenance.certificateGeneration`,
        ]
      : []),
  ];
  return {
    cluster: inventory.name,
    healthy: problems.length === 0 && nodes.every((node) => node.problems.length === 0),
    ...{ version: inventory.version, nodes, etcd },
    lastSnapshot: times.length > 0 ? new Date(Math.max(...times) * 1000) : null,
    ...{ certificate, cost: observed.cost?.value ?? null, problems, notChecked: notChecked(observed) },
  };
}
