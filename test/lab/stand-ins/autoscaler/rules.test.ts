import { readFlags } from "./flags";
import { GroupState } from "./group-state";
import { groupNameOf } from "./hetzner";
import { Observer } from "./lease";
import { resolve } from "./orders";
import { blocker, Unneeded } from "./scale-down";
import { chooseScaleUp, leftOver } from "./scale-up";
import { readSettings } from "./settings";
import { fromExample, fromScratch } from "./templates";

const MINUTE = 60_000;
const NOW = Date.parse("2030-01-01T00:00:00Z");
const flagsOf = (...args) => readFlags(["--cloud-provider=hetzner", ...args]);
const FLAGS = flagsOf();
const GROUP = { name: "g", min: 0, max: 5, type: "cx23", location: "fsn1", labels: {}, taints: [] };
const TYPE = { architecture: "x86", cores: 2, memory: 4, disk: 40 };

const pod = (cpu = "0", spec = {}, metadata = {}) => ({
  metadata: {
    ...{ name: "p", namespace: "default", creationTimestamp: new Date(NOW).toISOString() },
    ...{ ownerReferences: [{ kind: "ReplicaSet", controller: true }], ...metadata },
  },
  spec: { containers: [{ resources: { requests: { cpu } } }], ...spec },
});
const host = (name, pods = [], { ready = "True", annotations, ...spec } = {}) => ({
  node: {
    metadata: {
      name,
      annotations,
      labels: { "kubernetes.io/hostname": name },
      creationTimestamp: new Date(NOW).toISOString(),
    },
    spec,
    status: {
      allocatable: { cpu: "2", memory: "4Gi", pods: "110" },
      conditions: [{ type: "Ready", status: ready }],
    },
  },
  pods,
});

describe("its configuration", () => {
  const settings = (config, env = {}) =>
    readSettings(
      {
        HCLOUD_TOKEN: "t",
        HCLOUD_ENDPOINT: "http://lab.test/v1",
        HCLOUD_CLUSTER_CONFIG: btoa(JSON.stringify(config)),
        ...env,
      },
      flagsOf("--nodes=0:6:cx23:fsn1:g", "--nodes=0:5:cx23:fsn1:h").nodes,
    );
  const both = (g = {}, h = {}) => ({ nodeConfigs: { g, h } });

  test("flags are read as Go reads them", () => {
    expect(
      flagsOf("--scan-interval=1m30s", "--nodes=1:3:CX23:FSN1:a", "--enforce-node-group-min-size"),
    ).toMatchObject({
      "scan-interval": 90_000,
      "enforce-node-group-min-size": true,
      nodes: [{ min: 1, max: 3, type: "cx23", location: "fsn1", name: "a" }],
    });
  });

  test.each([
    "--scan-intervals=1s",
    "--scan-interval=10",
    "--scan-interval",
    "--nodes=1:3:cx23:a",
    "--expander=cheap",
  ])("%s is refused", (flag) => expect(() => flagsOf(flag)).toThrow(/flag/));

  test("a group without settings, an unknown key and an unknown variable are refused", () => {
    expect(() => settings({ nodeConfigs: { g: {} } })).toThrow("no entry for the group h");
    expect(() => settings(both({ firewalls: [] }))).toThrow("firewalls");
    expect(() => settings(both(), { HCLOUD_FIREWALLS: "1" })).toThrow("HCLOUD_FIREWALLS");
    expect(
      settings(both(), { HCLOUD_CSI_PORT_9189_TCP: "x", HCLOUD_CSI_SERVICE_HOST: "x" }).groups,
    ).toHaveLength(2);
  });

  test.each([
    ["a missing firewall", both(), { HCLOUD_FIREWALL: "2" }, "not among the project's firewalls"],
    [
      "a foreign subnet",
      both({ subnetIPRange: "10.0.2.0/24" }),
      { HCLOUD_NETWORK: "1" },
      "not part of the network",
    ],
    [
      "11 servers in a placement group",
      both({ placementGroup: "1" }, { placementGroup: "1" }),
      {},
      "over 10",
    ],
  ])("%s is fatal", async (_, config, env, message) => {
    const api = {
      find: async (_, id) => (id === "1" ? { id: 1, subnets: [{ ip_range: "10.0.1.0/24" }] } : undefined),
    };
    await expect(resolve(api, settings(config, env), async () => [])).rejects.toThrow(message);
  });
});

test("a Node's group is its server's, and its own label counts only with no server", () => {
  const servers = [
    { id: 1, name: "a", labels: { "hcloud/node-group": "g" } },
    { id: 2, name: "b", labels: {} },
  ];
  const of = (name, providerID) =>
    groupNameOf(
      { metadata: { name, labels: { "hcloud/node-group": "own" } }, spec: { providerID } },
      servers,
    );
  expect([of("x", "hcloud://1"), of("a"), of("b"), of("a", "k3s://a")]).toEqual(["g", "g", undefined, "own"]);
});

describe("scaling up", () => {
  const offer = (group = {}, type = TYPE, room = 5) => ({
    template: fromScratch({ ...GROUP, ...group }, type, [], FLAGS),
    room,
  });
  const count = (pods, one = offer()) => chooseScaleUp(pods, [], [one], FLAGS.expander)?.count ?? 0;
  const thrice = (one) => [one, one, one];
  const apart = {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { labelSelector: {}, topologyKey: "kubernetes.io/hostname" },
    ],
  };

  test.each([
    ["small pods share a node", thrice(pod("600m")), 1],
    ["100m is set aside on each node", thrice(pod("1")), 3],
    ["a pod larger than the type gets none", [pod("3")], 0],
    ["a host port is taken once", thrice(pod("0", { containers: [{ ports: [{ hostPort: 80 }] }] })), 3],
    ["anti-affinity keeps pods apart", thrice(pod("0", { affinity: { podAntiAffinity: apart } })), 3],
    [
      "the template has no label for the system",
      [pod("0", { nodeSelector: { "kubernetes.io/os": "linux" } })],
      0,
    ],
    ["the maximum holds", Array(9).fill(pod("1")), 5],
  ])("%s", (_, pods, expected) => expect(count(pods)).toBe(expected));

  test("a tainted group is for pods that tolerate it", () => {
    const tainted = offer({ taints: [{ key: "k", value: "v", effect: "NoSchedule" }] });
    const tolerating = (value) => [pod("0", { tolerations: [{ key: "k", value }] })];
    expect([[pod()], tolerating("w"), tolerating("v")].map((pods) => count(pods, tainted))).toEqual([
      0, 0, 1,
    ]);
  });

  test("the group that wastes least is chosen", () => {
    const offers = [offer({}, { ...TYPE, cores: 16 }), offer()];
    expect(chooseScaleUp([pod("1")], [], offers, FLAGS.expander).offer).toBe(offers[1]);
  });

  test("a copy of a Node loses its passing taints and ordinary pods, and takes pods that wait", () => {
    const taints = ["node.kubernetes.io/not-ready", "joining"].map((key) => ({ key, effect: "NoSchedule" }));
    const copy = fromExample(host("a", [pod("2")], { taints }), flagsOf("--startup-taint=joining"));
    expect(leftOver([pod("2"), pod("1")], [copy])).toEqual([pod("1")]);
  });
});

describe("scaling down", () => {
  const annotated = (safe) => ({ annotations: { "cluster-autoscaler.kubernetes.io/safe-to-evict": safe } });
  const budget = {
    metadata: { namespace: "tight" },
    spec: { selector: {} },
    status: { disruptionsAllowed: 0 },
  };

  test.each([
    ["a replicated pod", pod(), false],
    ["a bare pod", pod("0", {}, { ownerReferences: [] }), true],
    ["a bare pod that is safe to evict", pod("0", {}, { ownerReferences: [], ...annotated("true") }), false],
    ["a pod that is not safe to evict", pod("0", {}, annotated("false")), true],
    ["an emptyDir on disk", pod("0", { volumes: [{ name: "v", emptyDir: {} }] }), true],
    ["an emptyDir in memory", pod("0", { volumes: [{ name: "v", emptyDir: { medium: "Memory" } }] }), false],
    ["a young system pod", pod("0", {}, { namespace: "kube-system" }), true],
    [
      "an old system pod",
      pod("0", {}, { namespace: "kube-system", creationTimestamp: "2029-01-01T00:00:00Z" }),
      false,
    ],
    ["a pod with no budget left", pod("0", {}, { namespace: "tight" }), true],
  ])("whether %s keeps its node", (_, one, blocks) =>
    expect(blocker(one, [budget], FLAGS, NOW) !== undefined).toBe(blocks),
  );

  const due = (hosts, minutes) => {
    const unneeded = new Unneeded(FLAGS);
    const names = hosts.map(({ node }) => node.metadata.name);
    for (const now of [NOW, NOW + minutes * MINUTE]) unneeded.update(hosts, names, [], now);
    return names.filter((_, index) => unneeded.isDue(hosts[index], NOW + minutes * MINUTE));
  };

  test("a ready node goes after 10 minutes, and an unready one after 20", () => {
    const hosts = [host("a"), host("b", [], { ready: "Unknown" })];
    expect([9, 11, 21].map((minutes) => due(hosts, minutes))).toEqual([[], ["a"], ["a", "b"]]);
  });

  test("of two nodes that could take each other's pods, one goes", () => {
    expect(due([host("a", [pod("500m")]), host("b", [pod("500m")])], 11)).toEqual(["a"]);
  });

  test("a busy node and an annotated one stay", () => {
    const annotations = { "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true" };
    expect(due([host("a", [pod("1100m")]), host("b", [], { annotations })], 11)).toEqual([]);
  });

  test("a node that had to stay is not looked at for five minutes", () => {
    const unneeded = new Unneeded(FLAGS);
    unneeded.update([host("a", [pod()])], ["a"], [], NOW);
    const after = (minutes) => (
      unneeded.update([host("a")], ["a"], [], NOW + minutes * MINUTE),
      unneeded.has("a")
    );
    expect([after(4), after(6)]).toEqual([false, true]);
  });
});

describe("a group's state", () => {
  const sighting = (servers, nodes = []) => ({
    servers,
    nodes,
    registered: new Set(nodes.map(({ spec }) => spec.providerID)),
  });

  test("servers with no Node are given up after 15 minutes, down to the minimum", () => {
    const state = new GroupState({ ...GROUP, min: 1 }, FLAGS);
    const at = (minutes) => (state.update(sighting(["1", "2"]), NOW + minutes * MINUTE), state.abandoned);
    expect([at(0), at(14), at(16)]).toEqual([[], [], ["1"]]);
  });

  test("only its own scale-up counts as upcoming", () => {
    const state = new GroupState(GROUP, FLAGS);
    state.update(sighting(["1"]), NOW);
    expect(state.upcoming(NOW)).toBe(0);
    state.grew(1, NOW);
    expect(state.upcoming(NOW)).toBe(2);
  });

  test("a Node that registers and never starts backs the group off", () => {
    const state = new GroupState(GROUP, flagsOf("--max-node-provision-time=1m"));
    state.grew(1, NOW);
    state.update(
      sighting(["1"], [host("a", [], { ready: "False", providerID: "1" }).node]),
      NOW + 2 * MINUTE,
    );
    expect([6, 8].map((minutes) => state.mayGrow(NOW + minutes * MINUTE))).toEqual([false, true]);
  });

  test("the back-off doubles up to 30 minutes", () => {
    const state = new GroupState(GROUP, FLAGS);
    const after = (index) => (
      state.failed("", "", NOW + index * 31 * MINUTE),
      state.backoff.duration / MINUTE
    );
    expect([0, 1, 2, 3].map(after)).toEqual([5, 10, 20, 30]);
  });
});

test("another holder's Lease lasts for its own duration from when it was first seen", () => {
  const observer = new Observer();
  const record = {
    holderIdentity: "other",
    leaseDurationSeconds: 600,
    renewTime: "2000-01-01T00:00:00.000000Z",
  };
  expect([0, 9, 10].map((minutes) => observer.mayTake(record, "me", NOW + minutes * MINUTE))).toEqual([
    false,
    false,
    true,
  ]);
});
