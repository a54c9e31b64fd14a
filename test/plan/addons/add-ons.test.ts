import { parse, parseAllDocuments } from "yaml";
import { planCluster } from "../../../components/plan/plan";
import { checkHolders } from "../../../components/plan/network/public-addresses";
import { registriesFile } from "../../../components/plan/k3s/registries";
import { traefikManifest } from "../../../components/plan/addons/traefik";
import { POOL, problems, report, ROBOT, spec } from "../specs";
import { withChart } from "./charts";

const plan = (changes) => planCluster(spec(changes), "default");
const worker = (changes) => ({ workers: { eu: { ...POOL, ...changes } } });
const rules = (given) => ({ access: { ...spec().access, rules: given } });
const CSI = { csi: { enabled: true }, k3s: { localStorage: false } };
const TRAEFIK = { loadBalancers: { web: { location: "fsn1" } }, traefik: { loadBalancer: "web" } };
const ADDRESSES = {
  publicAddresses: { a: { location: "fsn1" }, b: { location: "fsn1" }, far: { location: "ash" } },
};
const traefikWith = (values) => ({ ...TRAEFIK, traefik: { loadBalancer: "web", values } });
const manyRules = Object.fromEntries(
  Array.from({ length: 48 }, (_, index) => [`r${index}`, { port: 100 + index, sources: "10.0.0.1" }]),
);

test.each([
  [{ csi: {} }, "csi.enabled: this is required"],
  [
    { ...CSI, controlPlanes: {}, workers: {}, robot: { servers: { a: { ...ROBOT, role: "controlPlane" } } } },
    "only Cloud servers can have",
  ],
  [
    { csi: { enabled: true, values: { controller: { hcloudToken: { value: "hunter2" } } } } },
    "this package manages how the driver gets its token",
  ],
  [
    { csi: { enabled: true, values: { storageClasses: [{ name: "hcloud-volumes" }] } } },
    "this package creates a StorageClass with this name",
  ],
  [{ ...TRAEFIK, traefik: { loadBalancer: "wbe" } }, 'Did you mean "web"?'],
  [
    traefikWith({ service: { annotations: { "load-balancer.hetzner.cloud/name": "x" } } }),
    'contradicts the planned "shop-lb-web"',
  ],
  [traefikWith({ service: { spec: { type: "ClusterIP" } } }), 'contradicts the planned "LoadBalancer"'],
  [
    { ...TRAEFIK, k3s: { controlPlaneConfig: { "disable+": "traefik" } } },
    "traefik: this contradicts the k3s setting disable",
  ],
  [
    { k3s: { metricsServer: true }, network: { addressOwner: "hcloud" } },
    "k3s.metricsServer: this contradicts network.addressOwner",
  ],
  [
    { k3s: { localStorage: true, controlPlaneConfig: { disable: "local-storage" } } },
    "k3s.localStorage: this contradicts",
  ],
  [{ registries: { mirrors: { "https://registry.example.com": [] } } }, "is not a registry's host"],
  [{ registries: { mirrors: { "*": "https://me:hunter2@example.com" } } }, "the URL has credentials"],
  [
    { registries: {}, k3s: { files: { "/etc/rancher/k3s/registries.yaml": "" } } },
    "registries.yaml in k3s.files",
  ],
  [worker({ packages: ["openssh-server-"] }), "Give the name of a Debian package"],
  [worker({ packages: ["a; reboot"] }), "Give the name of a Debian package"],
  [worker({ sysctls: { "net.ipv4.ip_forward": 0 } }), 'contradicts the "1" that k3s needs'],
  [worker({ sysctls: { "../x": 1 } }), "this is not the name of a sysctl"],
  [worker({ sysctls: { "vm.swappiness": "1\nkernel.panic=1" } }), "Give a value on one line"],
  [rules({ web: { port: "90-80", sources: "10.0.0.1" } }), "Give a port from 1 to 65535"],
  [rules({ web: { port: 443 } }), "access.rules.web.sources: the list is empty"],
  [rules({ all: { port: "10000-11000", sources: "10.0.0.1" } }), "tcp/10250 is the kubelet"],
  [rules(manyRules), "the firewall would need 52 rules, and Hetzner allows 50"],
  [{ ...ADDRESSES, ...worker({ publicAddresses: "c" }) }, 'publicAddresses has no "c"'],
  [{ ...ADDRESSES, ...worker({ publicAddresses: "far" }) }, "it is in ash, and the pool in fsn1"],
  [{ ...ADDRESSES, ...worker({ publicAddresses: "a", count: 2 }) }, "node 2 has none"],
  [{ ...ADDRESSES, ...worker({ publicAddresses: ["a", "a"], count: 2 }) }, 'would both have "a"'],
])("%j is refused", (changes, message) => {
  const found = problems(spec(changes));
  expect(found).toEqual([expect.stringContaining(message)]);
  expect(found.join()).not.toContain("hunter2");
});

test.each([
  [{ csi: { enabled: true } }, "local-path is a default StorageClass too"],
  [
    {
      registries: {
        mirrors: { "*": "http://a.example" },
        credentials: { "a.example": { username: "u", password: "p" } },
      },
    },
    "plain HTTP",
  ],
  [worker({ count: 450 }), "creating 451 servers in one update takes more than the 3600 calls"],
])("%j gets a warning", (changes, message) => {
  expect(report(spec(changes)).warnings).toEqual([expect.stringContaining(message)]);
});

test("the switches reach the control planes' config, and no worker's", () => {
  const changes = {
    ...TRAEFIK,
    k3s: { localStorage: false, metricsServer: false },
    registries: { embedded: true },
  };
  const [server, agent] = report(spec(changes)).nodes.map(({ k3sConfig }) => k3sConfig);
  expect(server).toMatchObject({
    disable: ["servicelb", "local-storage", "metrics-server"],
    "embedded-registry": true,
  });
  expect(agent).toEqual(report(spec()).nodes[1].k3sConfig);
});

test("Traefik has the PROXY protocol on both sides, or on neither", () => {
  const sides = (proxyProtocol) => {
    const loadBalancers = { web: { location: "fsn1", proxyProtocol } };
    const { service, ports } = report(spec({ ...TRAEFIK, loadBalancers })).traefikValues;
    return [
      service.annotations["load-balancer.hetzner.cloud/uses-proxyprotocol"],
      ports.websecure.proxyProtocol?.trustedIPs,
    ];
  };
  expect(sides(undefined)).toEqual(["true", ["10.64.0.0/10", "10.128.0.0/12"]]);
  expect(sides(false)).toEqual(["false", undefined]);
});

test("in a hardened cluster a policy lets traffic reach Traefik, and its values stay text", () => {
  const { facts } = plan({ ...TRAEFIK, k3s: { hardened: true } }).addOns.traefik.installation;
  const manifest = traefikManifest(facts, {
    word: "on",
    text: "a\n---\nb",
  });
  const [config, policy] = parseAllDocuments(manifest).map((document) => document.toJS());
  expect(parse(config.spec.valuesContent, { version: "1.1" })).toMatchObject({
    word: "on",
    text: "a\n---\nb",
  });
  expect(policy.spec).toMatchObject({
    podSelector: { matchLabels: { "app.kubernetes.io/name": "traefik" } },
    ingress: [{}],
  });
});

test("registries.yaml has mirrors, logins, the embedded mirror's entry and what is passed through", () => {
  const registries = {
    embedded: true,
    mirrors: { "registry.example.com": "https://a.example/" },
    credentials: { "a.example": { username: "no", password: "0123" } },
    values: { configs: { "a.example": { tls: { ca_file: "/ca" } } } },
  };
  expect(parse(registriesFile(plan({ registries }).spec.registries), { version: "1.1" })).toEqual({
    mirrors: { "*": {}, "registry.example.com": { endpoint: ["https://a.example"] } },
    configs: { "a.example": { auth: { username: "no", password: "0123" }, tls: { ca_file: "/ca" } } },
  });
});

test("a rule reaches the role that it names", () => {
  const { firewalls } = plan(
    rules({ dns: { protocol: "UDP", port: " 53 - 54", sources: "10.0.0.1", role: "worker" } }),
  );
  expect(firewalls.worker.at(-1)).toEqual({
    description: "Rule dns",
    protocol: "udp",
    port: "53-54",
    sourceIps: ["10.0.0.1/32"],
  });
  expect(firewalls.controlPlane).toEqual(plan({}).firewalls.controlPlane);
});

describe("a public address", () => {
  const poolsOf = (changes) => plan({ ...ADDRESSES, ...worker(changes) }).pools;
  const [{ name }] = poolsOf({})[1].nodes;
  const causes = (changes, held) =>
    checkHolders(poolsOf(changes), [{ name, labels: { "hetzner-k3s/address": held } }]).map(
      ({ cause }) => cause,
    );

  test.each([
    [{ publicAddresses: ["a", "b"], count: 2 }, "a", undefined],
    [{ publicAddresses: ["a", "b"], skip: [1] }, "a", undefined],
    [{ publicAddresses: ["b"], generation: 1 }, "a", undefined],
    [{ publicAddresses: ["a"], generation: 1 }, "a", "until it is deleted"],
    [{ publicAddresses: ["a"] }, undefined, "has an address of its own, and would have to be powered off"],
    [{}, "a", "powered off to get an address of its own"],
  ])("with %j, while the first node has %j", (changes, held, refusal) => {
    expect(causes(changes, held)).toEqual(refusal ? [expect.stringContaining(refusal)] : []);
  });
});

withChart(
  "LAB_CSI_CHART",
  "Hetzner's chart takes the values",
  () => report(spec({ csi: { enabled: true, encryption: true } })).csiValues,
  (all) => {
    const [controller, node] = [...all("Deployment"), ...all("DaemonSet")].map(
      (one) => one.spec.template.spec,
    );
    for (const pod of [controller, node])
      expect(pod.nodeSelector).toEqual({ "instance.hetzner.cloud/provided-by": "cloud" });
    const { env, volumeMounts } = controller.containers.find(({ name }) => name === "hcloud-csi-driver");
    expect(env.filter(({ name }) => name.includes("TOKEN"))).toEqual([
      { name: "HCLOUD_TOKEN_FILE", value: "/etc/hcloud/token" },
    ]);
    expect(volumeMounts).toContainEqual(expect.objectContaining({ mountPath: "/etc/hcloud" }));
    expect(
      all("StorageClass").map(({ metadata, parameters }) => [
        ...Object.values(metadata.annotations),
        parameters !== undefined,
      ]),
    ).toEqual([
      ["false", false],
      ["true", true],
    ]);
    // With one replica, a budget would block every drain.
    expect(all("PodDisruptionBudget")).toEqual([]);
  },
);

withChart(
  "LAB_TRAEFIK_CHART",
  "Traefik's chart takes the values",
  () => report(spec(TRAEFIK)).traefikValues,
  (all) => {
    const [[{ spec: deployment }], [service]] = [all("Deployment"), all("Service")];
    expect(deployment.replicas).toBe(2);
    expect(deployment.template.metadata.labels["app.kubernetes.io/name"]).toBe("traefik");
    expect(deployment.template.spec.containers[0].args).toEqual(
      expect.arrayContaining(
        ["web", "websecure"].map(
          (port) => `--entryPoints.${port}.proxyProtocol.trustedIPs=10.64.0.0/10,10.128.0.0/12`,
        ),
      ),
    );
    expect(deployment.template.spec.containers[0].args).toContain(
      "--entryPoints.web.transport.lifeCycle.requestAcceptGraceTimeout=10s",
    );
    expect(deployment.template.spec.topologySpreadConstraints).toHaveLength(1);
    expect(service).toMatchObject({
      metadata: { annotations: { "load-balancer.hetzner.cloud/name": "shop-lb-web" } },
      spec: { type: "LoadBalancer" },
    });
  },
);
