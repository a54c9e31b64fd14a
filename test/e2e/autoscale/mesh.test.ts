import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { eventually } from "../../lab/run";
import { expectHealthy } from "../doctor";
import {
  addressesOf,
  canConnect,
  cli,
  describeInLab,
  getJson,
  inventory,
  isReady,
  k3sVersion,
  newSshKey,
  ssh,
  startPod,
} from "../harness";
import { namesIn, POOL, serversOf } from "../root-stack";
import { startWitness } from "../witness";
import {
  createCluster,
  demand,
  HASTY,
  IN_POOL,
  leaseHolder,
  nameOf,
  noteOf,
  peersOf,
  poolNodes,
  servedPods,
  settled,
} from "./cluster";

describeInLab("an autoscaled pool on a dual-stack mesh", (context) => {
  const person = newSshKey();
  const burst = {
    ...POOL,
    autoscale: { min: 0, max: 4 },
    labels: { "example.com/tier": "burst" },
    taints: ["example.com/burst=yes:NoSchedule"],
    packages: ["tree"],
    sysctls: { "net.core.somaxconn": "2345" },
    setupScript: "echo done >/root/set-up",
  };
  // From zero, the autoscaler has only its template to go by.
  const placed = {
    nodeSelector: {
      ...IN_POOL.nodeSelector,
      "example.com/tier": "burst",
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": "amd64",
      "topology.kubernetes.io/zone": "fsn1-dc14",
    },
    tolerations: [{ key: "example.com/burst", operator: "Exists" }],
  };
  let lab, stack, change, witness, fixed;
  const want = (count) => demand(stack, count, placed);

  beforeAll(async () => {
    ({ lab } = context);
    ({ stack, change } = await createCluster(lab, {
      controlPlanes: { main: { ...POOL, count: 3 } },
      workers: { eu: POOL, burst },
      scheduleOnControlPlanes: true,
      network: { ipFamilies: ["ipv4", "ipv6"] },
      ssh: { authorizedKeys: [person.publicKey] },
      registries: { mirrors: { "images.example.com": ["https://mirror.example.com"] } },
    }));
    fixed = await namesIn(lab, "main", "eu");
    witness = await startWitness(lab, stack);
  });
  afterEach(() => witness?.expectNoHarm());

  test("pending pods take it from 0 to 3, and the nodes are set up as fixed ones are", async () => {
    expect(await serversOf(lab, "burst")).toEqual([]);
    await want(3);
    await servedPods(stack, 3);
    const servers = await settled(lab, stack, 3);
    const file = `${stack.folder}/spec.json`;
    const { config } = parse(readFileSync(`${stack.folder}/Pulumi.test.yaml`, "utf8"));
    await lab.attempt("deployer", ["tee", file], { input: JSON.stringify(config["hetzner-k3s:cluster"]) });
    const [planned] = JSON.parse((await cli(lab, stack, ["plan", "--json", file])).stdout).autoscaledPools;

    const nodes = await poolNodes(stack);
    expect(nodes.map((node) => addressesOf(node, "InternalIP")).sort()).toEqual(
      planned.internalIps.slice(0, 3).sort(),
    );
    for (const { name, public_net } of servers) {
      const node = nodes.find((one) => nameOf(one) === name);
      expect(addressesOf(node, "ExternalIP")).toEqual([
        public_net.ipv4.ip,
        public_net.ipv6.ip.replace("/64", "1"),
      ]);
      expect(node.spec.taints).toEqual([{ key: "example.com/burst", value: "yes", effect: "NoSchedule" }]);
      expect(noteOf(node, "owner")).toBe("autoscaler");
      const hostKey = await lab.onServer(name, "cat /etc/ssh/ssh_host_ed25519_key.pub");
      const login = { ...person, knownHosts: `${public_net.ipv4.ip} ${hostKey}\n` };
      const script =
        "cat set-up; command -v tree; sysctl -n net.core.somaxconn; grep -c mirror.example.com /etc/rancher/k3s/registries.yaml";
      expect((await ssh(lab, login, public_net.ipv4.ip, script)).stdout).toBe(
        "done\n/usr/bin/tree\n2345\n1\n",
      );
      for (const port of [22, 10250])
        expect(await canConnect(lab, "stranger", public_net.ipv4.ip, port)).toBe(false);
    }
  });

  test("their pods pass full-size packets to pods on every other node, in both families", async () => {
    const others = await Promise.all(
      fixed.map((node, at) => startPod(stack, `on-${at}`, { "kubernetes.io/hostname": node })),
    );
    const pods = await servedPods(stack, 3);
    const urls = [...pods, ...others].flatMap(({ status }) =>
      status.podIPs.map(({ ip }) => `http://${ip.includes(":") ? `[${ip}]` : ip}/large`),
    );
    expect(urls).toHaveLength(14);
    const script = 'for url; do timeout 30 wget -qO- "$url" | wc -c; done';
    for (const pod of pods)
      expect(await stack.kubectl(["exec", nameOf(pod), "--", "sh", "-c", script, "sh", ...urls])).toBe(
        urls.map(() => "2000000").join("\n"),
      );
    await stack.kubectl(["delete", "pods", ...others.map(nameOf)]);
    await expectHealthy(lab, stack);
  });

  test("after scaling a preview is empty, and no server is an orphan", async () => {
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
    expect(await cli(lab, stack, ["orphans", "--stack", stack.name])).toMatchObject({ status: 0 });
  });

  test("user data lets nobody join or log in", async () => {
    const [{ name, public_net }] = await serversOf(lab, "burst");
    const data = parse(await lab.control("userDataOf", name));
    expect(data).toEqual({
      ssh_deletekeys: true,
      ssh_pwauth: false,
      ssh_keys: { ecdsa_private: expect.any(String), ecdsa_public: expect.stringMatching(/^ecdsa-\S+ \S+$/) },
      ssh_authorized_keys: [expect.stringMatching(/^ssh-ed25519 \S+$/)],
    });
    // The one private key is no host's any more, and opens none.
    for (const server of await lab.servers()) {
      const held = await lab.onServer(server.name, "cat /etc/ssh/*.pub /root/.ssh/authorized_keys");
      expect(held).not.toContain(data.ssh_keys.ecdsa_public.split(" ")[1]);
      expect(held.includes(data.ssh_authorized_keys[0].split(" ")[1])).toBe(!fixed.includes(server.name));
    }
    const knownHosts = `${public_net.ipv4.ip} ${await lab.onServer(name, "cat /etc/ssh/ssh_host_ed25519_key.pub")}\n`;
    const { output } = await ssh(
      lab,
      { privateKey: data.ssh_keys.ecdsa_private, knownHosts },
      public_net.ipv4.ip,
      "true",
    );
    expect(output).toContain("Permission denied");
  });

  test("it goes back to 0, and nothing of its nodes remains", async () => {
    await want(0);
    await settled(lab, stack, 0);
    for (const node of fixed)
      await eventually(
        `${node} to forget its peers`,
        async () => (await peersOf(lab, node)).length === fixed.length - 1,
      );
    expect(
      await stack.kubectl(["get", "secrets,leases", "--all-namespaces", "--output", "name"]),
    ).not.toContain("burst");
  });

  test("another control plane finishes the join of one that is killed half way", async () => {
    await lab.control("setPace", { downloadSeconds: 25 });
    await want(1);
    const holder = await leaseHolder(stack);
    const other = fixed.find((name) => name !== holder);
    await eventually("the mesh to admit it", async () =>
      (await peersOf(lab, holder)).some((name) => name.includes("burst")),
    );
    await stack.kubectl(["config", "use-context", other]);
    await lab.power(holder, "poweroff");
    const [half] = await serversOf(lab, "burst");
    expect(half.labels["hetzner-k3s/joined"]).toBeUndefined();
    await lab.control("setPace", { downloadSeconds: 0 });

    expect((await settled(lab, stack, 1))[0].id).toBe(half.id);
    expect(await leaseHolder(stack)).not.toBe(holder);
    // The autoscaler too may have run there.
    await want(2);
    await settled(lab, stack, 2);
    await lab.power(holder, "poweron");
    await eventually("the control plane", async () => isReady(await getJson(stack, "node", holder)));
    await stack.outputs();
    await servedPods(stack, 2);
  });

  test("a server with the group's name and another cluster's labels is never admitted", async () => {
    const [own] = await serversOf(lab, "burst");
    const group = own.labels["hcloud/node-group"];
    const { server } = await lab.cloud.call("POST", "/servers", {
      ...{ name: `${group}-bad`, server_type: POOL.serverType, location: POOL.location, image: "debian-12" },
      labels: { "hcloud/node-group": group, "hetzner-k3s/cluster": "other" },
      user_data: await lab.control("userDataOf", own.name),
    });
    await eventually("its sshd", () => canConnect(lab, "stranger", server.public_net.ipv4.ip, 22));
    const listings = async () =>
      (await lab.control("apiCallers")).filter(
        ({ call, userAgent }) => call === "GET /v1/servers" && /^curl/.test(userAgent),
      ).length;
    const before = await listings();
    await eventually("the loop to have looked twice", async () => (await listings()) >= before + 2, 200);
    expect(
      await lab.onServer(server.name, "journalctl --unit ssh | grep -c Accepted || true; ls /var/lib"),
    ).toMatch(/^0\n(?![^]*hetzner-k3s)/);
    expect((await lab.cloud.call("GET", `/servers/${server.id}`)).server.labels).toEqual(server.labels);
    await lab.cloud.call("DELETE", `/servers/${server.id}`);
  });

  test("an upgrade rolls these nodes while one more is being added", async () => {
    const version = "v1.36.5+k3s1";
    const before = await settled(lab, stack, 2);
    change({ k3s: { version }, autoscaler: { ...HASTY, unneededSeconds: 600 } });
    let adding;
    const onOutput = (text) => (adding ??= /draining t-burst/.test(text) ? want(3) : undefined);
    const output = await stack.run(["up", "--yes", "--skip-preview"], { onOutput });
    expect(await adding).toContain("configured");
    for (const { name } of before) {
      expect(output).toContain(`draining ${name}`);
      expect(await k3sVersion(lab, name)).toBe(version);
    }
    await servedPods(stack, 3);
    await eventually("every node to be upgraded and open", async () =>
      (await getJson(stack, "nodes")).items.every(
        (node) => noteOf(node, "version") === version && !node.spec.unschedulable,
      ),
    );
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("destroy leaves no server, while pods are asking for more", async () => {
    await witness.expectNoHarm();
    witness = undefined;
    await want(4);
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });
});
