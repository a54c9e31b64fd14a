import { existsSync } from "node:fs";
import { stringify } from "yaml";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import {
  apply,
  canConnect,
  describeInLab,
  failingUp,
  getJson,
  inventory,
  podSpec,
  readyPod,
  up,
} from "../harness";
import { namesIn, POOL, rootConfig, serversOf } from "../root-stack";

const documents = (...objects) => objects.map((object) => stringify(object)).join("---\n");
const object = (kind, name, more, apiVersion = "v1") => ({ apiVersion, kind, metadata: { name }, ...more });
const inShop = (one) => ({ ...one, metadata: { ...one.metadata, namespace: "shop" } });

const WIDGETS = object(
  "CustomResourceDefinition",
  "widgets.example.com",
  {
    spec: {
      ...{ group: "example.com", scope: "Namespaced", names: { kind: "Widget", plural: "widgets" } },
      versions: [
        { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
      ],
    },
  },
  "apiextensions.k8s.io/v1",
);
const labels = { app: "web" };
const WEB = [
  object(
    "DaemonSet",
    "web",
    { spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec("web") } } },
    "apps/v1",
  ),
  object("Service", "web", {
    spec: { type: "NodePort", selector: labels, ports: [{ port: 80, nodePort: 30080 }] },
  }),
];

/** A container cannot swap. test/e2e/vm/storage.test.ts has the kernel's own, and encryption. */
const PRETENDED_SWAP = `#!/bin/sh
case $1 in --show*) cat /run/swap 2>/dev/null || true ;; *) echo "$1" >/run/swap ;; esac`;

describeInLab("volumes, floating IPs, manifests, annotations, swap and metrics", (context) => {
  let lab, stack, first, address;
  const volumes = {
    data: { size: 10, mountPath: "/srv/data" },
    scratch: { size: 10, mountPath: "/srv/scratch/", reclaimPolicy: "Delete" },
  };
  const pool = { ...POOL, annotations: { "example.com/disks": '[{"path": "/srv/data"}]' }, volumes };
  const manifests = {
    // Before its namespace and its definition.
    a: documents(
      inShop(object("Widget", "one", {}, "example.com/v1")),
      inShop(object("Secret", "key", { stringData: { key: "hunter2" } })),
    ),
    b: documents(object("Namespace", "shop"), WIDGETS, object("Namespace", "kube-public")),
    web: documents(...WEB),
  };
  const configure = () => {
    const { cluster } = rootConfig({
      k3s: { controlPlaneMetrics: true },
      ccm: { enabled: false },
      workers: { edge: pool },
      floatingIps: {
        web: { pool: "edge", location: "nbg1" },
        six: { pool: "edge", location: "fsn1", family: "ipv6" },
      },
      maintenance: { maxUnavailablePercent: 50 },
      manifests,
    });
    stack.configure({ cluster: { ...cluster, access: { ...cluster.access, nodePorts: ["0.0.0.0/0"] } } });
  };
  const update = () => (configure(), up(stack));
  const answer = () =>
    eventually(
      "an answer at the floating IP",
      async () =>
        (await lab.attempt("stranger", ["curl", "-sf", "-m", "3", `http://${address}:30080/name`])).stdout,
    );
  const atHetzner = async () =>
    (await lab.cloud.list("volumes"))
      .map(({ labels: own, server }) => [own["hetzner-k3s/volume"], server !== null])
      .sort();
  const mounted = (node) =>
    lab.onServer(
      node,
      "findmnt --types ext4 --noheadings --list --output TARGET | grep ^/srv | sort || true",
    );

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "extras", {});
    await update();
    [first] = await namesIn(lab, "edge");
    address = (await stack.outputs()).floatingIps.web;
  });

  test("the node has its annotation and its volumes, and both floating IPs answer", async () => {
    expect((await getJson(stack, "node", first)).metadata.annotations).toMatchObject(pool.annotations);
    expect(await mounted(first)).toBe("/srv/data\n/srv/scratch");
    expect(await answer()).toMatch(/^web-/);
    const { six } = (await stack.outputs()).floatingIps;
    const [controlPlane] = await namesIn(lab, "main");
    expect(await lab.onServer(controlPlane, `ping -c 1 -w 10 ${six}`)).toContain(`bytes from ${six}`);
    expect(await canConnect(lab, "stranger", address, 10250)).toBe(false);
  });

  test("the manifests are applied in any order, and kept secret", async () => {
    expect((await getJson(stack, "widget", "one", "--namespace", "shop")).kind).toBe("Widget");
    expect(JSON.stringify(await stack.state()) + stack.transcript).not.toContain("hunter2");
  });

  test("a worker can scrape etcd, the controller manager and the scheduler at the node IP, and nothing listens at the public one", async () => {
    const [{ name, public_net: net }] = await serversOf(lab, "main");
    const { internalIps } = (await stack.outputs()).nodes.find((node) => node.name === name);
    await stack.kubectl([
      "create",
      "clusterrolebinding",
      "scrape",
      "--clusterrole",
      "system:monitoring",
      "--serviceaccount",
      "default:default",
    ]);
    const token = await stack.kubectl(["create", "token", "default"]);
    const scrape = (url, header = "") =>
      lab.onServer(first, `curl -sk -m 10 -H @- ${url.replace("IP", internalIps[0])}/metrics`, header);
    expect(await scrape("http://IP:2381")).toContain("etcd_server_has_leader 1");
    expect(await scrape("https://IP:10257", `Authorization: Bearer ${token}`)).toContain(
      "node_collector_zone_size",
    );
    expect(await scrape("https://IP:10259", `Authorization: Bearer ${token}`)).toContain(
      "scheduler_pending_pods",
    );
    expect(await scrape("https://IP:10259")).toContain("Forbidden");
    // From the host itself, where no firewall is in the way.
    for (const port of [2381, 10257, 10259])
      expect((await lab.control("exec", name, `: </dev/tcp/${net.ipv4.ip}/${port}`)).output).toContain(
        "refused",
      );
  });

  test("after a power cut, the volumes and the floating IP are back, and the volumes before k3s", async () => {
    await lab.onServer(first, "echo precious >/srv/data/file; sync --file-system /srv/data");
    await lab.power(first, "reset");
    await answer();
    expect(await lab.onServer(first, "cat /srv/data/file")).toBe("precious");
    const [ready, began] = await Promise.all(
      [
        ["hetzner-k3s-volumes", "ActiveEnter"],
        ["k3s-agent", "InactiveExit"],
      ].map(async ([unit, moment]) =>
        Number(
          await lab.onServer(first, `systemctl show ${unit} --value --property ${moment}TimestampMonotonic`),
        ),
      ),
    );
    expect([ready > 0, began >= ready]).toEqual([true, true]);
  });

  test("a volume that a pod uses is not taken away", async () => {
    const spec = podSpec("user", { volumes: [{ name: "data", hostPath: { path: "/srv/data" } }] });
    spec.containers[0].volumeMounts = [{ name: "data", mountPath: "/data" }];
    await apply(stack, object("Pod", "user", { spec }));
    await readyPod(stack, "user");
    pool.volumes = {};
    configure();
    expect(await failingUp(stack)).toContain("the volume data at /srv/data is in use");
    expect([await mounted(first), await atHetzner()]).toEqual([
      "/srv/data\n/srv/scratch",
      [
        ["data", true],
        ["scratch", true],
      ],
    ]);
    pool.volumes = volumes;
    await stack.kubectl(["delete", "pod", "user"]);
  });

  test("what leaves the spec goes, but for a namespace that was there before; and swap is turned on", async () => {
    await lab.onServer(first, "cd /usr/local/sbin; cat >swapon; chmod +x swapon", PRETENDED_SWAP);
    Object.assign(pool, { annotations: {}, swap: { size: 1, behavior: "NoSwap" } });
    delete manifests.a;
    manifests.b = documents(object("Namespace", "shop"));
    await update();
    expect((await getJson(stack, "node", first)).metadata.annotations).not.toHaveProperty([
      "example.com/disks",
    ]);
    expect((await getJson(stack, "secrets", "--namespace", "shop")).items).toEqual([]);
    await eventually("the definition to go", async () => (await getJson(stack, "crds")).items.length === 0);
    expect((await getJson(stack, "namespace", "kube-public")).status.phase).toBe("Active");
    expect(await lab.onServer(first, "cat /run/swap")).toBe("/var/lib/hetzner-k3s/swap");
  });

  test("LimitedSwap reaches the kubelet, which takes it with cgroup v2, and is rolled back with v1", async () => {
    pool.swap = { size: 1 };
    configure();
    // Containers have this machine's.
    if (!existsSync("/sys/fs/cgroup/cgroup.controllers")) {
      expect(await failingUp(stack)).toMatch(
        /back on its previous binary and config[^]*swap feature.*cgroup/,
      );
      return;
    }
    await up(stack);
    const { kubeletconfig } = JSON.parse(
      await stack.kubectl(["get", "--raw", `/api/v1/nodes/${first}/proxy/configz`]),
    );
    expect(kubeletconfig.memorySwap).toEqual({ swapBehavior: "LimitedSwap" });
  });

  test("the floating IP moves before its node is retired, and only the volume that may be deleted is", async () => {
    Object.assign(pool, { skip: [1], swap: undefined });
    const { output } = await update();
    const [{ id }] = await serversOf(lab, "edge");
    expect((await lab.cloud.list("floating_ips")).map(({ server }) => server)).toEqual([id, id]);
    expect(output).toMatch(/floating-ip-web updated[^]*workers-retire updating/);
    await answer();
    expect(await atHetzner()).toEqual([
      ["data", false],
      ["data", true],
      ["scratch", true],
    ]);
  });

  test("a destroy leaves only the retained volumes, and the first still has its data", async () => {
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect([await inventory(lab), await atHetzner()]).toEqual([
      [],
      [
        ["data", false],
        ["data", false],
      ],
    ]);
    const kept = (await lab.cloud.list("volumes")).find(({ name }) => name.startsWith(first));
    expect((await lab.attempt("deployer", ["debugfs", "-R", "cat /file", `volume-${kept.id}`])).stdout).toBe(
      "precious\n",
    );
  });
});
