import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { convert } from "../../components/cli/convert/convert";
import { formatPath } from "../../components/plan/base/problems";
import { problems } from "../plan/specs";
import { cli, scratchFolder } from "./run";

const write = scratchFolder();
const fixture = (name) => `test/cli/hetzner-k3s/${name}.yaml`;
const NAMES = ["current", "flat", "ruby", "external"];

const results = {};
beforeAll(async () => {
  for (const name of NAMES) {
    const result = await cli(["convert", fixture(name), "--json"]);
    results[name] = { ...result, ...JSON.parse(result.stdout) };
  }
});
const entry = (name, key) => results[name].keys.find((one) => one.key === key);

/** Converts a small configuration of release 2 with these keys. */
function converted(changes) {
  const result = convert({
    cluster_name: "shop",
    k3s_version: "v1.36.2+k3s1",
    masters_pool: { instance_type: "cpx22" },
    ...changes,
  });
  const outcomeOf = (key) => result.verdicts.find(({ path }) => formatPath(path) === key)?.outcome;
  return { ...result, outcomeOf };
}

describe("a configuration of release 2", () => {
  test("becomes a spec that means the same", () => {
    const script =
      "export DEBIAN_FRONTEND=noninteractive\napt-get update && apt-get upgrade -y\nsystemctl enable --now iscsid\n";
    const setUp = { packages: ["open-iscsi"], setupScript: script };
    const master = { serverType: "cpx22", image: "debian-13", ...setUp };
    expect(results.current).toMatchObject({ status: 0, problems: [] });
    expect(results.current.spec).toEqual({
      name: "bakery-2",
      k3s: {
        version: "v1.36.2+k3s1",
        cni: "cilium",
        cilium: { encryption: true, values: { operator: { resources: { requests: { memory: "256Mi" } } } } },
        config: { "kubelet-arg": ["max-pods=150"] },
        controlPlaneConfig: {
          "cluster-domain": "bakery.internal",
          "service-node-port-range": "31000-31999",
          "kube-apiserver-arg": ["event-ttl=2h"],
        },
        metricsServer: true,
        localStorage: false,
      },
      controlPlanes: {
        "main-hel1": { ...master, location: "hel1", count: 2 },
        "main-nbg1": { ...master, location: "nbg1", count: 1 },
      },
      workers: {
        "ovens-large": {
          serverType: "cpx42",
          location: "hel1",
          count: 2,
          image: "debian-13",
          labels: { recipe: "1.10" },
          taints: ["hot=very:NoExecute", "loud=always:NoSchedule", "dusty=flour:PreferNoSchedule"],
          packages: ["nfs-common"],
        },
        rush: {
          serverType: "cpx32",
          location: "fsn1",
          autoscale: { min: 1, max: 6 },
          image: "4711",
          ...setUp,
        },
      },
      network: { mode: "private", nodeCidrs: ["10.20.0.0/16"], podCidrs: ["10.244.0.0/16"] },
      api: { hostname: "api.bakery.example" },
      access: {
        ssh: ["198.51.100.0/24"],
        api: ["198.51.100.0/24", "203.0.113.9/32"],
        rules: { "voice-chat-udp": { protocol: "udp", port: "3478-3479", sources: ["0.0.0.0/0"] } },
      },
      backups: {
        endpoint: "hel1.your-objectstorage.com",
        bucket: "bakery-etcd",
        folder: "snapshots/bakery-2",
        accessKey: "<secret>",
        secretKey: "<secret>",
        schedule: "0 * * * *",
        retention: 24,
      },
      csi: { enabled: true },
      loadBalancers: { ingress: { location: "hel1" } },
      traefik: { loadBalancer: "ingress" },
      autoscaler: {
        scanSeconds: 120,
        unneededSeconds: 5400,
        values: { extraArgs: { expander: "least-waste", "scale-down-delay-after-failure": "5m" } },
      },
      registries: {
        embedded: true,
        mirrors: { "images.example": ["https://cache.example"] },
        credentials: { "cache.example": { username: "<secret>", password: "<secret>" } },
      },
      protectControlPlanes: true,
      maintenance: { maxUnavailable: 2 },
    });
  });

  test.each([
    ["create_load_balancer_for_the_kubernetes_api", "unsupported", "no firewall"],
    ["networking.ssh.port", "unsupported", "port 22"],
    ["networking.allowed_networks.custom_firewall_rules[1]", "unsupported", "Outgoing"],
    ["networking.allowed_networks.custom_firewall_rules[2]", "unsupported", "all ports"],
    ["networking.cni.cilium.routing_mode", "unsupported", "tunnel"],
    ["worker_node_pools[0].labels[1]", "unsupported", "kubelet may not set"],
    ["additional_pre_k3s_commands[2]", "unsupported", "rebootGeneration"],
    ["additional_post_k3s_commands", "unsupported", "setupScript"],
    ["worker_node_pools[1].instance_count", "unneeded", "autoscaler"],
    ["protect_against_deleton", "unknown", 'Did you mean "protect_against_deletion"?'],
    ["backup_password", "unknown", "No release"],
  ])("lists %s as %s", (key, outcome, words) => {
    expect(entry("current", key)).toMatchObject({ outcome, reason: expect.stringContaining(words) });
  });

  test("tells a key's line from a default of hetzner-k3s", () => {
    expect(entry("current", "cluster_name").line).toBe(4);
    expect(entry("current", "protect_against_deletion")).toEqual({
      key: "protect_against_deletion",
      outcome: "mapped",
      to: ["protectControlPlanes"],
    });
    expect(entry("current", "networking.node_port_firewall_enabled").outcome).toBe("unsupported");
  });
});

test("release 1's keys and defaults are carried over", () => {
  const node = { location: "ash", image: "ubuntu-22.04", setupScript: expect.stringContaining("dm_crypt") };
  expect(results.flat.status).toBe(0);
  expect(results.flat.spec).toEqual({
    name: "library-2",
    k3s: { version: "v1.27.6+k3s1", cni: "none", metricsServer: false, localStorage: false },
    controlPlanes: { main: { serverType: "cpx21", count: 3, ...node } },
    workers: { shelves: { serverType: "cpx31", count: 4, ...node } },
    network: { mode: "private", nodeCidrs: ["10.9.0.0/16"], podCidrs: ["10.200.0.0/16"] },
    api: { loadBalancer: { location: "ash" } },
    access: { ssh: ["192.0.2.8/32"], api: ["0.0.0.0/0"] },
    csi: { enabled: true },
  });
});

test("so are those of the Ruby releases", () => {
  expect(results.ruby.status).toBe(0);
  expect(results.ruby.spec).toMatchObject({
    controlPlanes: { main: { serverType: "cx23", location: "hel1", count: 1 } },
    workers: { beds: { location: "hel1", labels: { soil: "clay" }, taints: ["wet=often:PreferNoSchedule"] } },
    scheduleOnControlPlanes: true,
    network: { mode: "mesh" },
  });
});

test("external nodes become Robot servers and foreign hosts, and their host keys are left to fix", () => {
  const { status, spec, problems: left } = results.external;
  expect(spec.robot.servers).toEqual({
    "metal-1": { serverNumber: 77, labels: { disk: "nvme" }, ssh: { user: "root", privateKey: "<secret>" } },
  });
  expect(spec.hosts).toEqual({
    "attic-3": { address: "192.0.2.30", ssh: { user: "miller", port: 2200, privateKey: "<secret>" } },
  });
  expect([status, left.map((text) => text.split(":")[0]).sort()]).toEqual([
    1,
    ["hosts.attic-3.ssh.hostKey", "robot.servers.metal-1.ssh.hostKey"],
  ]);
});

test.each(NAMES)("every key of %s.yaml is accounted for", (name) => {
  const leaves = (value, path) =>
    typeof value === "object" && value !== null && Object.keys(value).length > 0
      ? Object.entries(value).flatMap(([key, item]) =>
          leaves(item, [...path, Array.isArray(value) ? +key : key]),
        )
      : [path];
  const listed = results[name].keys.filter(({ line }) => line).map(({ key }) => key);
  const isListed = (path) =>
    path.some((_, index) => listed.includes(formatPath(path.slice(0, index + 1)))) ||
    listed.some((key) => key.startsWith(`${formatPath(path)}.`));
  const all = leaves(parse(readFileSync(fixture(name), "utf8")), []);
  expect(all.length).toBeGreaterThan(10);
  expect(all.filter((path) => !isListed(path))).toEqual([]);
  expect(results[name].keys.filter(({ to, reason }) => to.length === 0 && !reason)).toEqual([]);
});

describe("the network", () => {
  const off = { cni: { encryption: false } };
  const existing = { private_network: { existing_network_name: "office" } };
  test.each([
    ["flannel's encryption, which is on by default", {}, "mesh"],
    ["no encryption", off, "private"],
    ["no private network", { ...off, private_network: { enabled: false } }, "mesh"],
    ["an existing Network", existing, "private"],
  ])("follows %s", (_, networking, mode) => {
    const { spec } = converted({ networking });
    expect([spec.network.mode, problems(spec)]).toEqual([mode, []]);
  });

  test("has a gateway for nodes without IPv4, and the loss of encryption is listed", () => {
    const { spec, outcomeOf } = converted({ networking: { public_network: { ipv4: false, ipv6: false } } });
    expect(spec).toMatchObject({
      gateway: { location: "fsn1" },
      controlPlanes: { main: { publicNetwork: false } },
    });
    expect([problems(spec), outcomeOf("networking.cni.encryption")]).toEqual([[], "unsupported"]);
  });
});

test("no name is made up for a cluster that has none", () => {
  expect(converted({ cluster_name: null }).spec).not.toHaveProperty("name");
});

test("pools whose names would collide all stay", () => {
  const pools = ["main", "a_b", "a-b", undefined].map((name) => ({ name, instance_type: "cx23" }));
  const { spec } = converted({ worker_node_pools: pools });
  expect([Object.keys(spec.workers), problems(spec)]).toEqual([["main-2", "a-b", "a-b-2", "workers"], []]);
});

test("a fork's autoscaled pools and an earlier release's sections are read", () => {
  const { spec } = converted({
    autoscaling_node_pools: [{ name: "burst", instance_type: "cx33", instance_max: 4 }],
    cluster_autoscaler: { max_node_provision_time: "20m" },
    embedded_registry_mirror: { enabled: true },
    local_path_storage_class: { enabled: true },
  });
  expect(spec).toMatchObject({
    workers: { burst: { autoscale: { min: 0, max: 4 } } },
    autoscaler: { provisionSeconds: 1200 },
    registries: { embedded: true },
    k3s: { localStorage: true },
  });
});

describe("secrets", () => {
  test.each(["current", "external"])("of %s.yaml are in no output", async (name) => {
    const { output } = await cli(["convert", fixture(name)]);
    expect(output).toContain("pulumi config set --secret hcloud:token");
    expect(output + results[name].output).not.toMatch(/hush/i);
  });

  test("each have the command that supplies them", () => {
    const commands = (name) => results[name].secrets.map(({ command }) => command.split("--secret ")[1]);
    expect(commands("current")).toEqual([
      "hcloud:token",
      "--path cluster.workers.ovens-large.setupScript < setup.sh",
      "--path 'cluster.k3s.controlPlaneConfig.kube-apiserver-arg[1]'",
      "--path cluster.backups.accessKey",
      "--path cluster.backups.secretKey",
      `--path 'cluster.registries.credentials["cache.example"].username'`,
      `--path 'cluster.registries.credentials["cache.example"].password'`,
    ]);
    expect(commands("external")).toContain("--path cluster.robot.password");
  });

  const random = "hush4k2j9x7q1m5z8w3v6b0n";
  test.each([
    { post_create_commands: ["echo root:hush | chpasswd"] },
    { post_create_commands: ["apt-get update\ncurl -u me:hush https://example.com"] },
    { post_create_commands: ["apt-get install -y curl && join hush"] },
    { post_create_commands: ["LICENCE=hush apt-get install agent"] },
    { kubelet_args: ["bootstrap-token=hush"] },
    { kubelet_args: ["v=2 --password=hush"] },
    { kube_api_server_args: ["audit-webhook=https://example.com/?key=hush"] },
    { kube_scheduler_args: [`anything=${random}`] },
    { datastore: { etcd: { s3_enabled: true, s3_endpoint: "me:hush@s3.example" } } },
    { hetzner_token: "hush-hush", cluster_name: "hush-hush" },
    { [`hetzner_token ${random}`]: null },
    { masters: { labels: { [random]: "x" } }, masters_pool: null },
  ])("stay out of the result of %j", (changes) => {
    expect(JSON.stringify(converted(changes))).not.toContain("hush");
  });

  test("are not seen in a flag that names a file or a duration", () => {
    const flags = ["service-account-key-file=/etc/k.pub", "service-account-max-token-expiration=24h"];
    const { spec } = converted({ kube_api_server_args: flags });
    expect(spec.k3s.controlPlaneConfig["kube-apiserver-arg"]).toEqual(flags);
  });
});

describe("the command", () => {
  test.each([[[]], [["--project", "shop"]]])("with %j prints only what `plan` takes", async (flags) => {
    const { status, stdout, output } = await cli(["convert", fixture("current"), "--name", "next", ...flags]);
    expect([status, output]).toEqual([0, expect.stringContaining("networking.ssh.port (line 17): Cloud")]);
    const spec = flags.length > 0 ? parse(stdout).config["shop:cluster"] : parse(stdout);
    expect(spec.workers["ovens-large"].labels).toEqual({ recipe: "1.10" });
    const plan = await cli(["plan", write("Pulumi.prod.yaml", stdout)]);
    expect([plan.status, plan.stdout]).toEqual([0, expect.stringMatching(/^next-main-nbg1-\w{5}-1 /m)]);
  });

  test("exits with 1 for a template whose variables were never filled in, and still prints the spec", async () => {
    const input = "cluster_name: a\nk3s_version: v1.36.2+k3s1\nmasters_pool: { instance_type: $TYPE }";
    const { status, stdout, output } = await cli(["convert", "-"], { input });
    expect([status, parse(stdout).name]).toEqual([1, "a-2"]);
    expect(output).toContain('Left to fix in the spec:\n  controlPlanes.main.serverType: "$TYPE"');
  });

  test.each([
    ["k3s: { version: v1.36.2+k3s1 }", [], "it has no masters_pool"],
    ["", [], "it has no masters_pool"],
    ["masters_pool: [", [], "-:1: "],
    [
      "masters_pool:\n  instance_count: HUSH",
      [],
      "-:2: masters_pool.instance_count: this is not a whole number",
    ],
    ["masters_pool: {}\nnetworking: HUSH", [], "-:2: networking: this is not a map"],
    ["masters_pool: {}", ["--name", "My Shop"], "--name: "],
    ["masters_pool: {}", ["--project", "a:b"], "--project: "],
  ])("refuses %j %j", async (input, flags, words) => {
    const { status, stdout, output } = await cli(["convert", "-", ...flags], { input });
    expect([status, stdout, output]).toEqual([2, "", expect.stringContaining(words)]);
    expect(output).not.toContain("HUSH");
  });
});
