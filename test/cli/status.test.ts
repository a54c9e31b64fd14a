import { formatStatus } from "../../components/cli/status/format";
import { observe } from "../../components/cli/status/gather";
import { judge } from "../../components/cli/status/judge";
import { pulumiJson } from "../../components/cli/pulumi-json";
import { known, openCluster } from "../../components/cli/stack/cluster";
import { CloudApi } from "../../components/cloud/api";
import { runStep } from "../../components/host/ssh";
import { planCluster } from "../../components/plan/plan";
import { inventoryOf } from "../../components/plan/report/inventory";
import { POOL, spec } from "../plan/specs";
import { resourcesOf } from "./state";

jest.mock("../../components/cli/pulumi-json");
jest.mock("../../components/host/ssh");
jest.mock("node:timers/promises", () => ({
  setTimeout: (_, value) => new Promise((resolve) => setTimeout(resolve, 100, value)),
}));

const NOW = new Date("2027-01-01T00:00:00Z");
const inDays = (days) => +NOW / 1000 + days * 86_400;

/** `spoil` gets all that was observed of a healthy cluster, and its last worker's part of each. */
function statusOf(spoil = () => undefined, count = 1) {
  const inventory = inventoryOf(planCluster(spec({ workers: { eu: { ...POOL, count } } }), "shop"));
  const all = inventory.groups.flatMap((group) => group.nodes.map((name) => ({ name, group })));
  const own = {
    k3s: "active",
    pending: [],
    certificatesEnd: inDays(200),
    nodes: null,
    members: null,
    handshakes: null,
    lastSnapshot: null,
  };
  const cluster = {
    nodes: all.map(({ name }) => ({
      name,
      ready: true,
      alive: true,
      cordoned: false,
      version: inventory.version,
    })),
    members: [all[0].name],
    handshakes: Object.fromEntries(all.slice(1).map(({ name }) => [name, 100])),
    lastSnapshot: inDays(-0.25),
  };
  const nodes = all.map((node, at) => ({ ...node, report: { value: { ...own, ...(at === 0 && cluster) } } }));
  const observed = { nodes, servers: { value: all.map(({ name }) => ({ name, status: "running" })) } };
  spoil({
    observed,
    cluster: nodes[0].report.value,
    worker: nodes.at(-1),
    server: observed.servers.value.at(-1),
    node: cluster.nodes.at(-1),
  });
  const status = judge(inventory, observed, undefined, NOW);
  return { healthy: status.healthy, text: formatStatus(status, false, NOW) };
}

test.each([
  ["nothing", () => undefined, /Last snapshot +6h ago/],
  ["a pending reboot", ({ worker }) => (worker.report.value.pending = ["reboot"]), / reboot$/m],
  ["a cordon", ({ node }) => (node.cordoned = true), "Ready,cordoned"],
  ["an upgrade under way", ({ node }) => (node.version = "v1.35.0+k3s1"), "1 nodes run another"],
  ["no token", ({ observed }) => delete observed.servers, "not checked: Hetzner's servers"],
  ["a node whose turn did not come", ({ worker }) => delete worker.report, "1 nodes were not asked"],
])("%s leaves it healthy", (_, spoil, shown) => {
  expect(statusOf(spoil)).toEqual({
    healthy: true,
    text: typeof shown === "string" ? expect.stringContaining(shown) : expect.stringMatching(shown),
  });
});

test.each([
  [({ server }) => (server.status = "off"), "its server is off"],
  [({ observed }) => observed.servers.value.pop(), "Hetzner has no such server"],
  [
    ({ observed }) => observed.servers.value.push({ name: "left\u001b[2J" }),
    "Hetzner has the server left[2J, which is not in the stack",
  ],
  [({ node }) => (node.ready = false), "its Node is not Ready"],
  [({ cluster }) => cluster.nodes.pop(), "it has no Node"],
  [({ worker }) => (worker.report = { failure: "no answer in time" }), "no answer in time"],
  [({ worker }) => (worker.report.value.k3s = "stopped"), "k3s is stopped"],
  [({ worker }) => delete worker.group, "it is no longer in the spec"],
  [
    ({ cluster, worker }) => (cluster.handshakes[worker.name] = 201),
    "no WireGuard handshake with it for 201 s",
  ],
  [({ cluster, worker }) => (cluster.handshakes[worker.name] = null), "never had a WireGuard handshake"],
  [({ cluster }) => (cluster.nodes = null), "The Kubernetes API does not answer on any control plane"],
  [({ cluster }) => cluster.members.push("ghost"), "etcd has the member ghost"],
  [({ cluster }) => (cluster.members = null), "No control plane could list etcd's members"],
  [({ observed }) => (observed.bucket = { value: null }), "The bucket holds no snapshot"],
  [({ worker }) => (worker.report.value.certificatesEnd = inDays(29)), "expires on 2027-01-30: raise"],
])("case %# is unhealthy", (spoil, message) => {
  expect(statusOf(spoil)).toEqual({ healthy: false, text: expect.stringContaining(message) });
});

test("500 nodes fit on one screen, with the one that is down", () => {
  const { text } = statusOf(({ node }) => (node.ready = false), 500);
  expect([
    text.split("\n").length < 24,
    /-500 .* NotReady/.test(text),
    text.includes("and 499 more"),
  ]).toEqual([true, true, true]);
});

test("hosts and an API that never answer are given up on together", async () => {
  const never = () => new Promise(() => undefined);
  pulumiJson.mockResolvedValue({ value: { deployment: { resources: resourcesOf({}) } } });
  runStep.mockImplementation(never);
  jest.spyOn(CloudApi, "fromEnvironment").mockReturnValue({ list: never, get: never });
  const { servers, cost, nodes } = await observe(known(await openCluster({})));
  expect([servers, cost, ...nodes.map(({ report }) => report)]).toEqual(
    Array(4).fill({ failure: "no answer in time" }),
  );
});
