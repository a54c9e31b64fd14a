import { planCluster } from "../../components/plan/plan";
import { defaultClusterName } from "../../components/plan/nodes/pools";
import example from "../../examples/multi-region/cluster.json";
import { POOL, report, spec } from "./specs";

const names = (value) => report(value).nodes.map(({ name }) => name);

describe("names and addresses", () => {
  // Live clusters hold these. They were checked apart from the planner, with Python's hashlib and ipaddress.
  test("never change for the multi-region example", () => {
    const released = JSON.parse(JSON.stringify(example.controlPlanes).replaceAll("cpx22", "cx23"));
    expect(
      report({ ...example, controlPlanes: released, name: "shop" }).nodes.map(({ name, internalIps }) => [
        name,
        ...internalIps,
      ]),
    ).toEqual([
      ["shop-fsn-8c7cb-1", "10.68.110.166"],
      ["shop-hel-6ac48-1", "10.71.237.24"],
      ["shop-nbg-bcd9f-1", "10.85.120.181"],
      ["shop-asia-14b3f-1", "10.120.134.240"],
      ["shop-us-49b1a-1", "10.76.103.50"],
    ]);
  });

  test.each([{ location: "nbg1" }, { serverType: "cx33" }, { image: "debian-12" }, { generation: 1 }])(
    "%j makes new nodes",
    (change) => {
      const [, before] = report(spec()).nodes;
      const [, after] = report(spec({ workers: { eu: { ...POOL, ...change } } })).nodes;
      expect(after.name).not.toBe(before.name);
      expect(after.internalIps).not.toEqual(before.internalIps);
    },
  );

  test("a pool that becomes control planes gets new nodes", () => {
    expect(names(spec({ controlPlanes: { eu: POOL }, workers: {} }))).not.toContain(names(spec())[1]);
  });

  test("a skipped number is replaced by the next free one", () => {
    const workers = { eu: { ...POOL, count: 3, skip: [2] } };
    expect(
      names(spec({ workers }))
        .slice(1)
        .map((name) => name.at(-1)),
    ).toEqual(["1", "3", "4"]);
  });

  test("the default name keeps stacks apart, and is always a host name", () => {
    expect(defaultClusterName("shop", "prod")).toBe("shop-prod");
    const altered = ["a_b", "a.b", "A-b", "x".repeat(80), `${"x".repeat(80)}y`].map((stack) =>
      defaultClusterName("shop", stack),
    );
    expect(new Set([...altered, "shop-a-b"]).size).toBe(6);
    for (const name of altered) expect(name).toMatch(/^[a-z0-9][a-z0-9-]{0,30}[a-z0-9]$/);
  });

  test("the default ranges hold the largest cluster", () => {
    expect(report(spec({ workers: { eu: { ...POOL, count: 1999, spread: false } } }))).toMatchObject({
      nodes: { length: 2000 },
      warnings: [expect.stringContaining("creating 2000 servers in one update")],
    });
  });
});

describe("the coordinator", () => {
  const controlPlanes = { b: POOL, a: { ...POOL, count: 2 } };
  const founder = (changes) =>
    report(spec({ controlPlanes, ...changes })).nodes.filter(({ k3sConfig }) => k3sConfig["cluster-init"]);

  test("is the first control plane by name", () => {
    expect(founder({})).toMatchObject([{ name: expect.stringMatching(/^shop-a-\w+-1$/) }]);
  });

  test("can be named, by pool or by node", () => {
    expect(founder({ coordinator: "b" })).toMatchObject([{ pool: "b" }]);
    const name = names(spec({ controlPlanes }))[1];
    expect(founder({ coordinator: name })).toMatchObject([{ name }]);
  });
});

describe("the firewalls", () => {
  const rules = (access, role, k3s) =>
    planCluster(spec({ access, k3s }), "").firewalls[role].map(({ protocol, port, sourceIps }) => [
      protocol,
      port,
      sourceIps.join(" "),
    ]);
  const ALL = "0.0.0.0/0 ::/0";
  const ALWAYS = [
    ["icmp", undefined, ALL],
    ["udp", "51820", ALL],
  ];

  test("open SSH, and on control planes the API, to everyone unless told otherwise", () => {
    expect(rules({}, "controlPlane")).toEqual([...ALWAYS, ["tcp", "22", ALL], ["tcp", "6443", ALL]]);
    expect(rules({}, "worker")).toEqual([...ALWAYS, ["tcp", "22", ALL]]);
  });

  test("take an empty list as closed", () => {
    expect(rules({ ssh: [], api: [] }, "controlPlane")).toEqual(ALWAYS);
  });

  test("open the node ports that k3s is given", () => {
    const k3s = { controlPlaneConfig: { "service-node-port-range": "20000-21000" } };
    expect(rules({ ssh: [], nodePorts: "2001:DB8::1" }, "worker", k3s).slice(2)).toEqual([
      ["tcp", "20000-21000", "2001:db8::1/128"],
      ["udp", "20000-21000", "2001:db8::1/128"],
    ]);
  });

  test("put at most 100 sources in a rule", () => {
    const ssh = Array.from({ length: 150 }, (_, index) => `192.0.2.${index}`);
    expect(
      rules({ ssh }, "worker")
        .slice(2)
        .map(([, , sources]) => sources.split(" ").length),
    ).toEqual([100, 50]);
  });
});

describe("warnings", () => {
  test("a careful spec has none", () => expect(report(spec()).warnings).toEqual([]));

  test.each([
    [
      { controlPlanes: { main: { ...POOL, count: 4 } } },
      "controlPlanes: an even number of control planes (4)",
    ],
    [
      { controlPlanes: { a: { ...POOL, count: 2 }, b: { ...POOL, location: "ash" } } },
      "network zones eu-central and us-east",
    ],
    [
      { k3s: { version: "v1.37.1+k3s1" } },
      "k3s.version: the CCM 1.35.0 supports Kubernetes 1.33 to 1.36, and this is 1.37",
    ],
    [{ k3s: { version: "v1.32.4+k3s1" } }, "and this is 1.32"],
    [{ access: { ssh: ["192.0.2.1"], api: ["192.0.2.1"] } }, "loadBalancers: node ports are closed"],
    [
      { loadBalancers: { web: { location: "fsn1" } }, workers: { eu: { ...POOL, count: 25 } } },
      "would leave out some of the 26 nodes",
    ],
    [{ network: { mode: "private" } }, "traffic on a private network is not encrypted"],
    [
      { k3s: { controlPlaneConfig: { "etcd-s3-session-token": "a", "etcd-s3-secret-key": "b" } } },
      "etcd-s3-session-token: k3s shows this value",
    ],
    [{ ccm: { version: "1.40.0" } }, "ccm.version: this package does not know"],
    [{ access: { api: ["192.0.2.1"], nodePorts: [] } }, "access.ssh: SSH is open to the whole internet"],
    [
      { access: { ssh: ["192.0.2.1"], api: [], nodePorts: [] } },
      "access.api: the Kubernetes API is closed to everyone",
    ],
    [
      { k3s: { mirror: "http://mirror.example" } },
      "k3s.mirror: k3s and its checksum both come over plain HTTP",
    ],
    [
      { workers: Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`p${index}`, POOL])) },
      "the pools need 51 placement groups",
    ],
    [{ network: { podCidrs: "10.128.0.0/23" } }, "network.podCidrs: the pod CIDR holds 2 nodes"],
    [{ workers: { eu: { ...POOL, location: "tokyo" } } }, 'workers.eu.location: "tokyo" is none of'],
  ])("%j", (changes, message) => {
    expect(report(spec(changes)).warnings).toEqual([expect.stringContaining(message)]);
  });

  test("a large pool passes two of Hetzner's limits", () => {
    expect(report(spec({ workers: { eu: { ...POOL, count: 600 } } })).warnings).toEqual([
      expect.stringContaining("the pools need 61 placement groups"),
      expect.stringContaining("creating 601 servers in one update"),
    ]);
  });
});

test("a spec as people type it gives the clean plan", () => {
  const pool = {
    serverType: " CX23 ",
    location: "FSN1",
    count: "3",
    taints: "a=b:NoSchedule",
    labels: { on: true, n: 1, bare: null },
    skip: "2",
    image: null,
  };
  const clean = {
    ...POOL,
    count: 3,
    taints: ["a=b:NoSchedule"],
    labels: { on: "true", n: "1", bare: "" },
    skip: [2],
  };
  const typed = {
    k3s: { version: "1.36.5+k3s1" },
    workers: { eu: pool },
    network: null,
    robot: {},
    ccm: { enabled: "yes" },
    access: { ssh: "192.0.2.1", api: "192.0.2.1/32", nodePorts: [] },
  };
  expect(report(spec(typed))).toEqual(report(spec({ workers: { eu: clean } })));
});
