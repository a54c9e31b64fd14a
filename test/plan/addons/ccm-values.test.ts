import { ccmValues } from "../../../components/plan/addons/ccm-values";
import { planStandaloneCcm } from "../../../components/plan/addons/ccm";
import { POOL, problems, report, ROBOT, spec } from "../specs";

const values = (changes) => report(spec(changes)).ccmValues;

test("on a mesh the CCM runs without its node controller, and knows of no network", () => {
  expect(values({})).toMatchObject({
    args: { controllers: "*,-cloud-node" },
    networking: { enabled: false },
    robot: { enabled: false },
  });
  expect(values({}).env.HCLOUD_NETWORK).toBeUndefined();
});

test("alone it runs whole, and with a network has routes and the attached check off", () => {
  const alone = ccmValues(
    { ...planStandaloneCcm({ robot: { user: "u", password: "p" } }).facts, networkId: "7" },
    {},
  );
  expect(alone.args).toBeUndefined();
  expect(alone).toMatchObject({
    robot: { enabled: true },
    env: {
      HCLOUD_NETWORK: { value: "7" },
      HCLOUD_NETWORK_ROUTES_ENABLED: { value: "false" },
      HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK: { value: "true" },
    },
  });
});

test("it tolerates the control planes' own taints, since no worker exists when it starts", () => {
  const main = {
    ...POOL,
    taints: ["dedicated=etcd:NoExecute"],
    k3sConfig: { "node-taint": "more:NoSchedule" },
  };
  expect(values({ controlPlanes: { main } }).additionalTolerations).toEqual([
    { key: "dedicated", operator: "Exists", effect: "NoExecute" },
    { key: "more", operator: "Exists", effect: "NoSchedule" },
  ]);
});

test("credentials are read from the mounted Secret, and never put into the pod's environment", () => {
  const { env, extraVolumes, extraVolumeMounts } = values({
    ccm: { existingSecret: "mine", values: { extraVolumes: [{ name: "more" }] } },
  });
  for (const { valueFrom } of [env.HCLOUD_TOKEN, env.ROBOT_USER, env.ROBOT_PASSWORD]) {
    expect(valueFrom.secretKeyRef).toEqual({ name: "mine", key: "none", optional: true });
  }
  expect(env.HCLOUD_TOKEN_FILE.value).toBe(`${extraVolumeMounts[0].mountPath}/token`);
  expect(extraVolumes).toEqual([
    { name: extraVolumeMounts[0].name, secret: { secretName: "mine" } },
    { name: "more" },
  ]);
});

test("the chart's own reference to the token may be repeated", () => {
  const env = { HCLOUD_TOKEN: { valueFrom: { secretKeyRef: { name: "hcloud", key: "token" } } } };
  expect(values({ ccm: { values: { env } } })).toEqual(values({}));
});

test("harmless values are merged, and variables become text", () => {
  const given = {
    replicaCount: 2,
    args: { v: "4", controllers: "*,-cloud-node" },
    env: { HCLOUD_DEBUG: { value: true } },
    robot: null,
  };
  expect(values({ ccm: { values: given } })).toMatchObject({
    replicaCount: 2,
    args: { v: "4", controllers: "*,-cloud-node" },
    env: { HCLOUD_DEBUG: { value: "true" }, HCLOUD_LOAD_BALANCERS_ENABLED: { value: "true" } },
    robot: { enabled: false },
  });
});

test.each([
  [
    { args: { controllers: "*" } },
    'ccm.values.args.controllers: "*" contradicts the planned "*,-cloud-node"',
  ],
  [{ args: { controllers: null } }, "ccm.values.args.controllers: null contradicts"],
  [{ args: { controllers: "*,-cloud-node,-service" } }, '"*,-cloud-node,-service" contradicts the planned'],
  [{ args: { controllers: "cloud-node-controller,-cloud-node,*" } }, "contradicts the planned"],
  [{ args: { cloud_provider: "aws" } }, "this is not the name of a flag"],
  [{ args: { v: '1"\n- "--controllers=*' } }, "the chart cannot pass on a quote"],
  [
    { env: { "X\n- name: HCLOUD_NETWORK": { value: "7" } } },
    "this is not the name of an environment variable",
  ],
  [
    { env: { HCLOUD_INSTANCES_ADDRESS_FAMILY: { value: "dualstack" } } },
    '"dualstack" contradicts the planned "ipv4"',
  ],
  [{ env: { ROBOT_ENABLED: { value: "1" } } }, '"1" contradicts the planned "false"'],
  [{ args: { "controllers=*": "" } }, "the key contains both a flag and its value"],
  [
    { networking: { enabled: true } },
    'ccm.values.networking.enabled: "true" contradicts the planned "false"',
  ],
  [
    { env: { HCLOUD_NETWORK: { value: "7" } } },
    'ccm.values.env.HCLOUD_NETWORK: "7" contradicts the plan, which leaves it unset',
  ],
  [{ env: { HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: { value: "true" } } }, 'contradicts the planned "false"'],
  [
    { env: { HCLOUD_TOKEN: { value: "hunter2" } } },
    "ccm.values.env.HCLOUD_TOKEN.value: this contradicts the plan, which leaves it unset. Remove it, and use ccm.token",
  ],
])("%j is refused", (given, message) => {
  expect(problems(spec({ ccm: { values: given } }))).toEqual([expect.stringContaining(message)]);
});

test("a CCM that is turned off has no values", () => expect(values({ ccm: { enabled: false } })).toBeNull());

test("a list of controllers that agrees with the plan is kept, and a boolean may be spelled as Go reads it", () => {
  const controllers = "*,-cloud-node-controller,-route";
  const given = { args: { controllers }, env: { HCLOUD_LOAD_BALANCERS_ENABLED: { value: "True" } } };
  expect(values({ ccm: { values: given } }).args).toEqual({ controllers });
});

test.each([
  ["HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", false],
  ["ROBOT_FORWARD_INTERNAL_IPS", false],
  ["HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK", false],
  ["HCLOUD_NETWORK_ROUTES_ENABLED", true],
])("on a vSwitch, %s cannot be %s", (name, value) => {
  const cluster = {
    network: { mode: "private", vSwitch: { vlan: 4000 } },
    robot: { servers: { metal: ROBOT } },
  };
  expect(problems(spec({ ...cluster, ccm: { values: { env: { [name]: { value } } } } }))).toEqual([
    expect.stringContaining(`"${value}" contradicts the planned "${!value}"`),
  ]);
});

test("a null reaches Helm, which removes the chart's value, and takes none of the plan's with it", () => {
  const network = { mode: "private" };
  const given = { resources: { requests: { cpu: null } }, env: null, nodeSelector: null };
  const { ccmValues, warnings } = report(spec({ network, ccm: { values: given } }));
  expect(ccmValues).toEqual({ ...values({ network }), resources: given.resources });
  expect(warnings.join()).not.toContain("null");
});

test("a variable that is null is left out, since the chart would write it as broken YAML", () => {
  expect(values({ ccm: { values: { env: { HCLOUD_DEBUG: null } } } })).toEqual(values({}));
});
