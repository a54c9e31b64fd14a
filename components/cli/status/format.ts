/** A status on one screen. */
import { formatLines } from "../../doctor/format";
import { formatCost } from "../cost-line";
import { formatTable } from "../table";
import type { Status } from "./judge";
import type { NodeStatus } from "./nodes";

const MOST_ROWS = 20;
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** As kubectl does, in the largest unit of which there are two. */
function age(seconds: number): string {
  const [unit, length] = UNITS.find(([, one]) => seconds >= 2 * one) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / length))}${unit}`;
}

function rowOf({
  name,
  role,
  server,
  node,
  cordoned,
  version,
  ssh,
  handshakeSeconds,
  pending,
}: NodeStatus): string[] {
  const handshake =
    handshakeSeconds === -1 ? "never" : handshakeSeconds === null ? null : age(handshakeSeconds);
  const login = ssh === null ? null : ssh ? "ok" : "failed";
  return [
    name,
    role,
    server,
    node && `${node}${cordoned ? ",cordoned" : ""}`,
    version,
    login,
    handshake,
    pending.join(","),
  ].map((cell) => cell || "-");
}

function shownOf({ nodes, version }: Status, all: boolean): NodeStatus[] {
  if (all || nodes.length <= MOST_ROWS) return nodes;
  const rank = (node: NodeStatus): number =>
    [
      node.problems.length > 0,
      node.role === "controlPlane",
      node.cordoned || node.pending.length > 0 || node.version !== version,
      true,
    ].indexOf(true);
  const first = new Set(
    nodes
      .filter((node) => rank(node) < 3)
      .sort((a, b) => rank(a) - rank(b))
      .slice(0, MOST_ROWS),
  );
  return nodes.filter((node) => first.has(node));
}

export function formatStatus(status: Status, all: boolean, now: Date): string {
  const { cluster, healthy, version, nodes, etcd, lastSnapshot, certificate, cost } = status;
  const shown = shownOf(status, all);
  const behind = nodes.filter((node) => node.version !== null && node.version !== version).length;
  const troubled = nodes.filter((node) => node.problems.length > 0).length;
  const problems = [
    ...shown.flatMap(({ name, problems: own }) => own.map((problem) => `${name}: ${problem}`)),
    ...status.problems,
  ];
  const hidden = nodes.length - shown.length;
  return [
    formatLines([
      `${cluster} is ${healthy ? "healthy" : "UNHEALTHY"}. Nodes: ${nodes.length}, of which ${troubled} have a problem.`,
    ]),
    formatTable([
      ["NAME", "ROLE", "SERVER", "NODE", "VERSION", "SSH", "HANDSHAKE", "PENDING"],
      ...shown.map(rowOf),
    ]) + (hidden > 0 ? `\nand ${hidden} more, which --all shows` : ""),
    formatTable([
      ["k3s", `${version} in the spec${behind > 0 ? `; ${behind} nodes run another version` : ""}`],
      ["etcd", etcd ? `${etcd.up.length} of ${etcd.members.length} members are up` : "unknown"],
      ["Last snapshot", lastSnapshot ? `${age((+now - +lastSnapshot) / 1000)} ago` : "none found"],
      [
        "Certificates",
        certificate
          ? `the first expires on ${certificate.ends.toISOString().slice(0, 10)} (${certificate.of})`
          : "unknown",
      ],
      ["Monthly cost", cost ? formatCost(cost) : "unknown"],
    ]),
    formatLines([
      ...problems.map((problem) => `problem: ${problem}`),
      ...status.notChecked.map((text) => `not checked: ${text}`),
    ]),
  ]
    .join("\n\n")
    .trimEnd();
}
