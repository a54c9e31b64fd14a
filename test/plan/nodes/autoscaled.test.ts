import fc from "fast-check";
import { nodeConfigOf } from "../../../components/plan/addons/autoscaler-config";
import { planUpdate } from "../../../components/plan/nodes/repair";
import { planCluster } from "../../../components/plan/plan";
import { POOL, problems, report, ROBOT, spec } from "../specs";

const burst = (changes, autoscale = { min: 0, max: 20 }) => ({ ...POOL, autoscale, ...changes });
const withPool = (pool, changes) => spec({ workers: { burst: pool }, ...changes });
const PRIVATE = { network: { mode: "private" } };

test("a pool has a node group and no planned node, and its template is a fixed node's config", () => {
  const settings = { labels: { a: "b" }, taints: ["c=d:NoSchedule"], k3sConfig: { debug: true } };
  const { nodes, autoscaledPools } = report(withPool(burst(settings)));
  const [{ nodeGroup, k3sConfig, internalIps }] = autoscaledPools;
  expect(nodeGroup).toMatch(/^shop-burst-[\da-f]{5}$/);
  expect(new Set(internalIps.flat()).size).toBe(20);
  expect(nodes.map(({ k3sConfig }) => k3sConfig["node-taint"])).toEqual([
    ["node-role.kubernetes.io/control-plane:NoSchedule"],
  ]);

  const [, fixed] = report(withPool({ ...POOL, ...settings })).nodes;
  const filled = JSON.stringify(k3sConfig)
    .replace("<node-name>", fixed.name)
    .replaceAll("<node-ipv4>", fixed.internalIps[0]);
  const own = [`hcloud/node-group=${nodeGroup}`, `hetzner-k3s/node-group=${nodeGroup}`];
  expect(JSON.parse(filled)).toEqual({
    ...fixed.k3sConfig,
    "node-label": [...fixed.k3sConfig["node-label"], ...own].sort(),
  });
  // So both can exist during the update that turns one into the other.
  expect(fixed.name).not.toContain(nodeGroup);
  expect(internalIps.flat()).not.toContain(fixed.internalIps[0]);
});

test("its group and its addresses depend on neither its bounds nor other pools", () => {
  const [first] = report(withPool(burst({}, { max: 3 }))).autoscaledPools;
  const bounds = fc.tuple(fc.nat(3), fc.integer({ min: 3, max: 300 }), fc.nat(20));
  const holds = ([min, max, count]) => {
    const workers = { other: { ...POOL, count }, burst: burst({}, { min, max }) };
    const [pool] = report(spec({ workers })).autoscaledPools;
    expect([pool.nodeGroup, pool.internalIps.slice(0, 3)]).toEqual([first.nodeGroup, first.internalIps]);
  };
  fc.assert(fc.property(bounds, holds), { seed: 1, numRuns: 25 });
});

test.each([{ serverType: "cx33" }, { location: "nbg1" }, { image: "debian-13" }, { generation: 1 }])(
  "%j makes another group",
  (change) => {
    const groupOf = (pool) => report(withPool(pool)).autoscaledPools[0].nodeGroup;
    expect(groupOf(burst(change))).not.toBe(groupOf(burst()));
  },
);

test.each([
  [withPool(burst({ count: 2 })), "workers.burst.count: the pool has autoscale too"],
  [withPool(burst({ count: 0 })), "workers.burst.count: the pool has autoscale too"],
  [withPool(burst({}, { min: 3, max: 2 })), "workers.burst.autoscale.min: 3 is above max"],
  [withPool(burst({}, { min: 1 })), "workers.burst.autoscale.max: this is required"],
  [withPool(burst({}, { max: 0 })), "workers.burst.autoscale.max: 0 is not valid"],
  [withPool(burst({ skip: [1] })), "workers.burst.skip: "],
  [
    withPool(burst({ spread: true })),
    "workers.burst.spread: the autoscaler gives a pool one placement group",
  ],
  [withPool(burst({ labels: { "hcloud/node-group": "x" } })), 'workers.burst.labels["hcloud/node-group"]: '],
  [
    withPool(burst({ k3sConfig: { "node-ip": "10.64.0.2" } }, { max: 1 })),
    "workers.burst.k3sConfig.node-ip: ",
  ],
  [
    withPool(burst({ publicAddresses: ["a"] }), { publicAddresses: { a: { location: "fsn1" } } }),
    "workers.burst.publicAddresses: the autoscaler creates each server with its own IP address",
  ],
  [
    spec({ controlPlanes: { main: burst({}, { max: 3 }) } }),
    "controlPlanes.main.autoscale: control planes are members of etcd",
  ],
  [
    withPool(burst(), { name: "n".repeat(35) }),
    "has 47 characters, and its servers' names leave room for 46",
  ],
  [withPool(burst({}, { max: 2000 })), "the spec has 2001 nodes"],
  [withPool(burst(), { network: { podCidrs: ["10.128.0.0/20"] } }), "has room for only 16 of the 21 nodes"],
  [
    withPool(burst({}, { max: 253 }), { network: { nodeCidrs: ["10.8.0.0/24"] } }),
    "has 253 addresses for 254 nodes",
  ],
  [withPool(burst({}, { max: 100 }), PRIVATE), "the network would have 101 servers and load balancers"],
  [
    withPool(burst({}, { max: 62 }), { network: { mode: "private", nodeCidrs: ["10.8.0.0/24"] } }),
    "has 61 addresses for up to 62 autoscaled servers",
  ],
  [withPool(burst({ location: "ash" }), PRIVATE), 'workers.burst.location: "ash" is in us-east'],
  [
    withPool(burst(), { k3s: { version: "v1.33.7+k3s3" } }),
    "k3s.version: autoscaling needs Kubernetes 1.34 or later",
  ],
  [
    withPool(burst(), { k3s: { files: { "/etc/large": "x".repeat(500_001) } } }),
    "k3s.files: the workers' files have 500001 bytes",
  ],
  [withPool(burst(), { autoscaler: { release: "1.35.2" } }), "autoscaler.release: before 1.36.0"],
  [spec({ repair: { afterSeconds: 60 } }), "repair.enabled: this is required"],
  [spec({ repair: { enabled: true, afterSeconds: 5 } }), "repair.afterSeconds: 5 is not valid"],
])("refusal %#", (value, message) => expect(problems(value)).toEqual([expect.stringContaining(message)]));

test("an address that it may take is no fixed node's", () => {
  const [{ internalIps }] = report(withPool(burst())).autoscaledPools;
  const robot = { servers: { a: { ...ROBOT, privateIp: internalIps[19][0] } } };
  expect(problems(withPool(burst(), { robot }))).toEqual([
    expect.stringContaining(`would get ${internalIps[19][0]}`),
  ]);
});

test.each([
  [
    { loadBalancers: { web: { location: "fsn1" } }, workers: { burst: burst({}, { max: 25 }) } },
    "some of the 26 nodes",
  ],
  [{ network: { podCidrs: ["10.128.0.0/19"] } }, "the pod CIDR holds 32 nodes"],
  [{ k3s: { version: "v1.35.4+k3s1" } }, "tested only with Kubernetes 1.36"],
])("%j gets a warning", (changes, message) =>
  expect(report(withPool(burst(), changes)).warnings).toEqual([expect.stringContaining(message)]),
);

test("a load balancer may be in a zone that has only autoscaled nodes", () => {
  expect(
    problems(withPool(burst({ location: "ash" }), { loadBalancers: { web: { location: "ash" } } })),
  ).toEqual([]);
});

describe("the autoscaler's template", () => {
  function configOf(value) {
    const plan = planCluster(value, "default");
    const known = {
      config: report(value).autoscaledPools[0].k3sConfig,
      userData: "data",
      placementGroupId: "7",
    };
    return nodeConfigOf(plan, plan.autoscaled[0], known);
  }

  test.each([{}, PRIVATE])("has every label and taint that a pod may ask for, in %j", (network) => {
    const k3sConfig = { "node-label": ["e=f"], "node-taint": ["g:NoExecute"] };
    const { labels, taints, serverLabels } = configOf(
      withPool(burst({ labels: { a: "b" }, taints: ["c=d:NoSchedule"], k3sConfig }), network),
    );
    expect(labels).toMatchObject({
      ...{ a: "b", e: "f", "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": "fsn1-dc14" },
      ...{ "hetzner-k3s/pool": "burst", "hetzner-k3s/node-group": expect.stringMatching(/^shop-burst-/) },
    });
    expect(JSON.stringify(labels)).not.toContain("<");
    expect(taints).toEqual([
      { key: "c", value: "d", effect: "NoSchedule" },
      { key: "g", effect: "NoExecute" },
    ]);
    expect(serverLabels["hetzner-k3s/cluster"]).toBe("shop");
  });

  test("names a placement group only where all servers fit, and a subnet without planned addresses", () => {
    expect(configOf(withPool(burst({}, { max: 10 }), PRIVATE))).toMatchObject({
      placementGroup: "7",
      subnetIPRange: "10.0.0.0/18",
    });
    expect(configOf(withPool(burst({}, { max: 11 })))).toMatchObject({
      placementGroup: undefined,
      subnetIPRange: undefined,
    });
  });
});

test("only a cluster with autoscaling or repair has a join loop, and with repair each change pauses that", () => {
  const updateOf = (changes) => planUpdate(planCluster(spec(changes), "default"));
  const repair = { enabled: true };
  expect([updateOf({}), updateOf({ repair: { enabled: false } })]).toEqual([undefined, undefined]);
  expect(updateOf({ workers: { burst: burst() } })).toEqual({ seconds: 2700 });
  const digests = [{}, { csi: { enabled: true } }, { access: {} }].map(
    (changes) => updateOf({ repair, ...changes }).digest,
  );
  expect(new Set(digests).size).toBe(3);
  expect(updateOf({ repair, hcloudToken: "read-only" }).digest).toBe(digests[0]);
});
