import { parse } from "yaml";
import { Cluster } from "../../../components/index";
import { preview, unwrap } from "../../mocks";
import { problems, report, spec } from "../specs";

const cluster = (values, changes, balancer) =>
  spec({
    loadBalancers: { web: { location: "fsn1", ...balancer } },
    traefik: { loadBalancer: "web", values },
    ...changes,
  });
const valuesOf = (...args) => report(cluster(...args)).traefikValues;
const exposed = (port, more) => ({ port, expose: { default: true }, ...more });
const PREFIX = "load-balancer.hetzner.cloud/";
const FOUR_MORE = { ports: Object.fromEntries([1, 2, 3, 4].map((one) => [`p${one}`, exposed(7000 + one)])) };
const ACME = { additionalArguments: ["--certificatesresolvers.le.acme.tlschallenge=true"] };

test("every port behind the load balancer expects its PROXY header, and no other does", () => {
  const { ports } = valuesOf({
    ports: {
      git: exposed(2222, { exposedPort: 22 }),
      metrics: { expose: { default: true } },
      old: { port: 25, expose: true },
      inner: { port: 9000, expose: { internal: true } },
      dns: { port: 5353, protocol: "UDP" },
      web: null,
    },
  });
  const expecting = Object.keys(ports).filter((name) => ports[name]?.proxyProtocol?.trustedIPs.length);
  expect(expecting.sort()).toEqual(["git", "metrics", "old", "websecure"]);
  expect(ports.web).toBeNull();
});

test.each([
  [
    { ports: { dns: exposed(5353, { protocol: "UDP" }) } },
    "ports.dns.protocol: Hetzner's load balancers do not support",
  ],
  [{ ports: { websecure: { http3: { enabled: true } } } }, "ports.websecure.http3.enabled: Hetzner's"],
  [FOUR_MORE, "an lb11 supports 5 services, and Traefik exposes 6 ports"],
  [{ service: { annotationsTCP: { [`${PREFIX}name`]: "other" } } }, 'contradicts the planned "shop-lb-web"'],
  [{ service: { annotations: { [`${PREFIX}disable-public-network`]: "true" } } }, 'the planned "false"'],
  [{ service: { spec: { loadBalancerClass: "other" } } }, "the plan, which leaves it unset"],
  [ACME, "Set traefik.values.deployment.replicas to 1"],
])("%j is refused", (values, message) => {
  expect(problems(cluster(values))).toEqual([expect.stringContaining(message)]);
});

test.each([
  cluster(FOUR_MORE, {}, { type: "lb21" }),
  cluster({ ...ACME, deployment: { replicas: 1 } }),
  cluster({ service: { annotations: { [`${PREFIX}algorithm-type`]: "least_connections" } } }),
])("case %# is accepted, without a warning", (value) => expect(report(value).warnings).toEqual([]));

test.each([
  [{ metrics: { prometheus: { serviceMonitor: { enabled: true } } } }, "the CRDs of Prometheus"],
  [{ metrics: { prometheus: { prometheusRule: { enabled: true } } } }, "the CRDs of Prometheus"],
  [{ certificatesResolvers: { le: { acme: { email: "a@example.com" } } } }, "replicas do not share"],
  [{ persistence: { enabled: true } }, "one node at a time"],
])("%j gets a warning", (values, message) => {
  expect(report(cluster(values)).warnings).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["Cilium", {}, { k3s: { cni: "cilium" } }, true],
  ["local traffic", { service: { spec: { externalTrafficPolicy: "Local" } } }, {}, true],
  ["kube-proxy, which puts a node's address in its place", {}, {}, false],
  ["a private network", {}, { k3s: { cni: "cilium" }, network: { mode: "private" } }, false],
])(
  "with %s, the load balancer's public address is trusted where it reaches the pod",
  (_, values, changes, sees) => {
    const { trustedIPs } = valuesOf(values, changes).ports.web.proxyProtocol;
    expect(trustedIPs.includes("<load-balancer-ipv4>/32")).toBe(sees);
  },
);

test("the control planes' file has the load balancer's real address and its type", async () => {
  const args = { ...cluster({}, { k3s: { cni: "cilium" } }, { type: "lb21" }), hcloudToken: "t".repeat(64) };
  const outputsOf = ({ type }) => (type.endsWith(":LoadBalancer") ? { ipv4: "192.0.2.77" } : {});
  const { resources } = await preview(() => new Cluster("shop", { ...args, secret: "s".repeat(32) }), {
    outputsOf: (resource) => ({ ipv6Address: "2001:db8::1", ...outputsOf(resource) }),
  });
  const { stdin } = resources.find(({ name }) => name.includes("control-plane-join")).inputs;
  const [manifest] = Object.values(JSON.parse(unwrap(stdin)).files);
  const { ports, service } = parse(parse(manifest).spec.valuesContent);
  expect(ports.websecure.proxyProtocol.trustedIPs).toContain("192.0.2.77/32");
  expect(service.annotations[`${PREFIX}type`]).toBe("lb21");
});

test("no annotation has the CCM resize the load balancer", () => {
  expect(problems(cluster({ service: { annotations: { [`${PREFIX}type`]: "lb31" } } }))).toEqual([
    expect.stringContaining('"lb31" contradicts the planned "lb11"'),
  ]);
});
