import { AWAIT_NODE, DRAIN_NODE, REPORT, SNAPSHOTS } from "../../components/k3s/tasks";
import {
  CONFIG,
  coordinator,
  DATA,
  dead,
  localVolume,
  node,
  remember,
  SILENT,
  urlOf,
  VERSION,
} from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host, STATE } from "./world/host";
import { CA } from "./world/keys";
import { keyOf, peer } from "./world/mesh";

const input = { nodes: {} };
const SHARED = { cluster: "shop", timeout: 400 };

describe("draining one node", () => {
  function draining(target, changes, nodes = ["a", "b", "c", "w1"]) {
    const { host, cluster } = coordinator(nodes);
    const settings = {
      ...SHARED,
      node: target,
      purpose: "replace",
      dryRun: false,
      drainSeconds: 400,
      discardLocalVolumes: false,
      ...changes,
    };
    return {
      host,
      cluster,
      run: () => host.step(DRAIN_NODE, { settings, input }),
      harm: () => cluster.changes(),
    };
  }

  test.each([
    ["a live one", "w1", {}, undefined, true, ["cordon w1", "drain w1"]],
    ["a dry run", "w1", { dryRun: true }, undefined, true, []],
    ["a dead control plane", "c", {}, ["a", "b", dead("c")], false, ["cordon c"]],
    ["one without a Node", "w2", {}, undefined, false, []],
    ["the only one", "a", { purpose: "reboot" }, ["a"], true, []],
    [
      "a worker beside a dead control plane",
      "w1",
      {},
      ["a", "b", dead("c"), "w1"],
      true,
      ["cordon w1", "drain w1"],
    ],
  ])("%s", async (_, target, changes, nodes, alive, expected) => {
    const { run, harm } = draining(target, changes, nodes);
    expect([(await passes(run())).alive, harm()]).toEqual([alive, expected]);
  });

  const withVolume =
    (on) =>
    ({ cluster }) =>
      cluster.persistentvolumes.push(localVolume(on));
  const noted =
    (name, key) =>
    ({ cluster }) =>
      (cluster.node(name).metadata.annotations[`hetzner-k3s/${key}`] = "true");

  test.each([
    [
      "another control plane has just died",
      "b",
      ({ cluster }) => (cluster.servers[urlOf("c")] = SILENT),
      "etcd would lose its quorum without b",
    ],
    ["another is being rebooted", "b", noted("c", "cordoned"), "c is drained for a reboot"],
    ["it is protected", "b", noted("b", "protected"), "b is protected"],
    ["it holds a volume", "w1", withVolume("w1"), "the volumes disk are on the disk of w1"],
    ["it held one, and its Node is gone", "w2", withVolume("w2"), "the volumes disk are on the disk of w2"],
  ])("is refused if %s", async (_, target, spoil, message) => {
    const scenario = draining(target);
    spoil(scenario);
    await refuses(scenario.run(), message);
    expect(scenario.harm()).toEqual([]);
  });

  test.each([{ purpose: "reboot" }, { discardLocalVolumes: true }])(
    "a volume is no obstacle with %j",
    async (changes) => {
      const scenario = draining("w1", changes);
      withVolume("w1")(scenario);
      await passes(scenario.run());
    },
  );

  test("one that cannot be drained is uncordoned", async () => {
    const { cluster, run } = draining("w1");
    cluster.onDrain = () => failure("cannot delete Pods that declare no controller");
    await refuses(run(), "w1 could not be drained");
    expect(cluster.changes()).toEqual(["cordon w1", "drain w1", "uncordon w1"]);
  });

  stopsWithoutAnswer(["k3s get nodes", "curl db/info", "k3s get persistentvolumes"], () => draining("b"));
});

describe("waiting for a reboot", () => {
  function waiting(bootID, changes) {
    const { host, cluster } = coordinator([
      "a",
      node("w1", { spec: { unschedulable: true }, notes: { cordoned: "true" }, ...changes }),
    ]);
    cluster.node("w1").status.nodeInfo = { bootID };
    const settings = { ...SHARED, node: "w1", bootId: "first", bootSeconds: 400, awaitReady: true };
    return { cluster, run: () => host.step(AWAIT_NODE, { settings, input }) };
  }

  test.each([
    ["this command", {}, ["uncordon w1"]],
    ["a person", { notes: {} }, []],
  ])("a node that %s has cordoned", async (_, changes, expected) => {
    const { cluster, run } = waiting("second", changes);
    await passes(run());
    expect(cluster.changes()).toEqual(expected);
  });

  test.each([
    ["has not booted", "first", {}],
    ["is not Ready", "second", { ready: "False" }],
  ])("one that %s stays cordoned", async (_, boot, changes) => {
    const { cluster, run } = waiting(boot, changes);
    await refuses(run(), "w1 is back from its reboot");
    expect(cluster.changes()).toEqual([]);
  });
});

describe("snapshots", () => {
  test("those on the disk are listed with their tokens' hashes, and without while the API is down", async () => {
    const { host, cluster } = coordinator(["a"]);
    host
      .write(CONFIG, '{"etcd-snapshot-dir": "/srv/etcd"}')
      .write("/srv/etcd/one two", "data")
      .write("/srv/etcd/half.part");
    cluster.etcdsnapshotfiles = [
      {
        metadata: { annotations: { "etcd.k3s.cattle.io/snapshot-token-hash": "abc" } },
        spec: { snapshotName: "one two" },
      },
    ];
    const file = { name: "one two", bytes: 4, time: expect.any(Number) };
    expect(await passes(host.step(SNAPSHOTS))).toEqual({
      folder: "/srv/etcd",
      files: [{ ...file, tokenHash: "abc" }],
    });
    expect((await passes(host.spoil("k3s get", failure()).step(SNAPSHOTS))).files).toEqual([
      { ...file, tokenHash: null },
    ]);
    expect(cluster.changes()).toEqual([]);
  });

  test("one is taken on request", async () => {
    const { host } = coordinator(["a"]);
    expect(await passes(host.step(SNAPSHOTS, { settings: { save: "now" } }))).toMatchObject({
      saved: "now-1",
      files: [],
    });
  });
});

describe("the report", () => {
  const NOTHING = {
    pending: [],
    certificatesEnd: null,
    nodes: null,
    members: null,
    handshakes: null,
    lastSnapshot: null,
  };

  test("of a host without k3s", async () => {
    expect(await passes(new Host().step(REPORT))).toEqual({ ...NOTHING, k3s: "absent" });
  });

  test("of a control plane, which still answers when its API and etcd do not", async () => {
    const { host } = coordinator(["a", dead("w1")]);
    const members = {
      a: peer(1),
      w1: peer(11),
      w2: { revoked: true, roaming: peer(12) },
      gone: { revoked: true },
    };
    remember(host, { active: "old", staged: "new" })
      .write("/run/reboot-required")
      .write(`${DATA}/server/db/snapshots/one`);
    host
      .write(`${DATA}/agent/client-kubelet.crt`, CA.certificate)
      .write(`${STATE}/mesh/wg-mesh/public/roster.json`, JSON.stringify({ members }));
    host.fake({ wg: () => `${keyOf(11)}\t${Math.floor(Date.now() / 1000) - 500}\n${keyOf(12)}\t0\n` });
    const report = await passes(host.step(REPORT));
    expect(report).toMatchObject({
      k3s: "active",
      pending: ["restart", "reboot"],
      members: ["a"],
      lastSnapshot: expect.any(Number),
    });
    expect(report.nodes[1]).toEqual({
      name: "w1",
      ready: false,
      alive: false,
      cordoned: false,
      version: VERSION,
    });
    expect(report.handshakes).toEqual({ w1: expect.closeTo(510, -2), w2: null });
    expect(Math.round((report.certificatesEnd - Date.now() / 1000) / 86_400)).toBe(30);
    host.spoil("k3s get", failure()).spoil("curl db/info", SILENT);
    expect(await passes(host.step(REPORT))).toMatchObject({ k3s: "active", nodes: null, members: null });
  });
});
