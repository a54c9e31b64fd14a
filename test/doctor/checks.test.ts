import { readFileSync } from "node:fs";
import { readSettings } from "../../components/doctor/ccm-settings";
import { CODES } from "../../components/doctor/finding";
import { parseSelector } from "../../components/doctor/selector";
import {
  ccm,
  cloudServer,
  event,
  examine,
  LB,
  meshNode,
  NETWORK,
  NO_NODE_CONTROLLER,
  node,
  NOW,
  project,
  remedyOf,
  robotServer,
  service,
  summary,
} from "./fixtures";

const ROBOT = { ROBOT_ENABLED: "true" };
const servers = [cloudServer(1, "a"), cloudServer(2, "b")];
const hetzner = { cloud: project(servers), robot: [robotServer(3, "metal")] };

test.each([
  [[], true],
  [["--controllers=*,-cloud-node-controller"], false],
  [["--controllers", "*,-cloud-node"], false],
  [["--controllers=*", "--controllers=-cloud-node"], false],
  [["--controllers=*,-cloud-node-lifecycle"], true],
  [["--controllers=service,route"], false],
  [["--controllers=cloud-node,-cloud-node"], true],
  [["sh", "-c", "exec /ccm '--controllers=*,-cloud-node'"], false],
])("with %j, that the node controller runs is %s", (args, runs) => {
  expect(readSettings(ccm({}, args)).nodeController).toBe(runs);
});

test.each([
  ["", true],
  ["a=1,b", true],
  ["a == 2", false],
  ["a!=2, !c", true],
  ["a in (0, 1),b notin (x)", false],
  ["c notin (x)", true],
  ["a>0", true],
  ["a in 1", undefined],
])("the selector %j gives %s", (text, matches) => {
  expect(parseSelector(text)?.({ a: "1", b: "x" })).toBe(matches);
});

test.each([
  ["a floating address", node("a", { nodeIp: "192.0.2.9" }), {}, "node-ip-unknown", "node-ip=203.0.113.1"],
  ["a Tailscale address", node("a", { nodeIp: "100.100.0.1" }), NETWORK, "node-ip-tunnel", "-cloud-node"],
  [
    "a Robot node's IPv6",
    node("metal", { nodeIp: "10.64.0.3,fd00::3" }),
    ROBOT,
    "node-ip-family-not-enabled",
    "dualstack",
  ],
  [
    "a vSwitch address that is not forwarded",
    node("metal", { nodeIp: "10.0.2.3" }),
    { ...ROBOT, ROBOT_FORWARD_INTERNAL_IPS: "0" },
    "node-ip-unknown",
    "ROBOT_FORWARD_INTERNAL_IPS=true",
  ],
  ["a Robot node with Robot off", node("metal"), {}, "robot-not-enabled", "ROBOT_ENABLED=true"],
  [
    "a Robot node and no login",
    node("metal"),
    { ...ROBOT, ROBOT_USER: undefined },
    "robot-not-enabled",
    "ROBOT_USER",
  ],
  [
    "a Robot server of another name, with no ID",
    node("x", { nodeIp: "198.51.100.3" }),
    ROBOT,
    "robot-name-mismatch",
    "server_name=x",
  ],
  [
    "a Cloud server of another name, with no ID",
    node("x", { nodeIp: "203.0.113.2" }),
    {},
    "provider-id-missing",
    '"providerID":"hcloud://2"',
  ],
  [
    "a kubelet that waits for no CCM",
    node("a", { addresses: ["InternalIP=203.0.113.1"] }),
    {},
    "provider-id-missing",
    "provider-id=hcloud://1",
  ],
  [
    "another server's ID",
    node("a", { nodeIp: "203.0.113.1", providerId: "hcloud://2" }),
    {},
    "provider-id-foreign",
    "provider-id=hcloud://1",
  ],
  [
    "the ID of a server that was rebuilt",
    node("a", { providerId: "hcloud://9" }),
    {},
    "provider-id-foreign",
    "provider-id=hcloud://1",
  ],
  ["a name that no server has", node("x"), {}, "server-not-found", "provider-id="],
])("%s", (_, broken, variables, code, setting) => {
  const { findings } = examine({ nodes: [broken], ccm: ccm(variables), ...hetzner });
  expect(findings).toMatchObject([
    { code, node: broken.metadata.name, remedy: expect.stringContaining(setting) },
  ]);
});

test("a tainted node is told that no node controller runs", () => {
  const nodes = [node("a", { providerId: "hcloud://1", nodeIp: "10.64.0.1" })];
  expect(remedyOf({ nodes, ccm: ccm({}, NO_NODE_CONTROLLER) }, "node-uninitialized")).toContain(
    "disable-cloud-controller",
  );
});

test("a remedy that names a network does not trade the fault for an exit over Robot", () => {
  const cluster = { nodes: [node("a", { nodeIp: "10.0.1.1" })], ccm: ccm(ROBOT), ...hetzner };
  const settings = remedyOf(cluster, "node-ip-network-not-named").matchAll(/(HCLOUD_\w+)=(\w+)/g);
  expect(Object.fromEntries([...settings].map(([, name, value]) => [name, value]))).toEqual(NETWORK);
});

test("private node IPs in two zones are a tunnel's", () => {
  const at = (name, id) =>
    meshNode(name, `hcloud://${id}`, { labels: { "topology.kubernetes.io/region": name } });
  expect(summary({ nodes: [at("fsn1", 1), at("ash", 2)], ccm: ccm() })).toEqual([
    "node-ip-tunnel fsn1",
    "node-ip-tunnel ash",
  ]);
});

test.each([
  [{ ROBOT_ENABLED: "yes" }, "ROBOT_ENABLED"],
  [{ HCLOUD_INSTANCES_ADDRESS_FAMILY: "both" }, "dualstack"],
  [{ HCLOUD_LOAD_BALANCERS_LOCATION: "fsn1", HCLOUD_LOAD_BALANCERS_NETWORK_ZONE: "eu-central" }, "Remove"],
  [{ ...NETWORK, HCLOUD_NETWORK: "lan\n" }, "HCLOUD_NETWORK"],
])("the CCM cannot start with %j", (variables, setting) => {
  expect(examine({ ccm: ccm(variables, [], { ready: false }), ...hetzner }).findings).toMatchObject([
    { code: "ccm-setting-invalid", workload: "kube-system/ccm", remedy: expect.stringContaining(setting) },
  ]);
});

describe("load balancers", () => {
  const cluster = (parts) => ({
    nodes: [meshNode("a", "hcloud://1"), meshNode("b", "hcloud://2")],
    ccm: ccm({}, NO_NODE_CONTROLLER),
    services: [service()],
    ...parts,
  });
  const health = (a, b) => project(servers, { "server=1": a, "server=2": b });
  const slice = (endpoints) => ({
    metadata: { namespace: "default", labels: { "kubernetes.io/service-name": "web" } },
    endpoints,
  });
  const failed = event(
    "Service",
    "web",
    "SyncLoadBalancerFailed",
    "too many (resource_limit_exceeded, 0a1b)",
    5,
  );

  test.each([
    ["no place", { services: [service({}, { pending: true })] }, ["load-balancer-no-location"]],
    [
      "IPv6 alone",
      { services: [service(undefined, { ipFamilies: ["IPv6"], clusterIP: "None" })] },
      ["load-balancer-family"],
    ],
    ["no CCM", { ccm: undefined, services: [service(undefined, { pending: true })] }, ["ccm-missing"]],
    ["no address yet", { services: [service(undefined, { pending: true })] }, ["load-balancer-failing"]],
    ["one that was deleted", { cloud: project(servers) }, ["load-balancer-failing"]],
    [
      "a selector that matches nothing",
      { services: [service({ [`${LB}/node-selector`]: "edge" })] },
      ["load-balancer-no-targets"],
    ],
    [
      "only excluded nodes",
      {
        nodes: [
          meshNode("a", "hcloud://1", {
            labels: { "node.kubernetes.io/exclude-from-external-load-balancers": "" },
          }),
        ],
      },
      ["load-balancer-no-targets"],
    ],
    [
      "a Robot node with Robot off",
      { nodes: [meshNode("metal", "hrobot://3")] },
      ["robot-not-enabled metal"],
    ],
    ["no targets at Hetzner", { cloud: project(servers, {}) }, ["load-balancer-no-targets"]],
    [
      "no healthy target",
      { cloud: health("unhealthy", "unhealthy"), endpointSlices: [slice([{}])] },
      ["load-balancer-no-targets"],
    ],
    ["no pod to answer", { cloud: health("unhealthy", "unhealthy"), endpointSlices: [slice(null)] }, []],
    [
      "one unhealthy target",
      { cloud: health("healthy", "unhealthy") },
      ["load-balancer-target-unreachable b"],
    ],
    [
      "that under the Local policy",
      {
        cloud: health("healthy", "unhealthy"),
        services: [service(undefined, { externalTrafficPolicy: "Local" })],
      },
      [],
    ],
    [
      "a failure that has passed",
      { events: [event("Service", "web", "EnsuredLoadBalancer", "", 2), failed] },
      [],
    ],
  ])("%s", (_, parts, expected) => {
    expect(summary(cluster(parts))).toEqual(expected);
  });

  test("a server outside the network is no private target", () => {
    const variables = { ...NETWORK, HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: "true" };
    const cloud = project([servers[0], { ...servers[1], private_net: [] }], { "server=1": "healthy" });
    expect(summary(cluster({ ccm: ccm(variables, NO_NODE_CONTROLLER), cloud }))).toEqual([
      "load-balancer-target-unreachable b",
    ]);
  });

  test("of any other failure, Hetzner's code is given", () => {
    expect(examine(cluster({ events: [failed] })).findings).toMatchObject([
      {
        code: "load-balancer-failing",
        service: "default/web",
        cause: expect.stringMatching(/error resource_limit_exceeded$/),
      },
    ]);
  });
});

test.each([
  [31, []],
  [29, [{ code: "certificate-expiring", cause: expect.stringContaining("expires on 2030-01-30") }]],
  [-1, [{ code: "certificate-expiring", cause: expect.stringContaining("expired on 2029-12-31") }]],
])("a certificate with %d days left", (days, findings) => {
  expect(examine({ certificateExpiry: NOW + days * 86_400_000 }).findings).toMatchObject(findings);
});

test("the manual's table has every code", () => {
  const rows = readFileSync("docs/doctor.md", "utf8").matchAll(/^\| `([a-z]+-[\w-]+)` /gm);
  expect([...rows].map(([, code]) => code)).toEqual(CODES);
});

describe("a foreign host", () => {
  const foreign = (given) => node("gpu", { providerId: "external://gpu", nodeIp: "10.64.0.9", ...given });
  const joined = foreign({ addresses: ["InternalIP=10.64.0.9"] });

  test("is no fault where k3s initialises nodes, with Hetzner's lists or without", () => {
    const parts = { nodes: [meshNode("a", "hcloud://1"), joined], ccm: ccm({}, NO_NODE_CONTROLLER) };
    expect([summary({ ...parts, ...hetzner }), summary(parts)]).toEqual([[], []]);
  });

  test("is told why it waits where the CCM does", () => {
    const parts = { nodes: [foreign()], ccm: ccm(), ...hetzner };
    expect([summary(parts), remedyOf(parts, "provider-id-foreign")]).toEqual([
      ["provider-id-foreign gpu"],
      expect.stringContaining("Let k3s initialise"),
    ]);
  });

  test("that is one of Hetzner's servers after all has the wrong ID", () => {
    const parts = { nodes: [meshNode("a", "external://1")], ccm: ccm({}, NO_NODE_CONTROLLER), ...hetzner };
    expect(remedyOf(parts, "provider-id-foreign")).toContain("hcloud://1");
  });
});
