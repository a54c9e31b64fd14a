import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import https from "node:https";
import path from "node:path";
import { json } from "node:stream/consumers";
import { Cluster } from "../../components/index";
import { scratchFolder } from "../cli/run";
import { attempt, run } from "../lab/run";
import { preview, unwrap } from "../mocks";
import { spec } from "../plan/specs";
import { answering, close, listen } from "./loopback";
import { projectServer } from "./project";

const STORED = "components/cloud/clean-up/stored.mjs";
const [CLUSTER, LEFT, KEPT] = ["hetzner-k3s/cluster", "hetzner-k3s/left-by", "hetzner-k3s/kept-from"];
const SERVICE = "hcloud-ccm/service-uid";
const UID = "0f8fad5b-d9cb-469f-a165-70867728950e";
const TOKEN = "t".repeat(64);

const write = scratchFolder();
const elsewhere = path.dirname(write("marker", ""));
const project = { token: TOKEN };
const hetzner = projectServer(project);
let endpoint, kubernetes, apiServer, inCluster, declared, protecting, loadBalancer;

beforeAll(async () => {
  endpoint = `http://${await listen(hetzner)}/v1`;
  const [key, cert] = [write("key.pem", ""), write("cert.pem", "")];
  const options = "req -x509 -newkey ed25519 -nodes -subj /CN=admin -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...options.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  const pem = { key: readFileSync(key), cert: readFileSync(cert), ca: readFileSync(cert) };
  apiServer = https.createServer(
    { ...pem, requestCert: true },
    answering(({ pathname }) =>
      inCluster ? [200, { items: inCluster[path.basename(pathname)] }] : [503, "down"],
    ),
  );
  kubernetes = {
    server: `https://${await listen(apiServer)}`,
    ...Object.fromEntries(Object.entries(pem).map(([name, data]) => [name, data.toString("base64")])),
  };
  const args = spec({ hcloudToken: TOKEN, loadBalancers: { web: { location: "fsn1" } } });
  const { resources } = await preview(() => new Cluster("shop", args));
  declared = resources.filter(({ type, inputs }) => type === "command:local:Command" && inputs.delete);
  [protecting, loadBalancer] = ["shop-lb-web-protect", "shop-lb-web"].map((wanted) =>
    resources.find(({ name, custom }) => custom && name === wanted),
  );
});
afterAll(() => Promise.all([close(hetzner), close(apiServer)]));

beforeEach(() => {
  inCluster = undefined;
  const servers = [
    { id: 1, labels: { [CLUSTER]: "shop" } },
    { id: 2, labels: { [CLUSTER]: "other" } },
    { id: 3 },
  ];
  const networks = [{ id: 7, labels: { [CLUSTER]: "shop" } }, { id: 8 }];
  Object.assign(project, { objects: { servers, networks }, changes: [], refusals: {} });
});

/** As the command provider deletes it, far from this package. Every address is on this machine. */
function destroy(suffix, settings = {}, env = {}) {
  const { inputs } = declared.find(({ name }) => name.endsWith(suffix));
  const input = JSON.stringify({ ...JSON.parse(unwrap(inputs.stdin)), endpoint, kubernetes, ...settings });
  return attempt([...inputs.interpreter, inputs.delete], {
    input,
    cwd: elsewhere,
    env: { PATH: process.env.PATH, ...env },
  });
}

const targeting = (...ids) => ({ targets: ids.map((id) => ({ server: { id } })) });
const balancer = (id, { labels, ...changes } = {}) => ({
  id,
  name: "a0f8fad5bd9cb469fa16570867728950",
  labels: { [SERVICE]: UID, ...labels },
  created: "2026-06-01T00:00:00Z",
  protection: { delete: false },
  private_net: [],
  targets: [],
  ...changes,
});

test("`npx tsx scripts/bundle-clean-up.ts` has been run since the source changed", async () => {
  const fresh = write("fresh.mjs", "");
  await run([process.execPath, "--import", "tsx", "scripts/bundle-clean-up.ts", fresh]);
  expect(readFileSync(STORED, "utf8")).toBe(readFileSync(fresh, "utf8"));
});

test("what the state holds names no path of this machine, and runs only at deletion", () => {
  expect(declared.map(({ name }) => name).sort()).toEqual([
    "shop-lb-web-protection",
    "shop-leftovers-mark",
    "shop-leftovers-sweep",
  ]);
  for (const { inputs } of declared) {
    expect(inputs.delete).toBe(readFileSync(STORED, "utf8"));
    expect(JSON.stringify(inputs)).not.toContain(process.cwd());
    expect([inputs.create, inputs.update, inputs.dir]).toEqual([undefined, undefined, undefined]);
  }
});

describe("marking", () => {
  const withService = (creationTimestamp) => ({ services: [{ metadata: { uid: UID, creationTimestamp } }] });

  test.each([
    ["serves the cluster", targeting(1), undefined, LEFT],
    ["serves the cluster and a server that is gone", targeting(1, 99), undefined, LEFT],
    ["serves its Robot control plane", { targets: [{ ip: { ip: "198.51.100.1" } }] }, undefined, LEFT],
    ["idles in its Network", { private_net: [{ network: 7 }] }, undefined, LEFT],
    ["is younger than its Service", { name: "web" }, withService("2026-05-01T00:00:00Z"), LEFT],
    ["is older than its Service", { name: "web" }, withService("2026-07-01T00:00:00Z"), KEPT],
    ["has a name of its own, with the API down", { name: "web", ...targeting(1) }, undefined, KEPT],
    ["is protected", { protection: { delete: true }, ...targeting(1) }, undefined, KEPT],
  ])("labels a load balancer that %s", async (_, changes, objects, label) => {
    [project.objects.load_balancers, inCluster] = [[balancer(10, changes)], objects];
    const { status, output } = await destroy("-mark", { addresses: ["198.51.100.1"] });
    expect(status).toBe(0);
    expect(project.changes).toEqual([
      ["PUT /load_balancers/10", { labels: { [SERVICE]: UID, [label]: "shop" } }],
    ]);
    expect(output.includes("(10) is kept")).toBe(label === KEPT);
  });

  test("passes over the load balancers of others, and the stack's own", async () => {
    project.objects.load_balancers = [
      balancer(10, targeting(1, 3)),
      balancer(11, targeting(2)),
      balancer(12, { private_net: [{ network: 8 }] }),
      balancer(13, { targets: [{ ip: { ip: "198.51.100.2" } }] }),
      balancer(14, { labels: { [CLUSTER]: "shop" }, ...targeting(1) }),
      { ...balancer(15, targeting(1)), labels: {} },
    ];
    expect(await destroy("-mark", { addresses: ["198.51.100.1"] })).toMatchObject({ status: 0, output: "" });
    expect(project.changes).toEqual([]);
  });

  test("labels the volumes that are attached to the cluster or known to it, and warns of their cost", async () => {
    const assignees = [1, null, null, 2].map((id) => id && { type: "server", id });
    project.objects.volumes = [...assignees, { type: "another_kind", id: 1 }].map((assignee, index) => ({
      id: 20 + index,
      name: "data",
      size: 10,
      assignee,
      labels: {},
    }));
    const handles = { "csi.hetzner.cloud": "21", "another.driver": "22" };
    inCluster = {
      persistentvolumes: Object.entries(handles).map(([driver, volumeHandle]) => ({
        spec: { csi: { driver, volumeHandle } },
      })),
    };
    const { output } = await destroy("-mark");
    expect(project.changes).toEqual(
      [20, 21].map((id) => [`PUT /volumes/${id}`, { labels: { [KEPT]: "shop" } }]),
    );
    expect(output).toContain("warning: the volume data (21, 10 GB) is kept, and still billed");
  });
});

describe("sweeping", () => {
  const left = { labels: { [LEFT]: "shop" } };

  test("deletes what was marked with its certificates, and takes what is kept out of the Network", async () => {
    project.objects.load_balancers = [
      balancer(10, { ...left, ...targeting(99) }),
      balancer(11, { ...left, ...targeting(3) }),
      balancer(12, { ...left, protection: { delete: true } }),
      balancer(13, { labels: { [LEFT]: "other" } }),
      balancer(14, { labels: { [KEPT]: "shop" }, private_net: [{ network: 7 }, { network: 8 }] }),
    ];
    project.objects.certificates = [
      { id: 30, labels: { [SERVICE]: UID } },
      { id: 31, labels: { [SERVICE]: "another" } },
    ];
    expect((await destroy("-sweep")).status).toBe(0);
    expect(project.changes).toEqual([
      ["DELETE /load_balancers/10"],
      ["DELETE /certificates/30"],
      ["POST /load_balancers/14/actions/detach_from_network", { network: 7 }],
    ]);
  });

  test("after an update that failed before the marking existed, labels what idles in the Network", async () => {
    const inNetwork = { private_net: [{ network: 7 }] };
    project.objects.servers = [{ id: 3 }];
    project.objects.load_balancers = [
      balancer(10, inNetwork),
      balancer(11, { ...inNetwork, name: "adopted" }),
      balancer(12, { ...inNetwork, ...targeting(3) }),
      balancer(13, { private_net: [{ network: 8 }] }),
      balancer(14, { ...inNetwork, labels: { [KEPT]: "other" } }),
    ];
    expect((await destroy("-sweep")).status).toBe(0);
    expect(project.changes.map(([call]) => call)).toEqual([
      "PUT /load_balancers/10",
      "PUT /load_balancers/11",
      "DELETE /load_balancers/10",
      "POST /load_balancers/11/actions/detach_from_network",
    ]);
  });

  test.each([403, 404])("deletes nothing if the list of servers is refused with %d", async (refusal) => {
    project.objects.load_balancers = [balancer(11, { ...left, ...targeting(3) })];
    project.refusals["GET /servers"] = refusal;
    const { status, output } = await destroy("-sweep");
    expect([status, project.changes]).toEqual([1, []]);
    expect(output).toMatch(/failed on GET \/servers.* Run the destroy again\./);
    expect(output).not.toContain(TOKEN);
  });
});

describe("stopping the autoscaler", () => {
  const stop = (settings) => destroy("-mark", { action: "stop-autoscaler", token: undefined, ...settings });

  test("scales its Deployment to zero, with no Hetzner token", async () => {
    inCluster = {};
    let asked;
    apiServer.prependOnceListener("request", (request) => {
      asked = Promise.all([request.method, request.url, request.headers["content-type"], json(request)]);
    });
    expect(await stop()).toMatchObject({ status: 0, output: "" });
    expect(await asked).toEqual([
      "PATCH",
      "/apis/apps/v1/namespaces/kube-system/deployments/cluster-autoscaler",
      "application/merge-patch+json",
      { spec: { replicas: 0 } },
    ]);
  });

  test.each([
    ["is down", {}],
    ["never had a kubeconfig", { kubernetes: {} }],
  ])("does not fail if the cluster %s", async (_, settings) => {
    expect(await stop(settings)).toMatchObject({ status: 0, output: "" });
  });
});

test("a group that cannot be deleted fails an update as well as a destroy, and says so", async () => {
  project.objects.servers = [{ id: 5, name: "burst-1f", labels: { [CLUSTER]: "shop", group: "burst" } }];
  project.refusals["DELETE /servers/5"] = 403;
  const labels = { cluster: CLUSTER, group: "group" };
  const { status, output } = await destroy("-sweep", { action: "delete-group", group: "burst", labels });
  expect(status).toBe(1);
  expect(output).toMatch(/burst-1f.*403.* Run the same `pulumi up` or `pulumi destroy` again\./);
});

describe("a load balancer's protection", () => {
  test("is set only once the state holds what lifts it, so that a failed update can be destroyed", () => {
    expect(loadBalancer.inputs.deleteProtection).toBe(false);
    expect(loadBalancer.ignoreChanges).toContain("deleteProtection");
    expect(protecting.dependencies).toContain(declared.find(({ name }) => name.endsWith("-protection")).urn);
  });

  test.each([
    ["is set", {}, 0, [["POST /load_balancers/10/actions/change_protection", { delete: true }]]],
    ["is not taken for set if it is gone", { "GET /load_balancers/10": 404 }, 1, []],
  ])("%s", async (_, refusals, status, changes) => {
    project.refusals = refusals;
    const { interpreter, create, stdin } = protecting.inputs;
    const input = JSON.stringify({ ...JSON.parse(unwrap(stdin)), endpoint, id: "10" });
    const result = await attempt([...interpreter, create], { input, cwd: elsewhere });
    expect([result.status, project.changes]).toEqual([status, changes]);
    expect(result.output.includes("Run `pulumi up` again.")).toBe(status === 1);
  });
});

describe("lifting a load balancer's protection", () => {
  const LIFT = "POST /load_balancers/10/actions/change_protection";

  test("takes the token and the endpoint from the environment if the state has none", async () => {
    const env = { HCLOUD_TOKEN: TOKEN, HCLOUD_ENDPOINT: endpoint };
    await destroy("-protection", { id: "10", token: undefined, endpoint: undefined }, env);
    expect(project.changes).toEqual([[LIFT, { delete: false }]]);
  });

  test("prefers the state's token, and succeeds if the load balancer is gone", async () => {
    project.refusals[LIFT] = 404;
    expect(await destroy("-protection", { id: "10" }, { HCLOUD_TOKEN: "another" })).toMatchObject({
      status: 0,
      output: "",
    });
  });

  test("says what to set if there is no token", async () => {
    const { status, output } = await destroy("-protection", { token: undefined });
    expect([status, output]).toEqual([1, expect.stringContaining("Set HCLOUD_TOKEN")]);
  });
});
