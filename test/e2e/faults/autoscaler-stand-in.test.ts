import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { CHART_REPOSITORY, CLOUD_ENDPOINT, TOKEN } from "../../lab/addresses";
import { addAutoscaler } from "../../lab/machine/downloads";
import { eventually, stdoutOf } from "../../lab/run";
import { Stack } from "../../lab/stack";
import {
  apply,
  canConnect,
  describeInLab,
  getJson,
  isReady,
  newSshKey,
  podSpec,
  taintsOf,
  up,
} from "../harness";
import { testAgainstOpenApi } from "../openapi";
import { namesIn, POOL, rootConfig } from "../root-stack";

describeInLab("what the lab offers to tests of autoscaling and repair", (context) => {
  const call = (...args) => context.lab.cloud.call(...args);
  const servers = {};
  const publicOf = (name) => servers[name].public_net.ipv4.ip;
  const fromOutside = (name) => canConnect(context.lab, "stranger", publicOf(name), 22);
  const reaches = async (from, address) =>
    (await context.lab.control("exec", from, `timeout 1 bash -c ': </dev/tcp/${address}/22'`)).status === 0;
  const ADDRESSES = { a: "10.0.1.1", b: "10.0.1.2", c: "10.0.1.3" };
  const paths = async (from, to) => [await reaches(from, publicOf(to)), await reaches(from, ADDRESSES[to])];
  const SELECTED = { type: "label_selector", label_selector: { selector: "guarded,team=x" } };
  let firewall;

  test("a firewall's label selector covers servers as they are made and relabelled", async () => {
    const { network } = await call("POST", "/networks", { name: "lan", ip_range: "10.0.0.0/16" });
    const subnet = { type: "cloud", ip_range: "10.0.1.0/24", network_zone: "eu-central" };
    await call("POST", `/networks/${network.id}/actions/add_subnet`, subnet);
    ({ firewall } = await call("POST", "/firewalls", { name: "closed", apply_to: [SELECTED] }));
    const order = { server_type: "cpx22", image: "debian-12", location: "fsn1", networks: [network.id] };
    const labels = { guarded: "", team: "x" };
    for (const name of ["a", "b", "c"])
      ({ server: servers[name] } = await call("POST", "/servers", {
        ...order,
        name,
        ...(name === "a" && { labels }),
      }));
    for (const [name, address] of Object.entries(ADDRESSES)) {
      const script = `ip address replace ${address}/32 dev enp7s0; ip link set enp7s0 up
        ip route replace 10.0.0.0/16 via 10.0.0.1 dev enp7s0 onlink; echo done`;
      await eventually("the private interface", () => context.lab.onServer(name, script));
      await eventually("sshd", () => reaches(name, "127.0.0.1"));
    }
    expect([await fromOutside("a"), await fromOutside("b")]).toEqual([false, true]);

    await call("PUT", `/servers/${servers.a.id}`, { labels: {} });
    await call("PUT", `/servers/${servers.b.id}`, { labels });
    await eventually(
      "the firewall to move",
      async () => (await fromOutside("a")) && !(await fromOutside("b")),
    );
    expect((await call("GET", `/firewalls/${firewall.id}`)).firewall.applied_to).toEqual([
      { ...SELECTED, applied_to_resources: [{ type: "server", server: { id: servers.b.id } }] },
    ]);
  });

  test("a firewall goes only once its selector is removed", async () => {
    const url = `/firewalls/${firewall.id}`;
    const again = call("POST", `${url}/actions/apply_to_resources`, { apply_to: [SELECTED] });
    await expect(again).rejects.toThrow("firewall_already_applied");
    await expect(call("DELETE", url)).rejects.toThrow("resource_in_use");
    await call("POST", `${url}/actions/remove_from_resources`, { remove_from: [SELECTED] });
    expect(await fromOutside("b")).toBe(true);
    await call("DELETE", url);
  });

  test("the hcloud provider moves a firewall between selectors, and deletes it while it is applied", async () => {
    const folder = path.join(context.lab.folder, "firewall");
    mkdirSync(folder);
    writeFileSync(
      path.join(folder, "Pulumi.yaml"),
      "{ name: firewall, runtime: { name: nodejs, options: { typescript: false } } }",
    );
    symlinkSync(path.join(__dirname, "../../../node_modules"), path.join(folder, "node_modules"));
    writeFileSync(path.join(folder, "package.json"), "{}");
    writeFileSync(
      path.join(folder, "index.js"),
      `const labelSelector = new (require("@pulumi/pulumi").Config)().require("selector");
      const rules = [{ direction: "in", protocol: "icmp", sourceIps: ["0.0.0.0/0"] }];
      new (require("@pulumi/hcloud").Firewall)("f", { name: "f", rules, applyTos: [{ labelSelector }] });`,
    );
    await call("PUT", `/servers/${servers.c.id}`, { labels: { team: "y" } });
    const stack = await Stack.create(context.lab, folder, "test", { selector: "team=x" });
    await up(stack);
    expect([await fromOutside("b"), await fromOutside("c")]).toEqual([false, true]);
    stack.configure({ selector: "team=y" });
    await up(stack);
    expect([await fromOutside("b"), await fromOutside("c")]).toEqual([true, false]);
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await context.lab.cloud.list("firewalls")).toEqual([]);
  });

  test("a partition parts servers on both networks, and not from the clients", async () => {
    await context.lab.control("partition", ["a", "b"], true);
    expect(await paths("a", "c")).toEqual([false, false]);
    expect(await paths("c", "b")).toEqual([false, false]);
    expect(await paths("a", "b")).toEqual([true, true]);
    expect(await fromOutside("a")).toBe(true);
    await context.lab.control("partition", ["a", "b"], false);
    expect(await paths("a", "c")).toEqual([true, true]);
  });

  test("a hung server is listed as running, and a reset cures it but not a partition", async () => {
    await context.lab.control("hang", "a");
    expect([...(await paths("b", "a")), await fromOutside("a")]).toEqual([false, false, false]);
    expect((await call("GET", `/servers/${servers.a.id}`)).server.status).toBe("running");
    await context.lab.control("partition", ["a"], true);
    await context.lab.power("a", "reset");
    await eventually("a to answer", () => fromOutside("a"));
    expect(await reaches("b", publicOf("a"))).toBe(false);
  });

  test("calls are recorded with who made them", async () => {
    const { HCLOUD_ENDPOINT, HCLOUD_TOKEN } = context.lab.environment;
    const curl = `curl -sf -A probe/1 -H 'Authorization: Bearer ${HCLOUD_TOKEN}' ${HCLOUD_ENDPOINT}/server_types`;
    await context.lab.onServer("b", curl);
    expect((await context.lab.control("apiCallers")).at(-1)).toEqual({
      call: "GET /v1/server_types",
      source: publicOf("b"),
      userAgent: "probe/1",
      time: expect.any(Number),
    });
  });

  testAgainstOpenApi(context);
});

// The expected values are what the real program does. With it on PATH, this checks them again.
describeInLab("the cluster autoscaler, installed by hand, with servers that never join", (context) => {
  const GROUP = "hcloud/node-group";
  const SUBNET = "10.0.1.0/24";
  let lab, stack, worker, ids;
  const call = (...args) => lab.cloud.call(...args);
  const system = (...args) => stack.kubectl(["--namespace", "kube-system", ...args]);
  const members = (group) => lab.cloud.list("servers", { label_selector: `${GROUP}=${group}` });
  const untilSize = (group, size) =>
    eventually(`${size} servers in ${group}`, async () => {
      const found = await members(group);
      return found.length === size && found;
    });
  const calls = async () =>
    (await lab.control("apiCallers"))
      .filter(({ userAgent }) => userAgent.startsWith("cluster-autoscaler/1.36.1"))
      .map((one) => one.call.replace("/v1", "").replace(/\d{3,}/, "ID"));
  const statusOf = async (group) =>
    parse(
      await system("get", "configmap", "cluster-autoscaler-status", "-o", "jsonpath={.data.status}"),
    ).nodeGroups.find(({ name }) => name === group);
  const deployment = (name, replicas, spec) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: {
      replicas,
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name } }, spec },
    },
  });

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", rootConfig({ workers: { old: { ...POOL, count: 1 } } }));
    await Promise.all([up(stack), addAutoscaler(lab.folder)]);
    await stack.outputs();
    await lab.control("setPace", { hollow: true });

    // A fixed worker with a group's label is the one member that has a Node.
    [worker] = await namesIn(lab, "old");
    const [server] = await lab.cloud.list("servers", { name: worker });
    await call("PUT", `/servers/${server.id}`, { labels: { ...server.labels, [GROUP]: "old" } });
    await stack.kubectl([
      "annotate",
      "node",
      worker,
      "cluster-autoscaler.kubernetes.io/scale-down-disabled=true",
    ]);

    const { network } = await call("POST", "/networks", { name: "lan", ip_range: "10.0.0.0/16" });
    for (const range of [SUBNET, "10.0.2.0/24"]) {
      const subnet = { type: "cloud", ip_range: range, network_zone: "eu-central" };
      await call("POST", `/networks/${network.id}/actions/add_subnet`, subnet);
    }
    const { firewall } = await call("POST", "/firewalls", { name: "groups" });
    const key = await call("POST", "/ssh_keys", { name: "groups", public_key: newSshKey().publicKey });
    const { placement_group: spread } = await call("POST", "/placement_groups", {
      name: "g",
      type: "spread",
    });
    ids = { network: network.id, firewall: firewall.id, key: key.ssh_key.id, spread: spread.id };
  });

  test("it fills a group's minimum, with these calls", async () => {
    const config = {
      imagesForArch: { amd64: "debian-12" },
      nodeConfigs: {
        floor: {
          cloudInit: "#cloud-config\n",
          serverLabels: { team: "x" },
          placementGroup: `${ids.spread}`,
          subnetIPRange: SUBNET,
        },
        burst: { labels: { pool: "burst" }, taints: [{ key: "burst", effect: "NoSchedule" }] },
        old: {},
      },
    };
    const variables = {
      HCLOUD_TOKEN: TOKEN,
      HCLOUD_NETWORK: `${ids.network}`,
      HCLOUD_FIREWALL: `${ids.firewall}`,
      HCLOUD_SSH_KEY: `${ids.key}`,
    };
    await apply(stack, {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "groups", namespace: "kube-system" },
      stringData: { ...variables, config: JSON.stringify(config) },
    });
    const values = {
      fullnameOverride: "cluster-autoscaler",
      cloudProvider: "hetzner",
      image: { tag: "v1.36.1" },
      autoscalingGroups: [
        ["floor", 1, 1],
        ["burst", 0, 3],
        ["old", 0, 1],
      ].map(([name, minSize, maxSize]) => ({ name, minSize, maxSize, instanceType: "cx23", region: "fsn1" })),
      dnsPolicy: "Default",
      nodeSelector: { "node-role.kubernetes.io/control-plane": "true" },
      tolerations: [{ operator: "Exists" }],
      extraEnv: { HCLOUD_ENDPOINT: CLOUD_ENDPOINT, HCLOUD_CLUSTER_CONFIG_FILE: "/groups/config" },
      extraEnvSecrets: Object.fromEntries(
        Object.keys(variables).map((key) => [key, { name: "groups", key }]),
      ),
      extraVolumeSecrets: { config: { name: "groups", mountPath: "/groups" } },
      extraArgs: {
        "enforce-node-group-min-size": true,
        "scan-interval": "2s",
        "max-node-provision-time": "25s",
        "scale-down-unneeded-time": "5s",
        "scale-down-delay-after-add": "5s",
      },
    };
    const install = ["helm", "install", "cluster-autoscaler", "cluster-autoscaler", "--version=9.59.0"];
    const options = [
      `--repo=${CHART_REPOSITORY}`,
      "--namespace=kube-system",
      `--kubeconfig=${stack.kubeconfig}`,
    ];
    stdoutOf(
      await lab.attempt("deployer", [...install, ...options, "--values=-"], {
        input: JSON.stringify(values),
      }),
      "helm",
    );

    await eventually("the status", async () => (await statusOf("floor")).health.cloudProviderTarget === 1);
    const [server] = await members("floor");
    expect(server).toMatchObject({
      name: expect.stringMatching(/^floor-[0-9a-f]{1,16}$/),
      labels: { team: "x" },
      private_net: [{ network: ids.network, ip: "10.0.1.1" }],
      public_net: { firewalls: [{ id: ids.firewall }] },
      placement_group: { id: ids.spread },
    });
    expect(await lab.control("userDataOf", server.name)).toBe("#cloud-config\n");
    expect(await calls()).toEqual([
      ...[
        "GET /ssh_keys/ID",
        "GET /networks/ID",
        "GET /firewalls/ID",
        "GET /servers",
        "GET /placement_groups/ID",
      ],
      // These servers' actions end at once, so none is polled.
      ...["GET /server_types", "GET /images", "POST /servers"],
      ...["POST /servers/ID/actions/attach_to_network", "POST /servers/ID/actions/poweron", "GET /servers"],
    ]);
  });

  test("its status has sorted keys, so a group's target comes before its name", async () => {
    const group = await statusOf("floor");
    expect(Object.keys(group)).toEqual(["health", "name", "scaleDown", "scaleUp"]);
    expect(Object.keys(group.health)[0]).toBe("cloudProviderTarget");
  });

  test("it buys a server for each pod that cannot share one, and no more while they are on their way", async () => {
    const spec = podSpec("wide", {
      nodeSelector: { pool: "burst" },
      tolerations: [{ key: "burst", operator: "Exists" }],
    });
    spec.containers[0].ports = [{ containerPort: 80, hostPort: 8000 }];
    await apply(stack, deployment("wide", 2, spec));
    const bought = await untilSize("burst", 2);
    // With no subnet named, Hetzner takes the newest.
    expect(bought.map((server) => server.private_net[0].ip).sort()).toEqual(["10.0.2.1", "10.0.2.2"]);
    await eventually(
      "the status",
      async () => (await statusOf("burst")).health.nodeCounts.unregistered === 2,
    );
    expect(await statusOf("burst")).toMatchObject({
      health: { status: "Healthy", cloudProviderTarget: 2, minSize: 0, maxSize: 3 },
      scaleUp: { status: "InProgress" },
    });
  });

  test("it replaces servers that do not register with no back-off, and keeps those of the minimum", async () => {
    const [first, floor] = [await members("burst"), await members("floor")];
    await eventually(
      "two other servers",
      async () => {
        const others = (await members("burst")).filter(({ id }) => !first.some((one) => one.id === id));
        return others.length === 2;
      },
      60,
    );
    await stack.kubectl(["delete", "deployment", "wide"]);
    await untilSize("burst", 0);
    expect(await members("floor")).toEqual(floor);
  });

  test("it taints, cordons and drains a node that is not needed, and deletes its server", async () => {
    const preference = {
      matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [worker] }],
    };
    const affinity = {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] },
    };
    const tolerations = [{ key: "node-role.kubernetes.io/control-plane", operator: "Exists" }];
    await apply(stack, deployment("light", 1, podSpec("light", { affinity, tolerations })));
    const home = async () =>
      (await getJson(stack, "pods", "--selector=name=light")).items.find(isReady)?.spec.nodeName;
    expect(await eventually("the pod", home)).toBe(worker);
    expect(await members("old")).toHaveLength(1);

    await stack.kubectl([
      "annotate",
      "node",
      worker,
      "cluster-autoscaler.kubernetes.io/scale-down-disabled-",
    ]);
    const node = await eventually("the taint", async () => {
      const found = await getJson(stack, "node", worker);
      return taintsOf(found).includes("ToBeDeletedByClusterAutoscaler") && found;
    });
    expect(node.spec.unschedulable).toBe(true);
    expect(taintsOf(node)).toContain("DeletionCandidateOfClusterAutoscaler");
    await untilSize("old", 0);
    expect(await eventually("the pod", home)).not.toBe(worker);
  });

  test("it ends when another holder takes its Lease, and leads again once that is deleted", async () => {
    const spec = { holderIdentity: "a test", leaseDurationSeconds: 3600 };
    await system("patch", "lease", "cluster-autoscaler", "--type=merge", "--patch", JSON.stringify({ spec }));
    const pod = await eventually("a restart", async () => {
      const selector = "--selector=app.kubernetes.io/instance=cluster-autoscaler";
      const [found] = (await getJson(stack, "pods", "--namespace=kube-system", selector)).items;
      return found.status.containerStatuses[0].restartCount === 1 && isReady(found) && found;
    });
    expect(pod.status.containerStatuses[0].lastState.terminated.exitCode).toBe(255);
    const [floor] = await members("floor");
    await call("DELETE", `/servers/${floor.id}`);
    // Longer than a Lease of its own would last.
    await sleep(20_000);
    expect(await members("floor")).toEqual([]);
    await system("delete", "lease", "cluster-autoscaler");
    await untilSize("floor", 1);
  });

  testAgainstOpenApi(context);
});
