import { POOL, problems, report, spec } from "../specs";
import { withChart } from "./charts";

const workers = { burst: { ...POOL, autoscale: { min: 1, max: 20 } } };
const valuesOf = (changes) => report(spec({ workers, ...changes })).autoscalerValues;

test("there is no autoscaler without an autoscaled pool", () => {
  expect(report(spec({ autoscaler: { scanSeconds: 5 } }))).not.toHaveProperty("autoscalerValues");
});

test("it keeps min, has its timings from the spec, and runs on control planes alone", () => {
  expect(
    valuesOf({
      autoscaler: { unneededSeconds: "60" },
      controlPlanes: { main: { ...POOL, count: 3, taints: ["a=b:NoExecute"] } },
    }),
  ).toMatchObject({
    image: { tag: "v1.36.1" },
    autoscalingGroups: [
      {
        name: expect.stringMatching(/^shop-burst-/),
        minSize: 1,
        maxSize: 20,
        instanceType: "cx23",
        region: "fsn1",
      },
    ],
    extraArgs: { "enforce-node-group-min-size": true, "scale-down-unneeded-time": "60s" },
    nodeSelector: { "node-role.kubernetes.io/control-plane": "true" },
    tolerations: [{ key: "node-role.kubernetes.io/control-plane" }, { key: "a", effect: "NoExecute" }],
    replicaCount: 2,
  });
});

test("it takes the CCM's own Secret, unless it has a token", () => {
  const secretOf = (autoscaler) =>
    valuesOf({ ccm: { existingSecret: "mine" }, autoscaler }).extraEnvSecrets.HCLOUD_TOKEN.name;
  expect([secretOf({}), secretOf({ token: "t" })]).toEqual(["mine", "hetzner-k3s-token"]);
});

test("with Cilium it waits out a new node's taint, and Cilium knows that node's interface", () => {
  const main = { serverNumber: 1, role: "controlPlane", install: { wipeDisksOf: "198.51.100.1" } };
  const network = { mode: "private", vSwitch: { vlan: 4000 } };
  const { autoscalerValues, ciliumValues } = report(
    spec({
      workers,
      network,
      k3s: { cni: "cilium" },
      controlPlanes: {},
      robot: { servers: { main } },
    }),
  );
  expect(Object.values(autoscalerValues.extraArgs)).toContain("node.cilium.io/agent-not-ready");
  expect(ciliumValues.devices).toContain("hz-private");
});

test("values pass through, and may repeat the plan", () => {
  const values = {
    extraArgs: { expander: "least-nodes", "scan-interval": "10s", v: 4 },
    replicaCount: 3,
    cloudProvider: "hetzner",
  };
  expect(valuesOf({ autoscaler: { values } })).toMatchObject(values);
});

test.each([
  [{ extraArgs: { "scan-interval": "1m" } }, "use autoscaler.scanSeconds"],
  [{ extraArgs: { "scan-interval_2": "1m" } }, "use autoscaler.scanSeconds"],
  [{ extraArgs: { "enforce-node-group-min-size": false } }, "contradicts"],
  [{ customArgs: ["--leader-elect=false"] }, "this package manages the autoscaler's leader-elect"],
  [{ customArgs: ["--nodes=0:1:cx23:fsn1:mine"] }, "set autoscale on a worker pool"],
  [{ autoscalingGroups: [{ name: "mine" }] }, "set autoscale on a worker pool"],
  [{ image: { tag: "v1.35.0" } }, "use autoscaler.release"],
  [{ extraEnv: { HCLOUD_PUBLIC_IPV4: false } }, "this package manages the autoscaler's HCLOUD_PUBLIC_IPV4"],
  [{ extraEnv: { HCLOUD_TOKEN: "hunter2" } }, "this package manages the autoscaler's HCLOUD_TOKEN"],
  [{ extraEnvSecrets: { HCLOUD_TOKEN: { name: "hunter2" } } }, "use autoscaler.token"],
])("%j is refused", (values, message) => {
  const found = problems(spec({ workers, autoscaler: { values } }));
  expect(found).toEqual([expect.stringContaining(message)]);
  expect(found[0]).not.toContain("hunter2");
});

withChart(
  "LAB_AUTOSCALER_CHART",
  "the autoscaler's chart takes the values",
  () => valuesOf({ network: { mode: "private" }, k3s: { cni: "cilium" } }),
  (all) => {
    const [{ metadata, spec: deployment }] = all("Deployment");
    const [{ image, command, env, volumeMounts }] = deployment.template.spec.containers;
    expect([metadata.name, image.split(":").at(-1)]).toEqual(["cluster-autoscaler", "v1.36.1"]);
    expect(command).toEqual(
      expect.arrayContaining([
        "--cloud-provider=hetzner",
        expect.stringMatching(/^--nodes=1:20:cx23:fsn1:shop-burst-\w{5}$/),
        "--enforce-node-group-min-size=true",
        "--startup-taint=node.cilium.io/agent-not-ready",
      ]),
    );
    const fromSecrets = env.filter(({ valueFrom }) => valueFrom?.secretKeyRef).map(({ name }) => name);
    expect(fromSecrets).toEqual(["HCLOUD_FIREWALL", "HCLOUD_NETWORK", "HCLOUD_SSH_KEY", "HCLOUD_TOKEN"]);
    expect(env).toContainEqual({
      name: "HCLOUD_CLUSTER_CONFIG_FILE",
      value: `${volumeMounts[0].mountPath}/cluster-config.json`,
    });
  },
);
