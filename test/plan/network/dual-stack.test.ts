import { planCluster } from "../../../components/plan/plan";
import { checkNode } from "../../../components/plan/k3s/layout";
import { memberAddresses } from "../../../components/plan/network/mesh";
import { checkInAccount } from "../../../components/plan/nodes/robot";
import { POOL, problems, report, spec } from "../specs";

const BOTH = ["ipv4", "ipv6"];
const dual = (network, changes) => spec({ network: { ipFamilies: BOTH, ...network }, ...changes });
const controlPlane = (value) => report(value).nodes[0].k3sConfig;

// Live clusters hold these. They were worked out apart from the planner, with Python's hashlib and ipaddress.
test("the default IPv6 ranges and addresses never change", () => {
  expect(controlPlane(dual({}, { controlPlanes: { fsn: POOL } }))).toMatchObject({
    "node-ip": "10.68.110.166,fd7b:23e3:5a57::a44:6ea6",
    "cluster-cidr": "10.128.0.0/12,fd7b:23e3:5a57:1000::/52",
    "service-cidr": "10.43.0.0/16,fd7b:23e3:5a57:1::/112",
  });
});

test("two clusters have different ranges", () => {
  expect(controlPlane(dual({}, { name: "other" }))["cluster-cidr"]).not.toContain("fd7b:23e3:5a57");
});

test("ipFamilies alone decides the order, and a family without a range gets its default", () => {
  const network = {
    ipFamilies: ["IPv6", "IPv4"],
    podCidrs: ["10.144.0.0/12", "FD00:0:42::/56"],
    serviceCidrs: "fd00:43::/112",
  };
  expect(controlPlane(dual(network))).toMatchObject({
    "cluster-cidr": "fd00:0:42::/56,10.144.0.0/12",
    "service-cidr": "fd00:43::/112,10.43.0.0/16",
    "node-external-ip": "<public-ipv6>,<public-ipv4>",
    "advertise-address": expect.stringMatching(/^fd7b:/),
    "flannel-ipv6-masq": true,
  });
});

test.each([
  [{}, "flannel", 1420, 1350],
  [{ mtu: 1350 }, "flannel", 1350, 1280],
  [{ mtu: 1330 }, "cilium", 1330, 1280],
])("with %j and %s, the MTUs are %d and %d", (network, cni, node, pod) => {
  expect(report(dual(network, { k3s: { cni } })).mtu).toEqual({ node, pod });
});

test.each([
  [{ mode: "private" }, "network.ipFamilies: a Hetzner Network has no IPv6"],
  [{ ipFamilies: ["ipv6"] }, "network.ipFamilies: pods need IPv4 too"],
  [{ ipFamilies: ["ipv6", "ipv6"] }, "repeats a family"],
  [
    { mtu: 1349 },
    "network.mtu: an MTU of 1349 between nodes leaves 1279 for pods, and IPv6 needs 1280. Use at least 1350",
  ],
  [{ mtu: 1500 }, "the links between these nodes have an MTU of 1420"],
  [{ podCidrs: "fd00::/64" }, 'each node takes a /64, so "fd00::/64" has room for only 1 of the 2 nodes'],
  [{ podCidrs: "fd00::/40" }, "Use a prefix from /48 to /64"],
  [{ serviceCidrs: "fd00::/64" }, "Use a prefix from /108 to /124"],
  [{ nodeCidrs: "fe80::/64" }, "is neither a unique local nor a global unicast IPv6 CIDR"],
  [{ podCidrs: "fd00::/56", serviceCidrs: "fd00::/112" }, "overlaps network.podCidrs"],
])("%j is refused", (network, message) => {
  expect(problems(dual(network))).toEqual([expect.stringContaining(message)]);
});

test("an IPv6 value that repeats the plan may be spelled otherwise, and the other order is refused", () => {
  const given = (ranges) => problems(dual({}, { k3s: { controlPlaneConfig: { "service-cidr": ranges } } }));
  expect(given(["10.43.0.0/16", "FD7B:23E3:5A57:0001:0::/112"])).toEqual([]);
  expect(given("fd7b:23e3:5a57:1::/112,10.43.0.0/16")).toHaveLength(1);
});

test.each([
  [
    { k3s: { controlPlaneConfig: { "flannel-ipv6-masq": false } } },
    '"false" for flannel-ipv6-masq contradicts the planned "true"',
  ],
  [
    { k3s: { controlPlaneConfig: { "kube-controller-arg": "node-cidr-mask-size=24" } } },
    "contradicts the plan, which leaves it unset",
  ],
  [
    { k3s: { cni: "cilium", cilium: { values: { ipv6: { enabled: false } } } } },
    '"false" contradicts the planned "true"',
  ],
])("%j would lose a family", (changes, message) => {
  expect(problems(dual({}, changes))).toEqual([expect.stringContaining(message)]);
});

test.each([
  [dual({ podCidrs: "2001:db8::/56" }), "is global"],
  [
    dual({ ipFamilies: ["ipv6", "ipv4"] }, { loadBalancers: { web: { location: "fsn1" } } }),
    "PreferDualStack",
  ],
  [dual({ addressOwner: "hcloud" }), "metrics-server is off"],
])("case %# gets one warning", (value, message) => {
  expect(report(value).warnings).toEqual([expect.stringContaining(message)]);
});

describe("with the owner hcloud on a mesh", () => {
  const owned = (changes) => spec({ network: { addressOwner: "hcloud" }, ...changes });

  test("Kubernetes listens on the mesh, and the kubelet names the public address", () => {
    const { nodes, ccmValues } = report(owned());
    const [{ internalIps, k3sConfig }] = nodes;
    expect(k3sConfig).toMatchObject({
      "node-ip": internalIps[0],
      "advertise-address": internalIps[0],
      "flannel-iface": "wg-mesh",
      "disable-cloud-controller": true,
      disable: expect.arrayContaining(["metrics-server"]),
      "kubelet-arg": expect.arrayContaining(["node-ip=<public-ipv4>", "cloud-provider=external"]),
    });
    expect(ccmValues.args).toBeUndefined();
  });

  test.each([
    [{ cni: "cilium" }, "Cilium would send pods' traffic between those, outside the mesh"],
    [
      { controlPlaneConfig: { "egress-selector-mode": "disabled" } },
      '"disabled" for egress-selector-mode contradicts',
    ],
    [{ config: { "kubelet-arg": "node-ip=10.68.110.166" } }, 'contradicts the planned "<public-ipv4>"'],
  ])("%j is refused", (k3s, message) => {
    expect(problems(owned({ k3s }))).toEqual([expect.stringContaining(message)]);
  });
});

test("a Robot server without an IPv6 subnet is refused before it is touched", () => {
  const account = [{ server_number: 1, server_ip: "198.51.100.1", server_ipv6_net: null, status: "ready" }];
  expect(checkInAccount({ serverNumber: 1, ipv6: "own" }, account, [])).toMatchObject([
    { cause: "server 1 has no IPv6 subnet" },
  ]);
  expect(checkInAccount({ serverNumber: 1 }, account, [])).toEqual([]);
});

test("k3s on its own refuses a node that lacks a family, or has them in the other order", () => {
  const { cluster, nodes } = planCluster(dual(), "shop");
  const causes = (nodeIps) =>
    checkNode(cluster, { ...nodes[0], externalIps: [], nodeIps }, undefined, {}).map(({ cause }) => cause);
  expect(causes(["10.64.0.2", "fd00::2"])).toEqual([]);
  for (const nodeIps of [["10.64.0.2"], ["fd00::2", "10.64.0.2"]])
    expect(causes(nodeIps)).toEqual([
      expect.stringContaining("is not one IPv4 address and then one IPv6 address"),
    ]);
});

test("a mesh on its own keeps the addresses that it is given, and adds the missing family", () => {
  const ranges = ["fd00::/64", "10.64.0.0/10"];
  expect(memberAddresses("a", ["10.64.0.2"], ranges)).toEqual(["fd00::a40:2", "10.64.0.2"]);
  expect(memberAddresses("a", ["10.64.0.2", "FD00::7"], ranges)).toEqual(["fd00::7", "10.64.0.2"]);
  expect(() => memberAddresses("a", ["fd01::7"], ranges)).toThrow("is not one address in");
});
