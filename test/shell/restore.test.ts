import { RESTORE_CLEAR, RESTORE_LOAD, RESTORE_REVIVE } from "../../components/k3s/steps";
import { AUTOSCALER, LOOP, loopSecret } from "./world/autoscaled";
import { CLUSTER, coordinator, DATA, node, remember, WAL } from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, STATE } from "./world/host";
import { INPUT, joined, restartsOf, settingsFor } from "./world/install";

const LOG = `${WAL}/0.wal`;
const KEPT = `${DATA}/before-restore-r1/etcd/member/wal/0.wal`;
const RESTORING = `${STATE}/k3s/restoring`;
const restore = { id: "r1", snapshot: "monday" };

const lost = (host) => (host.has(LOG) && host.read(LOG) === "today" ? [] : ["the data"]);

describe("loading a snapshot", () => {
  function loading(changes = {}, { host, cluster } = coordinator(["a"])) {
    host.write(LOG, "today").write(`${DATA}/server/db/snapshots/monday`);
    cluster.onReset = () => {
      host.write(LOG, "monday");
      return failure(
        "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now",
      );
    };
    const settings = settingsFor(host, { phase: "load", restore, seenElsewhere: false, ...changes });
    return {
      host,
      cluster,
      run: () => host.step(RESTORE_LOAD, { settings, input: INPUT }),
      harm: () => lost(host),
    };
  }

  test("keeps the first copy of the old data, however often it runs, and leaves k3s stopped", async () => {
    const { host, run } = loading();
    expect(await passes(run())).toEqual({ loaded: true });
    await passes(run());
    expect([host.read(LOG), host.read(KEPT), host.has(RESTORING), host.units.k3s]).toEqual([
      "monday",
      "today",
      true,
      undefined,
    ]);
    expect(host.called(/^k3s server/)[0]).toContain(
      `--cluster-reset-restore-path=${DATA}/server/db/snapshots/monday`,
    );
  });

  test.each([
    ["this host", {}, { restores: "\nr1" }],
    ["another control plane", { seenElsewhere: true }, {}],
  ])("is not repeated if %s has been through it", async (_, changes, stored) => {
    const { host, run, harm } = loading(changes);
    remember(host, stored);
    expect(await passes(run())).toEqual({ loaded: false });
    expect([...harm(), ...restartsOf(host)]).toEqual([]);
  });

  test("that is not there stops nothing", async () => {
    const { host, run } = loading({ restore: { id: "r1", snapshot: "sunday" } });
    await refuses(run(), "snapshots/sunday here, and nothing was changed");
    expect(restartsOf(host)).toEqual([]);
  });

  test("a survivor must have data", async () => {
    const { host, run } = loading({ restore: { id: "r1" } });
    host.remove(WAL);
    await refuses(run(), "this host has no etcd data to restore from");
  });

  test.each([
    ["fails", failure("invalid snapshot")],
    ["ends without a word", {}],
  ])("puts the data back and starts k3s if the reset %s", async (_, answer) => {
    const { host, cluster, run, harm } = loading({}, await joined("a"));
    cluster.onReset = () => {
      host.write(LOG, "half");
      return answer;
    };
    await refuses(run(), "the cluster's data is as it was");
    expect([harm(), host.has(RESTORING), host.units.k3s]).toEqual([[], false, "active"]);
  });
});

describe("clearing another control plane", () => {
  function clearing(loaded = true) {
    const { host } = coordinator(["a"]);
    host.write(LOG, "today");
    const run = () => host.step(RESTORE_CLEAR, { settings: { ...CLUSTER, phase: "clear", restore, loaded } });
    return { host, run, harm: () => lost(host) };
  }

  test("sets its data aside", async () => {
    const { host, run } = clearing();
    await passes(run());
    expect([host.has(LOG), host.read(KEPT), host.has(RESTORING)]).toEqual([false, "today", true]);
  });

  test.each([
    ["no snapshot was loaded", false, {}],
    ["it has been through this restore", true, { restores: "\nr1" }],
  ])("does nothing if %s", async (_, loaded, stored) => {
    const { host, run, harm } = clearing(loaded);
    remember(host, stored);
    await passes(run());
    expect([...harm(), ...restartsOf(host)]).toEqual([]);
  });

  test("removes nothing under a k3s that does not stop", async () => {
    const { host, run, harm } = clearing();
    host.spoil("systemctl stop k3s", failure());
    await refuses(run(), "k3s could not be stopped");
    expect(harm()).toEqual([]);
  });

  stopsWithoutAnswer(["systemctl show k3s"], clearing);
  stopsWithoutAnswer(["cp", "mv before-restore"], clearing, ["fails"]);
});

test("reviving deletes the Nodes of control planes on earlier hosts and no other, and records the restore", async () => {
  const earlier = { labels: { host: "another" } };
  const { host, cluster } = coordinator(["a", node("b", earlier), "c", node("w1", earlier)]);
  const settings = settingsFor(host.write(RESTORING), { ...CLUSTER, phase: "revive", restore, loaded: true });
  const nodes = { a: { host: "host of a" }, b: { host: "host of b" } };
  await passes(host.step(RESTORE_REVIVE, { settings, input: { ...INPUT, nodes } }));
  expect(cluster.nodes.map(({ metadata }) => metadata.name)).toEqual(["a", "w1"]);
  expect([host.read(`${STATE}/k3s/restores`), host.has(RESTORING)]).toEqual(["\nr1", false]);
  expect(cluster.objects).toEqual([]);
});

test.each([
  ["the join loop and the autoscaler", {}, [LOOP, AUTOSCALER]],
  ["no user's own autoscaler beside repair", { groups: {}, repair: { afterSeconds: 300 } }, [LOOP]],
  ["nothing where the loop is idle", { groups: {} }, []],
])("a revived cluster pauses %s", async (_, published, paused) => {
  const { host, cluster } = coordinator(["a"]);
  cluster.objects = [loopSecret(published)];
  const settings = settingsFor(host, { ...CLUSTER, phase: "revive", restore, loaded: true });
  await passes(
    host.step(RESTORE_REVIVE, { settings, input: { ...INPUT, nodes: { a: { host: "host of a" } } } }),
  );
  expect(cluster.find("leases")).toMatchObject(
    paused.map((name) => ({ metadata: { name }, spec: { holderIdentity: "restore" } })),
  );
});

describe("reviving on a new host with the old coordinator's name, whose finalizer cannot remove the last voter", () => {
  function reviving() {
    const old = node("a", { labels: { host: "another" } });
    old.metadata.finalizers = ["wrangler.cattle.io/managed-etcd-controller"];
    const { host, cluster } = coordinator([old]);
    host.onStart = (unit) => unit === "k3s" && cluster.nodes.length === 0 && cluster.nodes.push(node("a"));
    const settings = settingsFor(host, { ...CLUSTER, phase: "revive", restore, loaded: true });
    const input = { ...INPUT, nodes: { a: { host: "host of a" } } };
    return { host, cluster, run: () => host.step(RESTORE_REVIVE, { settings, input }) };
  }

  test("takes the old Node and its password away before a kubelet starts", async () => {
    const { cluster, run } = reviving();
    await passes(run());
    expect(cluster.node("a").metadata.labels["hetzner-k3s/host"]).toBe("host of a");
    expect(cluster.changes()).toContain("delete secret a.node-password.k3s");
  });

  test("starts no kubelet while the old Node stays", async () => {
    const { host, run } = reviving();
    host.spoil("k3s patch node", failure());
    await refuses(run(), "the Node of the earlier a is deleted");
    expect(host.has(`${STATE}/k3s/active`)).toBe(false);
  });
});

test.each([
  ["and the earlier one is forgotten once k3s has started with that", true],
  ["and both are remembered while k3s starts with the earlier one", false],
])(
  "a snapshot from before a rotation is loaded with its own token, then gets the current one, %s",
  async (_, settled) => {
    const { host, cluster } = await joined("a");
    const dropIn = "/etc/rancher/k3s/config.yaml.d/15-token.yaml";
    const [used, sent] = [[], []];
    cluster.onReset = () => (
      used.push(JSON.parse(host.read(dropIn)).token),
      failure("membership has been reset")
    );
    cluster.onSupervisor = (token, next) =>
      token === "earlier" ? (next ? (sent.push(next), "200") : "405") : "401";
    host
      .write(`${DATA}/server/db/snapshots/monday`)
      .write(`${DATA}/server/token`, "K10abc::server:earlier\n");
    const settings = settingsFor(host, { restore });
    const input = { ...INPUT, snapshotToken: "earlier" };
    await passes(
      host.step(RESTORE_LOAD, { settings: { ...settings, phase: "load", seenElsewhere: false }, input }),
    );
    // As before-start.sh does, when the token in config.yaml works.
    const { onStart } = host;
    host.onStart = (unit) => {
      onStart?.(unit);
      if (settled && sent.length > 0 && host.has(dropIn)) host.remove(dropIn);
    };
    const nodes = { a: { host: "host of a" }, b: { host: "host of b" } };
    await passes(
      host.step(RESTORE_REVIVE, {
        settings: { ...settings, ...CLUSTER, phase: "revive", loaded: true },
        input: { ...INPUT, nodes },
      }),
    );
    expect([used, sent, host.has(`${STATE}/k3s/token-unsettled`)]).toEqual([["earlier"], ["hush"], !settled]);
  },
);
