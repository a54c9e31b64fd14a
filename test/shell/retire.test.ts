import { RETIRE } from "../../components/k3s/steps";
import { bought, GROUP, lease, LOOP, loopSecret, settingsOfLoop, UPDATE } from "./world/autoscaled";
import { ca, CLUSTER, coordinator, dead, localVolume, node, remember, SILENT, urlOf } from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure } from "./world/host";

/** A cluster of `nodes`, of which `wanted` are to stay. */
function retiring(nodes, wanted, changes = {}) {
  const { host, cluster } = coordinator(nodes);
  const settings = { ...CLUSTER, drainSeconds: 400, ...changes };
  const input = { nodes: Object.fromEntries(wanted.map((name) => [name, true])), rolled: "1" };
  return { host, cluster, run: () => host.step(RETIRE, { settings, input }), harm: () => cluster.changes() };
}

async function refusesUntouched({ run, harm }, message) {
  await refuses(run(), message);
  expect(harm()).toEqual([]);
}

const removal = (name) => [`delete node ${name}`, `delete secret ${name}.node-password.k3s`];

test("all that leave are cordoned, then drained, then deleted, and the step names those that stay", async () => {
  const { run, harm } = retiring(["a", "w1", "w2", "w3"], ["w3", "a"]);
  expect(await passes(run())).toEqual({ wanted: ["a", "w3"] });
  expect(harm()).toEqual([
    "cordon w1",
    "cordon w2",
    "drain w1",
    "drain w2",
    ...removal("w1"),
    ...removal("w2"),
  ]);
});

describe("a retired worker cannot register again", () => {
  test("from before its Node is deleted, and the list keeps the last thousand", async () => {
    const { run, cluster } = retiring(["a", "w1", dead("w2"), "w3"], ["a", "w3"]);
    const earlier = Array.from({ length: 1000 }, (_, at) => `old-${at}/host`);
    cluster.retired = earlier;
    let atDeletion;
    cluster.onDelete = () => (atDeletion ??= cluster.retired);
    await passes(run());
    expect(atDeletion).toEqual([...earlier.slice(2), "w1/host of w1", "w2/host of w2"]);
  });

  test("or its Node is not deleted", async () => {
    const { host, run, cluster } = retiring(["a", "w1"], ["a"]);
    host.spoil("k3s apply", failure());
    await refuses(run(), "the list of retired workers is up to date");
    expect(cluster.node("w1")).toBeDefined();
  });

  stopsWithoutAnswer(["k3s get validatingadmissionpolicies"], () => {
    const scenario = retiring(["a", "w1"], ["a"]);
    return { ...scenario, harm: () => scenario.harm().filter((change) => change.startsWith("delete")) };
  });
});

test("a dead worker goes without a drain", async () => {
  const { run, harm } = retiring(["a", dead("w1")], ["a"]);
  await passes(run());
  expect(harm()).toEqual(["cordon w1", ...removal("w1")]);
});

test("a wanted node that an earlier update left cordoned is uncordoned, and one that a person cordoned is not", async () => {
  const spec = { unschedulable: true };
  const { run, harm } = retiring(
    ["a", node("w1", { spec, notes: { cordoned: "true" } }), node("w2", { spec })],
    ["a", "w1", "w2"],
  );
  await passes(run());
  expect(harm()).toEqual(["uncordon w1"]);
});

describe("owners", () => {
  const nodes = () => [
    "a",
    "w1",
    node("w2", { notes: { owner: "stack" } }),
    node("w3", { notes: { owner: "autoscaler" } }),
    node("w4", { labels: { cluster: "other" } }),
  ];

  test.each([
    ["the stack retires its own Nodes and those with no owner", undefined, ["a", "w3", "w4"]],
    ["another owner retires only its own", "autoscaler", ["a", "w1", "w2", "w4"]],
  ])("%s", async (_, owner, left) => {
    const { run, cluster } = retiring(nodes(), ["a"], { owner });
    await passes(run());
    expect(cluster.nodes.map(({ metadata }) => metadata.name)).toEqual(left);
  });
});

test.each([
  ["no list of nodes", '{"rolled": "1"}', CLUSTER],
  ["no cluster", '{"nodes": {"a": true}}', { timeout: 400 }],
])("with %s, it takes nobody for departed", async (_, input, settings) => {
  const { host, harm } = retiring(["a", "w1"], []);
  const { stderr } = await refuses(
    host.script(RETIRE.script, ["a", JSON.stringify(settings), "{}"], { input }),
    /failed/,
  );
  expect(stderr).toContain("the step was not told its cluster and the nodes that are wanted");
  expect(harm()).toEqual([]);
});

test("a protected node stays", () =>
  refusesUntouched(
    retiring(["a", node("w1", { notes: { protected: "true" } })], ["a"]),
    "w1 would be retired, and the cluster is protected",
  ));

describe("a local volume", () => {
  function withVolume(on, discardLocalVolumes = []) {
    const scenario = retiring(["a", "w1"], ["a"], { discardLocalVolumes });
    scenario.cluster.persistentvolumes = [localVolume(on)];
    return scenario;
  }

  test("keeps its node", () =>
    refusesUntouched(withVolume("w1"), "the volumes disk (shop/data) are on the disks of nodes"));

  test.each([
    ["on a node that stays", "a", []],
    ["whose node is named as discardable", "w1", ["w1"]],
    ["whose pool is named as discardable", "w1", ["main"]],
  ])("%s keeps none", async (_, on, discard) => {
    const { run, harm } = withVolume(on, discard);
    await passes(run());
    expect(harm()).toContain("delete node w1");
  });
});

describe("autoscaled nodes", () => {
  const scaled = { groups: [GROUP], update: { seconds: 900 } };
  const departed = (more) => bought(3, { ...more, labels: { "node-group": "old" } });

  test("stay in a wanted group, even while they join, and leave with a departed one", async () => {
    const joining = node("burst-1", { labels: { "node-group": GROUP } });
    const cordoned = bought(2, { spec: { unschedulable: true }, notes: { cordoned: "true" } });
    const foreign = bought(4, { labels: { cluster: "other", "node-group": "old" } });
    const { run, harm, cluster } = retiring(["a", joining, cordoned, departed(), foreign], ["a"], scaled);
    cluster.objects = [loopSecret(), { kind: "Job", metadata: { name: "reserve" } }];
    let held;
    cluster.onDrain = () => void (held = cluster.find("leases", UPDATE));
    expect(await passes(run())).toEqual({ wanted: ["a"], groups: [GROUP] });
    expect(harm()).toEqual(["uncordon burst-2", "cordon burst-3", "drain burst-3", ...removal("burst-3")]);
    expect(held).toMatchObject([{ spec: { leaseDurationSeconds: 900 } }]);
    expect(cluster.objects).toEqual([loopSecret()]);
  });

  test("of a departed group are kept by protection, and by a local volume", async () => {
    const guarded = departed({ notes: { protected: "true" } });
    await refusesUntouched(retiring(["a", guarded], ["a"], scaled), "the cluster is protected");
    const scenario = retiring(["a", departed()], ["a"], scaled);
    scenario.cluster.persistentvolumes = [localVolume("burst-3")];
    await refusesUntouched(scenario, "the volumes disk");
  });

  test("are drained only once a join loop that the spec has dropped is idle", async () => {
    const scenario = retiring(["a", bought(1)], ["a"]);
    const { cluster, run, harm } = scenario;
    cluster.objects = [loopSecret(), lease(LOOP, { settled: "earlier" })];
    await refusesUntouched(scenario, "no server is joining under earlier settings");
    expect(settingsOfLoop(cluster)).toEqual({ cluster: "shop", mesh: null, groups: {} });

    cluster.objects = [loopSecret(), lease(LOOP, { holder: "restore" })];
    await passes(run());
    expect([harm().slice(0, 2), cluster.find("leases")]).toEqual([["cordon burst-1", "drain burst-1"], []]);
  });

  test("leave no object in a cluster that never had any", async () => {
    const { host, run } = retiring(["a"], ["a"]);
    await passes(run());
    expect(host.called(/ (apply|create|delete) /)).toEqual([]);
  });
});

describe("a drain", () => {
  test.each([
    ["that a budget blocks", "Cannot evict pod as it would violate the pod's disruption budget", 3],
    ["that meets a pod with no controller", "cannot delete Pods that declare no controller", 1],
  ])("%s deletes no Node", async (_, reason, tries) => {
    const { run, harm, cluster } = retiring(["a", "w1"], ["a"]);
    cluster.onDrain = () => failure(reason);
    expect((await refuses(run(), "w1 could not be drained within 400 s")).stderr).toContain(reason);
    expect(harm()).toEqual(["cordon w1", ...Array(tries).fill("drain w1")]);
  });

  test("ends when its node dies", async () => {
    const { run, harm, cluster } = retiring(["a", "w1"], ["a"]);
    cluster.onDrain = () => {
      cluster.nodes[1] = dead("w1");
      return failure("timed out");
    };
    await passes(run());
    expect(harm()).toEqual(["cordon w1", "drain w1", ...removal("w1")]);
  });

  test("is not skipped when the question whether its node is down fails", async () => {
    const { host, run, harm } = retiring(["a", "w1"], ["a"]);
    host.spoil("jq cluster::down", failure());
    await refuses(run(), /drain.sh:\d+ failed/);
    expect(harm()).toEqual(["cordon w1"]);
  });
});

describe("etcd's quorum", () => {
  test("dead control planes leave first, and each only after the one before has left etcd", async () => {
    const { run, harm } = retiring(["a", "b", "c", "d", dead("e")], ["a", "b", "c"]);
    await passes(run());
    expect(harm().filter((change) => change.startsWith("delete node"))).toEqual([
      "delete node e",
      "delete node d",
    ]);
  });

  test("is kept when one of two that stay is down", () =>
    refusesUntouched(
      retiring(["a", dead("b"), "c"], ["a", "b"]),
      "etcd would lose its quorum without c, since b is down",
    ));

  test("is kept when that one has just died, and its Node still looks well", () => {
    const scenario = retiring(["a", "b", "c"], ["a", "b"]);
    scenario.cluster.servers[urlOf("b")] = SILENT;
    return refusesUntouched(scenario, "since b is down");
  });

  test("is kept when something else answers in that one's place", () => {
    const scenario = retiring(["a", "b", "c"], ["a", "b"]);
    scenario.cluster.servers[urlOf("b")] = "<html>It works!</html>";
    return refusesUntouched(scenario, "since b is down");
  });

  test("is kept when none would stay", () =>
    refusesUntouched(retiring(["a"], []), "etcd would lose its quorum without a"));

  test("is checked again before each departure", async () => {
    const { run, harm, cluster } = retiring(["a", "b", "c", "d"], ["a", "b"]);
    cluster.onDelete = () => (cluster.servers[urlOf("b")] = SILENT);
    await refuses(run(), "since b is down");
    expect(harm()).not.toContain("delete node d");
  });

  test("a member that stays in etcd after its Node has gone stops the step", async () => {
    const { run, cluster } = retiring(["a", "b", "c"], ["a", "b"]);
    cluster.keepsMembers = true;
    await refuses(run(), "waiting until c has left etcd");
  });

  test("a voting member with no Node stops the step, unless it is wanted", async () => {
    const [stray, wanted] = [retiring(["a", "w1"], ["a"]), retiring(["a"], ["a", "b"])];
    for (const { cluster } of [stray, wanted]) cluster.members.push("b");
    await refusesUntouched(stray, "b is a voting member of etcd and has no Node");
    await passes(wanted.run());
  });

  test("the list that k3s makes up when etcd does not answer is not believed", () => {
    const scenario = retiring(["a", "w1"], ["a"]);
    scenario.host.spoil(
      "curl /db/info",
      JSON.stringify({ members: [{ name: "a-0a1b2c3d", peerURLs: ["https://a.test:2380"] }] }),
    );
    return refusesUntouched(scenario, "waiting until k3s lists etcd's members");
  });
});

describe("a retired control plane that is still among the API's endpoints", () => {
  function listing(...addresses) {
    const scenario = retiring(["a", "b", "c"], ["a"]);
    const endpoints = addresses.map((address) => ({ addresses: [address] }));
    scenario.cluster.endpointslices = [{ metadata: { name: "kubernetes" }, endpoints }];
    return { ...scenario, harm: () => [] };
  }

  test.each(["b", "c"])("holds the step up if it is %s", async (name) => {
    const { stderr } = await refuses(
      listing("a.test", `${name}.test`).run(),
      "have left the API's endpoints",
    );
    expect(stderr).toContain(`Cause: ${name} is still in the EndpointSlice`);
  });

  test("is found by its IPv6 address too", async () => {
    const { run, cluster } = listing("fd00::a", "fd00::b");
    cluster.hostOf = (name) => `[fd00::${name}]`;
    cluster.servers["https://[fd00::a]:6443"] = ca("shop");
    await refuses(run(), "Cause: b is still in the EndpointSlice");
  });

  test("is not taken for one that stays, or for another's", () => passes(listing("a.test", "bb.test").run()));

  stopsWithoutAnswer(["k3s get endpointslices"], () => listing("a.test"));
});

test("a coordinator that is rebooting waits until its Node is back", async () => {
  const scenario = retiring(["a", "w1"], ["a"]);
  remember(scenario.host, { rebooting: "earlier-boot", "reboot-wanted": 1 });
  await refusesUntouched(scenario, "waiting until this node is back after its reboot");
  scenario.cluster.nodes[0] = node("a", { notes: { "reboot-generation": "1" } });
  await passes(scenario.run());
});

describe("before it touches a node", () => {
  stopsWithoutAnswer(
    [
      ...["k3s get secrets,leases", "k3s get nodes", "k3s get persistentvolumes", "curl /db/info"],
      ...[
        "etcd::strays",
        "retire::workers",
        "retire::control_planes",
        "drain::protected",
        "drain::lost_volumes",
      ].map((query) => `jq ${query}`),
      ...["jq etcd::quorum_lost_by_retiring", "jq drain::schedulable"],
    ],
    () => retiring(["a", "b", "c", "w1"], ["a", "b"]),
  );
});

describe("before it lets a server go", () => {
  stopsWithoutAnswer(
    ["k3s patch node", "k3s drain", "k3s delete node", "k3s delete secret"],
    () => ({ ...retiring(["a", "w1"], ["a"]), harm: () => [] }),
    ["fails"],
  );
});
