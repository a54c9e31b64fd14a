import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import os from "node:os";
import path from "node:path";
import { buildSync } from "esbuild";
import { close, listen } from "../cloud/loopback";
import { attempt } from "../lab/run";
import { cloudServer, event, node, project, robotServer, service, workload } from "./fixtures";
import { hetznerApis, kubernetesApi } from "./mock-apis";

/** Every secret of these tests holds this word. */
const SECRET = "hush";
const CREDENTIALS = {
  HCLOUD_TOKEN: `${SECRET}-token`,
  ROBOT_USER: `${SECRET}-user`,
  ROBOT_PASSWORD: `${SECRET}-password`,
};

const folder = mkdtempSync(path.join(os.tmpdir(), "doctor-"));
const file = (name) => path.join(folder, name);
const world = {};
let servers, api, hetzner, bundled;

function certificate(name, days) {
  const options =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=admin -addext subjectAltName=IP:127.0.0.1";
  execFileSync(
    "openssl",
    [...options.split(" "), "-days", `${days}`, "-keyout", file(`${name}.key`), "-out", file(`${name}.crt`)],
    { stdio: "pipe" },
  );
}

function writeKubeconfig({ user = "year", server = api } = {}) {
  const config = {
    "current-context": "main",
    contexts: ["main", "ending"].map((name) => ({
      name,
      context: { cluster: "c", user: name === "main" ? user : "week" },
    })),
    clusters: [{ name: "c", cluster: { server: `https://${server}`, "certificate-authority": "year.crt" } }],
    users: [
      ...["year", "week"].map((name) => ({
        name,
        user: { "client-certificate": `${name}.crt`, "client-key": `${name}.key` },
      })),
      { name: "token", user: { token: `${SECRET}-bearer` } },
    ],
  };
  writeFileSync(file("kubeconfig"), JSON.stringify(config));
}

async function doctor(args = [], env = {}, nodeArgs = []) {
  const command = [
    process.execPath,
    ...nodeArgs,
    file("cli.js"),
    "doctor",
    "--kubeconfig",
    file("kubeconfig"),
    ...args,
  ];
  const endpoints = { HCLOUD_ENDPOINT: `http://${hetzner}/v1`, ROBOT_ENDPOINT: `http://${hetzner}` };
  const result = await attempt(command, {
    env: { PATH: process.env.PATH, HOME: folder, ...endpoints, ...env },
  });
  expect(result.output).not.toContain(SECRET);
  expect(world.requests.filter((request) => !request.startsWith("GET "))).toEqual([]);
  return { ...result, ...(args.includes("--json") && JSON.parse(result.stdout)) };
}

const fromSecret = (name, key) => ({ name, valueFrom: { secretKeyRef: { name: "hcloud", key } } });
const secret = (data) => ({
  metadata: { name: "hcloud" },
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, btoa(value)])),
});

beforeAll(async () => {
  certificate("year", 365);
  certificate("week", 7);
  const options = {
    bundle: true,
    platform: "node",
    metafile: true,
    external: ["*.node"],
    outfile: file("cli.js"),
  };
  bundled = Object.keys(buildSync({ entryPoints: ["components/cli/main.ts"], ...options }).metafile.inputs);
  const tls = { key: readFileSync(file("year.key")), cert: readFileSync(file("year.crt")) };
  servers = [https.createServer(tls, kubernetesApi(world)), http.createServer(hetznerApis(world))];
  [api, hetzner] = await Promise.all(servers.map(listen));
});

afterAll(async () => {
  await Promise.all(servers.map(close));
  rmSync(folder, { recursive: true });
});

/** A healthy cluster on a network, with the CCM as its chart installs it. */
beforeEach(() => {
  const addresses = ["InternalIP=10.0.1.1", "ExternalIP=203.0.113.1"];
  const annotations = { "k3s.io/node-args": `["server","--token","${SECRET}"]` };
  for (const key of Object.keys(world)) world[key] = undefined;
  Object.assign(world, {
    requests: [],
    refuses: [],
    echo: `${SECRET}-echo`,
    nodes: [node("a", { providerId: "hcloud://1", nodeIp: "10.0.1.1", addresses, annotations })],
    deployments: [
      workload({ env: [fromSecret("HCLOUD_TOKEN", "token"), fromSecret("HCLOUD_NETWORK", "net.work")] }),
    ],
    secrets: [secret({ token: `${SECRET}-of-the-ccm`, "net.work": `${SECRET} lan+1` })],
    cloud: { ...project([cloudServer(1, "a")]), networks: [{ id: 7, name: `${SECRET} lan+1`, subnets: [] }] },
    robot: [],
  });
  writeKubeconfig();
});

test("the command line loads nothing of Pulumi", () => {
  expect(bundled).toContain("components/doctor/diagnose.ts");
  expect(bundled.filter((input) => input.includes("@pulumi"))).toEqual([]);
});

test("without kubectl it cannot look", async () => {
  expect(await doctor([], { PATH: folder })).toMatchObject({
    status: 2,
    stdout: "",
    output: expect.stringContaining("kubectl is not on PATH"),
  });
});

const hasKubectl = spawnSync("kubectl", ["--help"]).error === undefined;

(hasKubectl ? describe : describe.skip)("the whole command (only with kubectl on PATH)", () => {
  test("a healthy cluster exits 0", async () => {
    expect(await doctor([], CREDENTIALS)).toMatchObject({ status: 0, output: "No findings.\n" });
  });

  test("without credentials it says what it left out, and does not take the cluster's", async () => {
    const { status, stdout } = await doctor();
    expect([status, stdout]).toEqual([0, expect.stringMatching(/^Not checked: .*HCLOUD_TOKEN is not set/)]);
    expect(world.requests).not.toContain("GET /v1/servers");
  });

  test("a finding exits 1, with the node, the cause and the setting", async () => {
    world.deployments = [workload({ env: [{ name: "HCLOUD_TOKEN", value: `${SECRET}-plain` }] })];
    const { status, stdout } = await doctor([], CREDENTIALS);
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /^Node a \[node-ip-network-not-named\]\n {2}Cause: .*10\.0\.1\.1.*\n {2}Remedy: Set HCLOUD_NETWORK=7 .*\n\n1 finding\.\n$/,
    );
  });

  test("a DaemonSet's settings are put together from envFrom and env, the later one winning", async () => {
    const container = {
      image: "mirror.example/controller",
      command: ["/ccm", "--cloud-provider=hcloud"],
      envFrom: [{ secretRef: { name: "hcloud" } }, { configMapRef: { name: "settings" }, prefix: "ROBOT_" }],
      env: [{ name: "HCLOUD_NETWORK_ROUTES_ENABLED", value: "T" }, fromSecret("HCLOUD_TOKEN", "token")],
    };
    Object.assign(world, {
      deployments: [],
      daemonsets: [workload(container, { kind: "DaemonSet", ready: false })],
      secrets: [secret({ HCLOUD_NETWORK: SECRET, HCLOUD_NETWORK_ROUTES_ENABLED: "false" })],
      configmaps: [{ metadata: { name: "settings" }, data: { ENABLED: "1" } }],
    });
    expect((await doctor(["--json"])).findings).toMatchObject([
      { code: "ccm-setting-invalid", cause: expect.stringContaining("the key token of the Secret hcloud") },
      { code: "ccm-routes-with-robot", workload: "kube-system/ccm" },
    ]);
  });

  test("a Secret that is not there is a finding", async () => {
    world.secrets = [];
    expect((await doctor(["--json"])).findings[0].cause).toBe(
      "its pod needs the Secret hcloud, which does not exist",
    );
  });

  test("what this user may not read is not checked, and raises no alarm", async () => {
    world.refuses = ["secrets", "events"];
    writeKubeconfig({ user: "token" });
    const { status, notChecked } = await doctor(["--json"], CREDENTIALS);
    expect([status, notChecked.map(({ what }) => what)]).toEqual([
      0,
      [
        "everything that depends on the CCM's HCLOUD_NETWORK",
        "the admin certificate's expiry",
        "the events of Nodes and Services",
        "the Secret kube-system/hcloud",
      ],
    ]);
  });

  test("control characters and the text of events do not reach the terminal", async () => {
    world.nodes.push(node("m\u001b[2J\u009b\u202e", { providerId: "hrobot://3" }));
    world.robot = [robotServer(3, "other")];
    world.services = [service({ "load-balancer.hetzner.cloud/node-selector": "!none" })];
    world.nodes[1].metadata.labels = { none: "" };
    world.events = [event("Service", "web", "SyncLoadBalancerFailed", `https://me:${SECRET}@proxy.example`)];
    for (const args of [[], ["--json"]]) {
      const { stdout } = await doctor(args, CREDENTIALS);
      expect(stdout).toMatch(/m\[2J[^]*last attempt to sync its load balancer failed/);
      expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    }
  });

  test("the certificate is that of the chosen context", async () => {
    expect(await doctor(["--json", "--context", "ending"])).toMatchObject({
      status: 1,
      findings: [{ code: "certificate-expiring" }],
    });
  });

  test("a refused login says so if the certificate has expired", async () => {
    world.refuses = ["login"];
    writeFileSync(file("later.js"), "const now = Date.now(); Date.now = () => now + 8 * 86_400_000;");
    const { status, output } = await doctor(["--context", "ending"], {}, ["--require", file("later.js")]);
    expect([status, output]).toEqual([
      2,
      expect.stringMatching(/refused the login, and .* expired on .* restart k3s/),
    ]);
  });

  test.each([
    [{ KUBECONFIG: "/no/a:/no/b" }, "at /no/a:/no/b, which KUBECONFIG names"],
    [{ KUBECONFIG: `users:\n- token: ${SECRET}` }, "KUBECONFIG holds something other than a path"],
    [{}, `at ${file(".kube/config")}.`],
  ])("with %j, it says where it looked for a kubeconfig", async (env, message) => {
    expect(await doctor(["--kubeconfig", ""], env)).toMatchObject({
      status: 2,
      output: expect.stringContaining(message),
    });
  });

  test("a server that is off is a finding", async () => {
    world.cloud.servers[0].status = "off";
    expect(await doctor(["--json"], CREDENTIALS)).toMatchObject({
      status: 1,
      findings: [{ code: "server-off" }],
    });
  });

  test("kube-proxy's mode is read from its ConfigMap", async () => {
    world.configmaps = [
      { metadata: { name: "kube-proxy" }, data: { "config.conf": 'ipvs: {}\nmode: "ipvs"\n' } },
    ];
    world.services = [service({ "load-balancer.hetzner.cloud/use-private-ip": "true" })];
    world.services[0].status.loadBalancer.ingress.push({ ip: "10.0.1.200" });
    expect((await doctor(["--json"])).findings).toMatchObject([{ code: "load-balancer-ipvs" }]);
  });

  describe("in a cluster of this package", () => {
    beforeEach(() => {
      world.nodes[0].metadata.labels = { "hetzner-k3s/cluster": "shop" };
    });

    test("no join loop is no finding", async () => {
      expect(await doctor([], CREDENTIALS)).toMatchObject({ status: 0, output: "No findings.\n" });
    });

    test("the join loop's Lease and failures are read", async () => {
      const renewTime = "2020-01-01T00:00:00.000000Z";
      world.leases = [{ metadata: { name: "hetzner-k3s-join-loop" }, spec: { renewTime } }];
      const data = { "burst-1f": '{"reason":"no such package"}' };
      world.configmaps = [{ metadata: { name: "hetzner-k3s-join-failures" }, data }];
      expect((await doctor([], CREDENTIALS)).stdout).toMatch(
        /^Join loop \[join-loop-down\][^]*Node burst-1f \[join-failed\]\n.*no such package/,
      );
    });

    test("they are not checked if this user may not read them", async () => {
      world.refuses = ["leases", "configmaps"];
      const { status, notChecked } = await doctor(["--json"], CREDENTIALS);
      expect([status, notChecked.map(({ what }) => what)]).toEqual([
        0,
        ["kube-proxy's mode", "servers that failed to join", "whether the join loop runs"],
      ]);
    });
  });

  async function closedPort() {
    const server = http.createServer();
    const host = await listen(server);
    await close(server);
    return host;
  }

  test.each([
    [
      "no kubeconfig",
      () => rmSync(file("kubeconfig")),
      /^There is no kubeconfig at \/.*\/doctor-\w+\/kubeconfig, which --kubeconfig names$/,
    ],
    [
      "a broken kubeconfig",
      () => writeFileSync(file("kubeconfig"), `users: ${SECRET}`),
      /kubeconfig.* cannot be read/,
    ],
    ["an empty kubeconfig", () => writeFileSync(file("kubeconfig"), ""), /lacks the context/],
    [
      "an API that is down",
      async () => writeKubeconfig({ server: `me:${SECRET}@${await closedPort()}` }),
      /does not answer/,
    ],
    ["a refused login", () => world.refuses.push("login"), /refused the login$/],
    [
      "no right to list Nodes",
      () => world.refuses.push("nodes"),
      /the Nodes: this user does not have permission/,
    ],
    [
      "a refused token",
      () => (world.cloudRefusal = { status: 401, code: "unauthorized" }),
      /401 unauthorized/,
    ],
    ["an answer of another shape", () => (world.cloud.servers = [{ id: 1 }]), /unexpected format/],
  ])("with %s it exits 2", async (_, arrange, cause) => {
    await arrange();
    expect(await doctor(["--json"], CREDENTIALS)).toMatchObject({
      status: 2,
      error: { cause: expect.stringMatching(cause), remedy: expect.any(String) },
    });
  });

  test.each([
    [{ status: 401 }, /Robot refused the login/],
    [{ status: 403, code: "RATE_LIMIT_EXCEEDED", max_request: 200, interval: 3600 }, /rate limit is used up/],
  ])("Robot's %j is neither tried again nor waited out", async (refusal, message) => {
    world.robotRefusal = refusal;
    expect(await doctor([], CREDENTIALS)).toMatchObject({
      status: 2,
      output: expect.stringMatching(message),
    });
    expect(world.requests.filter((request) => request === "GET /server")).toHaveLength(1);
  });
});
