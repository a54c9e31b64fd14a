import { CONFIG, dead, localVolume, node, remember, SILENT, urlOf } from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure } from "./world/host";
import { NEW, notes, OLD, REBOOT, RESTART, rolling, UPGRADE } from "./world/rolling";

test("with nothing changed, a dead worker is no obstacle and nothing is touched", async () => {
  const { run, harm, cluster } = rolling({ a: {}, w1: {} });
  cluster.nodes[1] = dead("w1", { notes });
  await passes(run());
  expect(harm()).toEqual([]);
});

describe("a Node that was deleted and has registered again", () => {
  // The plan still says so, from the last upgrade.
  const forgetful = (again) => {
    const scenario = rolling({ a: {}, w1: { upgrade: true, reboot: 1 } });
    scenario.cluster.nodes[1] = again("w1");
    return scenario;
  };

  test("is neither drained nor restarted, once its host has said what it runs", async () => {
    const { host, run, harm, cluster } = forgetful(node);
    host.fake({
      sleep: () => {
        cluster.nodes[1] = node("w1", { notes: { "active-revision": OLD, "reboot-generation": "1" } });
        return "";
      },
    });
    await passes(run());
    expect(harm()).toEqual([]);
  });

  test("stops the update untouched if its host does not", async () => {
    const { run, harm } = forgetful(node);
    await refuses(run(), "every Node says which revision its host runs");
    expect(harm()).toEqual([]);
  });

  test("is passed over if it is down", async () => {
    const { run, harm } = forgetful(dead);
    const { status, stderr } = await run();
    expect([status, harm()]).toEqual([0, []]);
    expect(stderr).toContain("w1 is down, and what it runs is unknown");
  });
});

test("control planes restart first and singly, the coordinator last of them, and none is drained", async () => {
  const { run, harm } = rolling({ w1: RESTART, a: RESTART, b: RESTART, c: {} }, { maxUnavailable: 3 });
  const { status, stderr } = await run();
  expect([status, stderr.match(/(?<=of 3: ).*/g)]).toEqual([0, ["b", "a", "w1"]]);
  expect(harm()).toEqual(["start b", "start a", "start w1"]);
});

test("it says how far it is, and what it waits for", async () => {
  const { host, run, cluster } = rolling({ a: RESTART, w1: RESTART, w2: RESTART }, { maxUnavailable: 2 });
  const { onRequest } = cluster;
  cluster.onRequest = (...args) => args[0].metadata.name === "w2" || onRequest(...args);
  host.fake({
    sleep: () => (host.called(/^sleep/).length > 0 && onRequest(cluster.node("w2"), "start", NEW)) || "",
  });
  expect((await run()).stderr.trim().split("\n")).toEqual([
    "restarting 1 of 3: a",
    "restarting 2 to 3 of 3: w1 w2",
    expect.stringMatching(/^restarting 2 to 3 of 3: waiting until w2 is back; gives up in 5[45]\d s$/),
    "done",
  ]);
});

test.each([
  [1, ["w1", "w2", "w3", "w4", "w5"]],
  [59, ["w1 w2", "w3 w4", "w5"]],
  [100, ["w1 w2 w3 and more"]],
])("%i percent of five workers restart as %j", async (maxUnavailablePercent, batches) => {
  const workers = Object.fromEntries([1, 2, 3, 4, 5].map((number) => [`w${number}`, RESTART]));
  const { run, cluster } = rolling({ a: {}, b: {}, c: {}, ...workers }, { maxUnavailablePercent });
  expect((await run()).stderr.match(/(?<=of 5: ).*/g)).toEqual(batches);
  expect(cluster.configMaps["hetzner-k3s-setup"].maxUnavailable).toBe(
    `${{ 1: 1, 59: 2, 100: 5 }[maxUnavailablePercent]}`,
  );
});

test("all Nodes are listed as often for six workers as for one", async () => {
  const listings = async (count) => {
    const workers = Array.from({ length: count }, (_, at) => [`w${at}`, at % 2 ? RESTART : UPGRADE]);
    const { host, run } = rolling({ a: {}, ...Object.fromEntries(workers) });
    await passes(run());
    return host.called(/get nodes --output/).length;
  };
  expect(await listings(6)).toBe(await listings(1));
});

test("a node that is gone or no longer due when its turn comes is left alone", async () => {
  const { run, harm, cluster } = rolling({ a: {}, w1: UPGRADE, w2: UPGRADE, w3: UPGRADE });
  cluster.onDrain = () => {
    cluster.onRequest(cluster.node("w2"), "start", NEW);
    cluster.nodes.pop();
  };
  await passes(run());
  expect(harm()).toEqual(["cordon w1", "drain w1", "start w1", "uncordon w1"]);
});

test("no answer about one of a batch is not taken for its absence", async () => {
  const { host, run, harm } = rolling({ a: {}, w1: UPGRADE, w2: UPGRADE }, { maxUnavailable: 2 });
  host.spoil("k3s metadata.name=w2", {});
  await refuses(run(), "the Kubernetes API lists the Nodes");
  expect(harm()).toEqual([]);
});

test("annotations are set, put back and removed with no restart, and those of others stay", async () => {
  const given = { "example.com/a": '{"b": "$(c) d"}\n', gone: "1" };
  const { run, harm, cluster } = rolling({ a: { annotations: given } });
  const { annotations } = cluster.node("a").metadata;
  annotations.theirs = "1";
  await passes(run());
  expect(annotations).toMatchObject(given);
  annotations["example.com/a"] = "edited";
  await passes(run());
  expect(annotations).toMatchObject(given);
  delete given.gone;
  await passes(run());
  expect([annotations.gone, annotations.theirs, annotations["example.com/a"], harm()]).toEqual([
    ...[undefined, "1", given["example.com/a"], []],
  ]);
});

test("an upgrade takes a snapshot, and drains each node", async () => {
  const { run, cluster } = rolling({ a: UPGRADE, w1: UPGRADE });
  await passes(run());
  const turn = (name) => ["cordon", "drain", "start", "uncordon"].map((action) => `${action} ${name}`);
  expect(cluster.changes()).toEqual(["etcd-snapshot save", ...turn("a"), ...turn("w1")]);
});

describe("no upgrade begins", () => {
  test("without a snapshot", async () => {
    const { run, harm, cluster } = rolling({ a: UPGRADE });
    cluster.copies = 0;
    await refuses(run(), "k3s took no snapshot of etcd, so nothing was upgraded");
    expect(harm()).toEqual([]);
  });

  test("with a snapshot that did not reach S3", async () => {
    const { host, run, harm } = rolling({ a: UPGRADE });
    host.write(CONFIG, JSON.stringify({ "etcd-s3": true, "etcd-s3-bucket": "b" }));
    await refuses(run(), "did not reach S3, so nothing was upgraded");
    expect(harm()).toEqual([]);
  });

  stopsWithoutAnswer(
    [
      "k3s etcd-snapshot",
      "jq roll::upgrades_control_plane",
      "jq etcd::backs_up",
      "jq roll::queue",
      "jq roll::next_batch",
      "jq roll::due_names",
      "k3s --field-selector metadata.name=a",
      "jq roll::node_count",
    ],
    () => rolling({ a: UPGRADE, w1: {} }),
  );
});

test("new keys for the backups are tried once", async () => {
  const { host, run, cluster } = rolling({ a: {} });
  host.write(CONFIG, JSON.stringify({ "etcd-s3": true, "etcd-s3-bucket": "b" }));
  await refuses(run(), "did not reach S3, so the cluster has no backups");
  cluster.copies = 2;
  await passes(run());
  await passes(run());
  expect(cluster.changes()).toEqual(["etcd-snapshot save", "etcd-snapshot save"]);
});

describe("etcd's quorum", () => {
  test.each([
    ["restart", RESTART],
    ["reboot", REBOOT],
  ])("no control plane may %s while another is silent", async (_, plan) => {
    const { run, harm, cluster } = rolling({ a: {}, b: plan, c: {} });
    cluster.servers[urlOf("c")] = SILENT;
    expect((await refuses(run(), "etcd keeps its quorum while b is away")).stderr).toContain(
      "only 1 of the other control planes are up",
    );
    expect(harm()).toEqual([]);
  });

  stopsWithoutAnswer(
    ["curl /db/info", "jq roll::is_control_plane", "jq etcd::quorum_lost_by_restarting"],
    () => rolling({ a: {}, b: RESTART, c: {} }),
  );
});

describe("the update stops at a node", () => {
  const two = (plan = RESTART) => rolling({ a: {}, w1: plan, w2: plan });

  test("that reports a failure", async () => {
    const { run, harm, cluster } = two();
    cluster.onRequest = ({ metadata }, _, __, nonce) =>
      (metadata.annotations["hetzner-k3s/failure"] = `${nonce} bad flag`);
    expect((await refuses(run(), "the rolling update has stopped")).stderr).toContain("w1: bad flag");
    expect(harm()).toEqual(["start w1"]);
  });

  test.each([
    ["that does not answer", RESTART, () => undefined, "it has not started its new revision"],
    ["whose Node is deleted", RESTART, (cluster) => cluster.nodes.splice(1, 1), "w1: it has no Node"],
    ["that is not back from its reboot", REBOOT, () => undefined, "it is not back from its reboot"],
  ])("%s", async (_, plan, happen, fault) => {
    const { run, harm, cluster } = two(plan);
    cluster.onRequest = () => happen(cluster);
    expect((await refuses(run(), "waiting until w1 is back")).stderr).toContain(fault);
    expect(harm().join()).not.toContain("w2");
  });

  test("that cannot be drained, and uncordons it", async () => {
    const { run, harm, cluster } = two(UPGRADE);
    cluster.onDrain = () => failure("cannot delete Pods that declare no controller");
    await refuses(run(), "w1 could not be drained");
    expect(harm()).toEqual(["cordon w1", "drain w1", "uncordon w1"]);
  });

  test("that cannot be asked", async () => {
    const { host, run } = two();
    host.spoil("k3s annotate", failure());
    await refuses(run(), "w1 is asked to start");
  });

  stopsWithoutAnswer(["jq roll::unanswered", "jq roll::failure"], () => {
    const scenario = two();
    return { ...scenario, harm: () => scenario.harm().filter((change) => change.includes("w2")) };
  });
});

describe("disruption budgets", () => {
  const pod = (on, ready = "True") => ({
    metadata: { name: `web-${on}`, namespace: "shop", uid: on },
    spec: { nodeName: on },
    status: { phase: "Running", conditions: [{ type: "Ready", status: ready }] },
  });

  function budgeted() {
    const scenario = rolling({ a: {}, w1: RESTART, w2: RESTART, w3: RESTART }, { maxUnavailable: 2 });
    const spec = { selector: { matchLabels: { app: "web" } } };
    scenario.cluster.poddisruptionbudgets = [
      { metadata: { name: "web", namespace: "shop" }, spec, status: { desiredHealthy: 1 } },
    ];
    scenario.cluster.pods = [pod("w1"), pod("w2")];
    return scenario;
  }

  test("keep two nodes of one budget apart, and the next waits until the pods are ready again", async () => {
    const { run, harm, cluster } = budgeted();
    const { onRequest } = cluster;
    cluster.onRequest = (...args) => {
      onRequest(...args);
      cluster.pods[0] = pod("w1", "False");
    };
    expect((await refuses(run(), "a disruption budget covers are ready again")).stderr).toContain(
      "shop/web-w1 is not ready",
    );
    expect(harm()).toEqual(["start w1", "start w3"]);
  });

  stopsWithoutAnswer(["k3s get poddisruptionbudgets", "k3s get pods", "jq roll::next_in_place"], budgeted);
});

describe("a new taint on a node with a local volume", () => {
  const taint = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" };
  const pod = (spec) => ({
    metadata: { name: "db", namespace: "shop" },
    spec: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }], ...spec },
    status: {},
  });

  function tainting(pods, taints = [taint]) {
    const scenario = rolling({ a: { ...RESTART, taints }, w1: {} });
    Object.assign(scenario.cluster, { pods, persistentvolumes: [localVolume("a")] });
    return scenario;
  }

  test.each([
    ["its pod does not tolerate it", [pod()]],
    [
      "its pod tolerates another effect",
      [pod({ tolerations: [{ operator: "Exists", effect: "NoExecute" }] })],
    ],
    ["it has no pod just now", []],
  ])("is refused if %s", async (_, pods) => {
    const { run, harm, cluster } = tainting(pods);
    await refuses(run(), /shop\/data on a .* scheduleOnControlPlanes: true/);
    expect([harm(), cluster.node("a").spec.taints]).toEqual([[], undefined]);
  });

  test.each([
    ["its pod tolerates it", ({ pods }) => (pods[0].spec.tolerations = [{ key: taint.key }])],
    ["the volume is another node's", (cluster) => (cluster.persistentvolumes = [localVolume("w1")])],
    ["it was added by hand", (cluster) => (cluster.node("a").spec.taints = [taint])],
  ])("is applied if %s", async (_, arrange) => {
    const { run, cluster } = tainting([pod()]);
    arrange(cluster);
    await passes(run());
    expect(cluster.node("a").spec.taints).toEqual([taint]);
  });

  test("is refused while the pods cannot be listed", () => {
    const { host, run } = tainting([pod()]);
    host.spoil("k3s get pods", failure());
    return refuses(run(), "the Kubernetes API lists the pods");
  });

  stopsWithoutAnswer(["k3s get persistentvolumes", "jq taints::newly_tainted"], () => tainting([]));
});

describe("a node that is to have no external IP any more", () => {
  function emptying() {
    const scenario = rolling({ a: {}, w1: RESTART });
    for (const { metadata } of scenario.cluster.nodes)
      metadata.annotations["k3s.io/external-ip"] = "192.0.2.1";
    return scenario;
  }

  test("loses k3s's record of it when its turn comes", async () => {
    const { run, cluster } = emptying();
    await passes(run());
    expect(cluster.nodes.map(({ metadata }) => metadata.annotations["k3s.io/external-ip"])).toEqual([
      "192.0.2.1",
      undefined,
    ]);
  });

  test("does not restart while that record stays", async () => {
    const { host, run, harm } = emptying();
    host.spoil("k3s external-ip", failure());
    await refuses(run(), "w1 has given up its external IPs");
    expect(harm()).toEqual([]);
  });
});

test("a new node with other addresses than planned fails the update", async () => {
  const { run, cluster } = rolling({ a: {}, w1: { internalIps: ["10.0.0.9"] } });
  cluster.nodes[1] = node("w1", { notes: { "active-revision": OLD } });
  expect((await refuses(run(), "has its planned addresses")).stderr).toContain(
    'w1: its InternalIP is ["10.0.0.1"], not ["10.0.0.9"]',
  );
});

test("protection is recorded on the Nodes, and only the labels and taints that the stack gave are taken away", async () => {
  const { run, cluster } = rolling({ a: {}, w1: {} }, { protectControlPlanes: true });
  const [given, theirs] = ["given", "theirs"].map((key) => ({ key, effect: "NoSchedule" }));
  const applied = JSON.stringify({ revision: OLD, labels: ["hetzner-k3s/given"], taints: [given] });
  cluster.nodes[1] = node("w1", {
    notes: { ...notes, applied },
    labels: { given: "1", theirs: "1" },
    spec: { taints: [given, theirs] },
  });
  await passes(run());
  expect(["a", "w1"].map((name) => cluster.note(name, "protected"))).toEqual(["true", undefined]);
  const { metadata, spec } = cluster.node("w1");
  expect([metadata.labels["hetzner-k3s/given"], metadata.labels["hetzner-k3s/theirs"], spec.taints]).toEqual([
    undefined,
    "1",
    [theirs],
  ]);
});

test.each([
  ["k3s patch node", "the Nodes have their labels and taints"],
  ["k3s apply", "the runtime is published"],
])("the update fails if `%s` does", async (call, message) => {
  const { host, run } = rolling({ a: {} }, { protect: true });
  host.spoil(call, failure());
  await refuses(run(), message);
});

test("the coordinator reboots last, after a drain, and only if that is due", async () => {
  const { host, run, harm } = rolling({ a: REBOOT, w1: REBOOT });
  remember(host, { "reboot-wanted": 1 });
  await passes(run());
  expect(harm()).toEqual(["cordon w1", "drain w1", "reboot w1", "uncordon w1", "cordon a", "drain a"]);
  expect(host.called(/systemctl reboot/)).toEqual([
    expect.stringMatching(/SESSION=\d+ flock \/usr\/local\/lib\/hetzner-k3s\/k3s-roll /),
  ]);

  const idle = rolling({ a: {} });
  await passes(idle.run());
  expect(idle.host.called(/reboot|ssh/)).toEqual([]);
});

test("for the autoscaler, a node that vanishes fails nothing, and the coordinator neither publishes nor reboots", async () => {
  const { host, run, cluster, harm } = rolling({ w1: UPGRADE, w2: RESTART }, { owner: "autoscaler" });
  remember(host, { "reboot-wanted": 1 });
  cluster.nodes.push(node("a", { notes }));
  cluster.node("w1").metadata.annotations["k3s.io/external-ip"] = "192.0.2.1";
  // The step's last list of Nodes still has it.
  cluster.onDrain = () => void cluster.nodes.shift();
  await passes(run());
  expect([harm(), cluster.note("w2", "active-revision")]).toEqual([
    ["cordon w1", "drain w1", "start w1", "start w2"],
    NEW,
  ]);
  expect([cluster.configMaps, host.called(/reboot/)]).toEqual([{}, []]);
});
