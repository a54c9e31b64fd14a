import { problems, report, spec } from "../specs";

const server = (controlPlaneConfig, changes) =>
  spec({ k3s: { controlPlaneConfig }, network: { serviceCidrs: "10.43.0.0/16" }, ...changes });
const DUAL = { network: { ipFamilies: ["ipv4", "ipv6"], serviceCidrs: ["10.43.0.0/16", "fd43::/112"] } };

test.each([
  [{ "cluster-dns": "10.77.0.10" }, "outside the service CIDR, 10.43.0.0/16"],
  [{ "cluster-dns": "10.43.0.10,fd43::a" }, "outside the service CIDR"],
  [{ "cluster-dns": "10.43.0.1" }, "the kubernetes Service"],
  [{ "cluster-dns": "10.43.0.0" }, "no Service can have"],
  [{ "cluster-dns": ["10.43.0.10", "10.43.0.11"] }, "one address of each family"],
  [{ "cluster-dns": "dns.example", disable: "coredns" }, "is not an IP address"],
  [{ "egress-selector-mode": "off" }, "Give one of agent, cluster, disabled, pod"],
  [{ "secrets-encryption-provider": "kms" }, "Give one of aescbc, secretbox"],
  [{ "etcd-snapshot-retention": "7d" }, "Give a whole number"],
  [{ "etcd-s3-retention": 1.5 }, "Give a whole number"],
  [{ "etcd-s3-timeout": 300 }, "Give a duration"],
  [{ "etcd-snapshot-reconcile-interval": "0s" }, "Give a duration"],
  [{ "service-node-port-range": "32767-30000" }, "is not a range of ports"],
  [{ "service-node-port-range": "30000-70000" }, "is not a range of ports"],
])("%j is refused", (config, message) => {
  expect(problems(server(config))).toEqual([expect.stringContaining(message)]);
});

test.each([
  server({ "cluster-dns": "10.43.0.53", "etcd-s3-timeout": "1m30s", "egress-selector-mode": "pod" }),
  server({ "cluster-dns": "10.43.0.10,fd43::a" }, DUAL),
  server({ "cluster-dns": "169.254.20.10", disable: "local-storage,coredns" }),
  spec({
    workers: {},
    k3s: { config: { disable: "coredns" }, controlPlaneConfig: { "cluster-dns": "169.254.20.10" } },
  }),
])("what k3s runs with is accepted: %#", (value) => expect(problems(value)).toEqual([]));

describe("a flag of the kubelet or kube-proxy", () => {
  const BALANCED = { loadBalancers: { web: { location: "fsn1" } } };
  const warnings = (config, changes) =>
    report(spec({ k3s: { workerConfig: config, localStorage: false }, ...changes })).warnings;
  const csi = (values) => ({ csi: { enabled: true, values } });

  test.each([
    [{ "kubelet-arg": "max-pods=500" }, {}, "addresses for 253"],
    [{ "kubelet-arg": "root-dir=/data/kubelet" }, csi({}), "csi.values.node.kubeletDir"],
    [{ "kube-proxy-arg": "proxy-mode=nftables" }, BALANCED, "nodeport-addresses=0.0.0.0/0"],
    [{ "kube-proxy-arg": "nodeport-addresses=primary" }, BALANCED, "only at a node's mesh address"],
  ])("%j gets a warning", (config, changes, message) => {
    expect(warnings(config, changes)).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    [{ "kubelet-arg": ["max-pods=250", "root-dir=/data/kubelet"] }, {}],
    [{ "kubelet-arg": "root-dir=/data/kubelet/" }, csi({ node: { kubeletDir: "/data/kubelet" } })],
    [{ "kube-proxy-arg": "proxy-mode=nftables" }, {}],
    [{ "kube-proxy-arg": ["proxy-mode=nftables", "nodeport-addresses=0.0.0.0/0"] }, BALANCED],
  ])("%j gets none", (config, changes) => expect(warnings(config, changes)).toEqual([]));
});
