import { ENABLE_LOOP, PUBLISH, UPDATE_GROUPS } from "../../components/autoscale/steps";
import {
  ask,
  AUTOSCALER,
  bought,
  configMap,
  GROUP,
  inProject,
  lease,
  LOOP,
  loopSecret,
  NEW,
  onCloud,
  published,
  secondsAgo,
  server,
  settingsOfLoop,
  UPDATE,
} from "./world/autoscaled";
import { CLUSTER, coordinator } from "./world/cluster";
import { passes, refuses } from "./world/expect";
import { failure, Host } from "./world/host";

const SETTINGS = {
  ...CLUSTER,
  ...{ drainSeconds: 400, bootSeconds: 100, maxUnavailable: 1 },
  ...{ protect: false, protectControlPlanes: false, awaitReady: true },
  groups: [GROUP],
  update: { seconds: 900 },
};
const STATUS = configMap("cluster-autoscaler-status", {
  status: `autoscalerStatus: Running\nnodeGroups:\n- health:\n    status: Healthy\n  name: ${GROUP}\n`,
});
const OUTDATED = { notes: { settings: "old" } };
const LEAVING = { spec: { taints: [{ key: "ToBeDeletedByClusterAutoscaler" }] } };
const HELD = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const predecessor = (id, more) => onCloud(`fixed-${id}`, id, { ...more, labels: { pool: "burst" } });

/** After a restore, so the autoscaler is paused. */
function updating(nodes, servers, { group, ...changes } = {}) {
  const { host, cluster, cloud } = inProject(["a", ...nodes], servers);
  cluster.objects.push(
    loopSecret(published(group)),
    lease(LOOP),
    lease(AUTOSCALER, { holder: "restore" }),
    STATUS,
  );
  const input = { nodes: { a: true }, published: "1" };
  return {
    host,
    cluster,
    cloud,
    run: () => host.step(UPDATE_GROUPS, { settings: { ...SETTINGS, ...changes }, input }),
    paused: () => cluster.find("leases", AUTOSCALER).length > 0,
  };
}

test("an outdated node is held, staged and rolled; only then has it its digest, and the autoscaler its Lease", async () => {
  const nodes = [bought(1, OUTDATED), bought(2), bought(3, { ...OUTDATED, ready: "Unknown" })];
  const { host, cluster, run, paused } = updating(nodes, [server(1), server(2), server(3)]);
  const states = [];
  const observe = () =>
    states.push([cluster.note("burst-1", "settings"), nodes[0].metadata.annotations[HELD], paused()]);
  host.fake({
    ssh: (args) => {
      if (args.at(-2) !== "192.0.2.1") return failure("ssh: Connection timed out", 255);
      if (!args.at(-1).includes("'k3s/join.sh'")) return "{}";
      observe();
      return JSON.stringify({ revision: NEW, nonce: "1", upgrade: true });
    },
  });
  cluster.onDrain = () => void observe();
  const running = run();
  await passes(running);
  observe();
  expect(states).toEqual([
    [undefined, "true", true],
    [undefined, "true", true],
    ["new", "true", false],
  ]);
  expect(cluster.changes()).toEqual(
    ["cordon", "drain", "start", "uncordon"].map((verb) => `${verb} burst-1`),
  );
  expect((await running).stderr).toContain("warning: burst-3 is down or being deleted");
  expect([cluster.note("burst-3", "settings"), host.called(/^ssh .* 192\.0\.2\.2 /)]).toEqual([
    undefined,
    [],
  ]);
  expect(cluster.find("leases", UPDATE)).toHaveLength(1);
});

test("a node whose steps fail stops the update, even if they have taken it down", async () => {
  const { host, cluster, run, paused } = updating([bought(1, OUTDATED)], [server(1)]);
  host.fake({
    ssh: (args) => {
      if (args.at(-1) === "true") return "";
      cluster.node("burst-1").status.conditions[0].status = "Unknown";
      return failure("Timeout, server not responding", 255);
    },
  });
  const { stderr } = await refuses(run(), "burst-1 could not be given its pool's settings");
  expect(stderr).toContain("server not responding");
  expect([cluster.changes(), cluster.note("burst-1", "settings"), paused()]).toEqual([[], undefined, true]);
});

test("nothing is staged while a server joins under earlier settings", async () => {
  const { host, cluster, run } = updating([bought(1, OUTDATED)], [server(1)]);
  cluster.put(lease(LOOP, { settled: "secret-0" }));
  await refuses(run(), "no server is joining under earlier settings");
  expect(host.called(/^curl|patch node/)).toEqual([]);
});

test("a successor pool is reserved and awaited, under the user's own CNI too, once the autoscaler is back", async () => {
  const { host, cluster, run } = updating([predecessor(8)], [], { awaitReady: false });
  cluster.objects = cluster.objects.filter((object) => object !== STATUS);
  const events = [() => cluster.put(STATUS), () => cluster.nodes.push(bought(1))];
  const jobs = [];
  host.fake({
    sleep: () => {
      jobs.push(cluster.find("jobs").map(({ spec }) => [spec.parallelism, spec.template.spec.nodeSelector]));
      events.shift()();
      return "";
    },
  });
  await passes(run());
  expect(jobs).toEqual([[], [[1, { "hetzner-k3s/node-group": GROUP }]]]);
});

test("a server that cannot join ends the wait for min, with its reason", async () => {
  const { host, cluster, run } = updating([], [], { group: { min: 1 } });
  const failed = (at, reason) => JSON.stringify({ group: GROUP, at, reason });
  cluster.put(
    configMap("hetzner-k3s-join-failures", {
      "burst-1": failed(secondsAgo(60), "before this update"),
      "burst-2": failed(secondsAgo(-600), "apt has no such package"),
    }),
  );
  await refuses(run(), /^burst-2 cannot join: apt has no such package\nNo node was retired/);
  expect(host.called(/^sleep/)).toEqual([]);
});

describe("a server", () => {
  const about = (query, nodes, more) =>
    ask(new Host(), query, { nodes, settings: SETTINGS, published: published(), ...more });

  test("is due if it has joined a wanted group, stays, and lacks the digest, the protection or its Node", async () => {
    const nodes = [
      bought(1, OUTDATED),
      bought(2),
      bought(3, { notes: { protected: "true" } }),
      bought(5, { ...OUTDATED, ...LEAVING }),
      ...[7, 8, 9].map((id) => bought(id, OUTDATED)),
    ];
    const servers = [
      ...[1, 2, 3, 4, 5].map((id) => server(id)),
      server(6, { labels: { "hetzner-k3s/joined": undefined } }),
      server(7, { labels: { "hcloud/node-group": "old" } }),
      server(8, { labels: { "hetzner-k3s/cluster": "other" } }),
      server(9, { status: "deleting" }),
    ];
    expect(await about("update::due($servers; $published).id", nodes, { servers })).toEqual([1, 3, 4]);
  });

  test.each([
    ["whose Node reports", [bought(1)], [server(1)], false, true],
    ["that answered and has no Node", [], [server(1)], true, true],
    ["that is silent and has no Node", [], [server(1)], false, false],
    ["that is leaving", [bought(1, LEAVING)], [server(1)], true, false],
    ["that is gone", [bought(1)], [], true, false],
  ])("%s is told from one that serves", async (_, nodes, servers, wasUp, serves) => {
    expect(await about('update::serves($servers; "burst-1"; $wasUp)', nodes, { servers, wasUp })).toEqual([
      serves,
    ]);
  });
});

test("a group is short of its min, and of a Ready node for each living one that it replaces, up to its max", async () => {
  const own = [bought(1), bought(2, { ready: "False" }), bought(3, LEAVING)];
  const nodes = [
    ...own,
    predecessor(6),
    predecessor(7),
    predecessor(8),
    predecessor(9, { ready: "Unknown" }),
  ];
  const shortfalls = (group) =>
    ask(new Host(), "update::shortfalls($published)", {
      nodes,
      settings: SETTINGS,
      published: published(group),
    });
  expect(await shortfalls({ min: 4 })).toEqual([
    `${GROUP} has 3 of the 4 nodes of its min`,
    `${GROUP} has 1 of the 3 Ready nodes that are to take over`,
  ]);
  expect(await shortfalls({ min: 1, max: 1 })).toEqual([]);
});

test("the join loop gets its settings and input as one, and is resumed only if a restore has paused it", async () => {
  const { host, cluster } = coordinator(["a"]);
  const settings = JSON.stringify({ timeout: 400, groups: { [GROUP]: { min: 1 } } });
  const input = JSON.stringify({ privateKey: "hush", groups: { [GROUP]: { digest: "new" } }, rolled: "1" });
  for (const [holder, left] of [
    ["b", 1],
    ["restore", 0],
  ]) {
    cluster.put(lease(LOOP, { holder }));
    await passes(host.script(PUBLISH.script, ["a", settings, "{}"], { input }));
    expect(cluster.find("leases")).toHaveLength(left);
  }
  expect(settingsOfLoop(cluster)).toEqual({
    timeout: 400,
    privateKey: "hush",
    groups: { [GROUP]: { min: 1, digest: "new" } },
  });
  expect(host.calls.join()).not.toContain("hush");
});

test("a control plane starts the join loop", async () => {
  const { host } = coordinator(["a"]);
  await passes(host.fake({ ssh: () => undefined }).step(ENABLE_LOOP));
  expect([host.has(`/etc/systemd/system/${LOOP}.service`), host.units[LOOP]]).toEqual([true, "active"]);
});
