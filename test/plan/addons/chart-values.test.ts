import { Cilium, HetznerCcm, HetznerCsi } from "../../../components/index";
import { preview } from "../../mocks";
import { problems, report, ROBOT, spec } from "../specs";

const cilium = (values, changes) => ({ k3s: { cni: "cilium", cilium: { values } }, ...changes });
const csi = (values, version) => ({ csi: { enabled: true, values, version }, k3s: { localStorage: false } });
const ccm = (values, version) => ({ ccm: { values, version } });
const variables = (given) =>
  ccm({
    env: Object.fromEntries(
      Object.entries(given).map(([name, value]) => [`HCLOUD_LOAD_BALANCERS_${name}`, { value }]),
    ),
  });
const PRIVATE = { network: { mode: "private" } };
const MONITOR = { enabled: true, serviceMonitor: { enabled: true } };

test.each([
  [ccm({}, "1.29.0"), "ccm.version: the CCM 1.29.0 panics"],
  [ccm({}, "1.30.0"), "Use 1.30.1 or later"],
  [ccm({ image: { tag: "v1.28.0" } }), "ccm.values.image.tag: the CCM 1.28.0 panics"],
  [ccm({ kind: "StatefulSet" }), "the chart would install no CCM"],
  [variables({ LOCATION: "fsn1", NETWORK_ZONE: "eu-central" }), "both a location and a zone"],
  [variables({ DISABLE_PUBLIC_NETWORK: true }), 'contradicts the planned "false"'],
  [csi({}, "2.21.2"), "csi.version: before 2.22.1"],
  [csi({}, "2.22.0"), "csi.version: before 2.22.1"],
  [csi({ namespaceOverride: "storage" }), 'contradicts the planned "kube-system"'],
  [
    cilium({ installNoConntrackIptablesRules: true }),
    "Cilium does not start with this setting in tunnel mode",
  ],
  [cilium({ autoDirectNodeRoutes: true }), "in tunnel mode"],
  [cilium({ loadBalancer: { mode: "dsr" } }), "in tunnel mode"],
  [cilium({ loadBalancer: { mode: "hybrid" }, tunnelProtocol: "geneve" }), "in tunnel mode"],
  [cilium({ loadBalancer: { acceleration: "native" } }), "WireGuard's interface has no XDP"],
  [cilium({ eni: { enabled: true } }), "another cloud"],
  [cilium({ gke: { enabled: true } }), "another cloud"],
  [cilium({ enableIPv4Masquerade: false }), "nothing routes answers"],
  [cilium({ enableIPv6Masquerade: false }, { network: { ipFamilies: ["ipv4", "ipv6"] } }), "nothing routes"],
  [cilium({ agent: false }), "no node would become Ready"],
  [cilium({ operator: { enabled: false } }), "no node would become Ready"],
  [cilium({ k8sServiceHostRef: { name: "api", key: "host" } }), "the plan sets k8sServiceHost"],
  [cilium({ extraConfig: { "routing-mode": "native" } }), 'contradicts the planned "tunnel"'],
  [cilium({ extraConfig: { "auto-direct-node-routes": "true" } }), 'contradicts the planned "false"'],
  [cilium({ extraArgs: ["--debug", "--mtu=1500"] }), 'extraArgs[1]: "1500" contradicts the planned "1420"'],
])("%j is refused", (changes, message) => {
  expect(problems(spec(changes))).toEqual([expect.stringContaining(message)]);
});

test.each([
  ccm({}, "1.30.1"),
  ccm({ image: { tag: "v1.35.0" }, kind: "DaemonSet" }, "1.29.0"),
  { ...variables({ DISABLE_PUBLIC_NETWORK: true, LOCATION: "fsn1" }), ...PRIVATE },
  csi({ namespaceOverride: "" }, "2.23.0"),
  cilium({ installNoConntrackIptablesRules: false, enableIPv6Masquerade: false, bpf: { masquerade: true } }),
  cilium({ loadBalancer: { mode: "dsr", dsrDispatch: "geneve" }, tunnelProtocol: "geneve" }),
  cilium({ loadBalancer: { acceleration: "native" } }, PRIVATE),
  cilium({ extraConfig: { mtu: "1420", debug: "true" }, extraArgs: ["--kube-proxy-replacement"] }),
])("%j is accepted", (changes) => expect(problems(spec(changes))).toEqual([]));

test.each([
  [csi({ metrics: MONITOR }), "csi.values.metrics.serviceMonitor.enabled: this needs the CRDs of Prometheus"],
  [cilium({ operator: { prometheus: MONITOR } }), "the CRDs of Prometheus"],
  [cilium({ hubble: { tls: { auto: { method: "certmanager" } } } }), "the CRDs of cert-manager"],
  [cilium({ gatewayAPI: { enabled: true } }), "the CRDs of the Gateway API"],
  [
    cilium({ tunnelProtocol: "geneve" }, { robot: { servers: { a: ROBOT } } }),
    "closes only VXLAN's usual port",
  ],
  [cilium({ tunnelPort: 4789 }, { robot: { servers: { a: ROBOT } } }), "closes only VXLAN's usual port"],
])("%j gets a warning", (changes, message) => {
  expect(report(spec(changes)).warnings).toEqual([expect.stringContaining(message)]);
});

test("on their own, the components refuse the same versions", async () => {
  await expect(preview(() => new HetznerCcm("a", { version: "1.29.0" }))).rejects.toThrow("panics");
  await expect(preview(() => new HetznerCsi("a", { version: "2.21.2", passphrase: "p" }))).rejects.toThrow(
    "before 2.22.1",
  );
});

test.each([
  [{}, undefined],
  [{ hubble: { relay: { enabled: true } } }, true],
  [{ ingressController: { enabled: true } }, true],
  [{ operator: { replicas: 2 } }, true],
])(
  "with %j, Cilium's release skips the wait for what needs the CCM or a worker: %s",
  async (values, skips) => {
    const { resources } = await preview(() => new Cilium("a", { mtu: 1420, devices: ["eth0"], values }));
    expect(resources.find(({ type }) => type.endsWith(":Release")).inputs.skipAwait).toBe(skips);
  },
);
