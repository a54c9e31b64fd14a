import { execFileSync } from "node:child_process";
import * as pulumi from "@pulumi/pulumi";
import { CloudPool, Cluster, HetznerCcm, K3sControlPlane, WireGuardMesh } from "../../components/index";
import { isSecret, preview, unwrap } from "../mocks";
import { HOST_KEY } from "../steps";
import { POOL, spec } from "../plan/specs";

const TOKEN = "t".repeat(64);
const cluster = (changes) =>
  preview((opts) => new Cluster("shop", spec({ hcloudToken: TOKEN, ...changes }), opts));
const ofType = (resources, type) => resources.filter((resource) => resource.type.endsWith(`:${type}`));

describe("a cluster's resources", () => {
  let resources, steps;
  beforeAll(async () => {
    ({ resources } = await cluster({
      controlPlanes: { main: { ...POOL, count: 3 } },
      workers: { eu: { ...POOL, count: 12 } },
    }));
    steps = ofType(resources, "remote:Command");
  });

  test("are named after it, and its components have the package's tokens", () => {
    expect(resources.filter(({ name }) => !name.startsWith("shop"))).toEqual([]);
    const tokens = [
      "CloudPool",
      "Cluster",
      "HetznerCcm",
      "K3sControlPlane",
      "K3sWorkers",
      "WireGuardMesh",
    ].map((name) => `hetzner-k3s:index:${name}`);
    expect([...new Set(resources.filter(({ custom }) => !custom).map(({ type }) => type))].sort()).toEqual(
      tokens,
    );
  });

  test("every step checks the host key, and none has a delete script", () => {
    expect(steps.length).toBeGreaterThan(50);
    for (const { inputs } of steps) {
      expect(unwrap(inputs.connection).hostKey).toMatch(/^(ssh-ed25519|ecdsa-sha2-nistp256) AAAA/);
      expect(inputs.delete).toBeUndefined();
    }
  });

  test("only the clean-up of what the cluster made at Hetzner runs at deletion", () => {
    expect(
      resources
        .filter(({ inputs }) => inputs.delete)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(["shop-leftovers-mark", "shop-leftovers-sweep"]);
  });

  test("founding ignores every change, and neither it nor the kubeconfig has triggers", () => {
    const [found, kubeconfig] = ["found", "kubeconfig"].map((step) =>
      steps.find(({ name }) => name === `shop-control-plane-${step}`),
    );
    expect(found.opts.ignoreChanges).toEqual(["*"]);
    expect([found.inputs.triggers, kubeconfig.inputs.triggers]).toEqual([undefined, undefined]);
  });

  test("servers have a firewall from the start, and at most ten share a placement group", () => {
    const servers = ofType(resources, "Server");
    for (const { inputs } of servers) expect(inputs.firewallIds).toEqual([expect.any(Number)]);
    const groups = servers.map(({ inputs }) => inputs.placementGroupId);
    expect(
      [...new Set(groups)].map((id) => groups.filter((other) => other === id).length).sort((a, b) => a - b),
    ).toEqual([2, 3, 10]);
  });

  test("the Kubernetes provider has a cluster identifier", () => {
    expect(ofType(resources, "kubernetes")[0].inputs.clusterIdentifier).toBe("hetzner-k3s/shop");
  });
});

test.each([
  [1, false],
  [2, false],
  [3, true],
])("with %i control planes, --replace may delete one first: %s", async (count, allowed) => {
  const { resources } = await cluster({ controlPlanes: { main: { ...POOL, count } } });
  const first = (pool) =>
    ofType(resources, "Server").find(({ name }) => name.startsWith(`shop-${pool}`)).opts.deleteBeforeReplace;
  expect([first("main"), first("eu")]).toEqual([allowed, true]);
});

test("a secret k3s setting travels on standard input, and the others stay readable", async () => {
  const controlPlaneConfig = {
    "etcd-s3-secret-key": "first-secret",
    "etcd-s3-bucket": pulumi.secret("second-secret"),
    "etcd-s3-region": "readable",
  };
  const { resources } = await cluster({ k3s: { controlPlaneConfig } });
  const { create, stdin } = resources.find(({ name }) => name.includes("join-shop-main")).inputs;
  expect(create).toContain('"etcd-s3-region": "readable"');
  expect(create).not.toMatch(/-secret"/);
  expect(isSecret(stdin)).toBe(true);
  expect(stdin.value).toMatch(/second-secret.*first-secret/s);
});

test("a user's text reaches the script unchanged, and no shell reads it", async () => {
  const text = `it's "$(echo run)" \`echo run\` \\ \n; exit 1 # ü`;
  const { resources } = await cluster({ k3s: { config: { "pause-image": text } } });
  const { create } = resources.find(({ name }) => name.includes("join-shop-eu")).inputs;
  const settings = execFileSync("sh", ["-c", `bash() { printf %s "$3"; }; ${create}`], { encoding: "utf8" });
  expect(JSON.parse(settings).config["pause-image"]).toBe(text);
});

test("the CCM gets the cluster's token unless it has its own, and a changed token changes its pod", async () => {
  const ccm = async (changes) => {
    const { resources } = await cluster(changes);
    return {
      secrets: ofType(resources, "Secret").map(({ inputs }) => unwrap(inputs.stringData)),
      values: ofType(resources, "Release")[0].inputs.values,
    };
  };
  const [shared, own, existing] = [
    await ccm({}),
    await ccm({ ccm: { token: "o".repeat(64) } }),
    await ccm({ ccm: { existingSecret: "mine" } }),
  ];
  expect([shared.secrets, own.secrets, existing.secrets]).toEqual([
    [{ token: TOKEN }],
    [{ token: "o".repeat(64) }],
    [],
  ]);
  expect(own.values.podAnnotations).not.toEqual(shared.values.podAnnotations);
  expect(JSON.stringify(shared.values)).not.toContain(TOKEN);
});

test("protection that the cluster inherits is recorded on its Nodes", async () => {
  const { resources } = await preview((opts) => {
    const parent = new pulumi.ComponentResource(
      "test:index:Parent",
      "parent",
      {},
      { ...opts, protect: true },
    );
    return new Cluster("shop", spec({ hcloudToken: TOKEN }), { parent });
  });
  expect(resources.find(({ name }) => name === "shop-workers-roll").inputs.create).toContain(
    '"protect": true',
  );
});

test("a pool alone gives hosts that are pinned to their own keys", async () => {
  const args = {
    ...POOL,
    namePrefix: "edge",
    numbers: [1, 3],
    firewallIds: ["5"],
    sshKeyId: "6",
    privateKey: "key",
    secret: "secret",
  };
  const { result, resources } = await preview((opts) => new CloudPool("edge", args, opts));
  expect(
    ofType(resources, "Server")
      .map(({ inputs }) => inputs.name)
      .sort(),
  ).toEqual(["edge-1", "edge-3"]);
  expect(await result.hosts["edge-3"].hostKey.promise()).toBe(HOST_KEY);
});

describe("a layer alone refuses bad arguments", () => {
  const host = { id: "1", address: "192.0.2.1", privateKey: "key", hostKey: HOST_KEY };
  const k3s = {
    clusterName: "c",
    version: "v1.36.5+k3s1",
    token: "a",
    agentToken: "b",
    nodes: { a: { host, nodeIps: ["10.0.0.2"], interface: "eth1" } },
  };

  test.each([
    [
      () => new WireGuardMesh("m", { hosts: { a: { host } }, hubs: ["b"] }),
      'hubs: ["b"] is empty, or names a host that is not in hosts',
    ],
    [
      () => new WireGuardMesh("m", { hosts: { a: { host } }, interface: "wg0; reboot" }),
      "Give an interface name",
    ],
    [() => new WireGuardMesh("m", { hosts: { "a b": { host } } }), "is not a valid host name"],
    [() => new K3sControlPlane("k", { ...k3s, coordinator: "b" }), 'coordinator: "b" is not among the nodes'],
    [() => new K3sControlPlane("k", { ...k3s, podCidrs: ["10.43.0.0/16"] }), "overlaps podCidrs"],
    [() => new K3sControlPlane("k", { ...k3s, podCidrs: ["fd00::/56"] }), "Add ipv6 to ipFamilies"],
    [() => new K3sControlPlane("k", { ...k3s, publicKubelet: true }), 'set addressOwner to "hcloud"'],
    [() => new WireGuardMesh("m", { hosts: { a: { host } }, cidrs: ["fd00::/64"] }), "there is no IPv4 CIDR"],
    [() => new HetznerCcm("c", { adressOwner: "k3s" }), 'Did you mean "addressOwner"?'],
  ])("case %#", (construct, message) => expect(construct).toThrow(message));
});

test("protectControlPlanes protects their servers, the secret, the founding and the last step, and no worker", async () => {
  const { resources } = await cluster({ protectControlPlanes: true });
  expect(
    resources
      .filter(({ opts }) => opts?.protect)
      .map(({ name }) => name.replace(/-\w{5}-1$/, ""))
      .sort(),
  ).toEqual(["shop-control-plane-found", "shop-main", "shop-secret", "shop-workers-retire"]);
});

test("a restore's steps ignore every change, and its S3 keys are in no command", async () => {
  const backups = {
    endpoint: "example.com",
    bucket: "etcd",
    accessKey: "first-key",
    secretKey: "second-key",
  };
  const { resources } = await cluster({
    backups,
    restore: { snapshot: "a" },
    controlPlanes: { main: { ...POOL, count: 3 } },
  });
  const steps = resources.filter(({ name }) => name.includes("-restore-"));
  expect(steps.map(({ opts }) => opts.ignoreChanges)).toEqual([["*"], ["*"], ["*"], ["*"]]);
  expect(JSON.stringify(resources.map(({ inputs }) => inputs.create))).not.toMatch(/first-key|second-key/);
});
