import { CLIENTS, CORRUPT_MIRROR, READ_ONLY_TOKEN, TOKEN } from "../../lab/addresses";
import { Stack } from "../../lab/stack";
import {
  describeInLab,
  failing,
  failingUp,
  getJson,
  inventory,
  isReady,
  newSshKey,
  ssh,
  up,
} from "../harness";
import { POOL, rootConfig as plainConfig, serversOf } from "../root-stack";
import { ACCESS, startWitness } from "../witness";

const rootConfig = (changes) => plainConfig({ access: ACCESS, ...changes });

describeInLab("bad input and failures, on the root project", (context) => {
  let lab, stack, server, witness;

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", {});
  });
  afterEach(() => witness?.expectNoHarm());

  test("a stack without a spec says where to write one", async () => {
    expect(await failing(stack, "preview")).toContain(
      "under config, hetzner-k3s:cluster, in Pulumi.test.yaml",
    );
  });

  test("a faulty spec is refused with all its problems at once, and no stack trace", async () => {
    stack.configure(
      rootConfig({
        workers: { Big_Pool: { ...POOL, lables: {}, labels: { "node-role.kubernetes.io/worker": "true" } } },
        network: { podCidrs: ["10.64.0.0/14"] },
        k3s: { workerConfig: { "tls-san": "example.com" } },
      }),
    );
    const output = await failingUp(stack);
    expect(output).toContain('workers.Big_Pool.lables: unknown key. Did you mean "labels"?');
    expect(output).toContain('workers.Big_Pool: "Big_Pool" is not a valid host name');
    expect(output).toContain('a kubelet may not set "node-role.kubernetes.io/worker"');
    expect(output).toContain('network.podCidrs: "10.64.0.0/14" overlaps network.nodeCidrs');
    expect(output).toContain("k3s.workerConfig.tls-san: only control planes accept this key");
    expect(output).not.toMatch(/^\s+at /m);
    expect(await inventory(lab)).toEqual([]);
  });

  test.each([[["preview"]], [["up", "--yes", "--skip-preview"]]])(
    "%j checks types and images against the live catalogue",
    async (command) => {
      const workers = {
        typo: { ...POOL, serverType: "cx32" },
        elsewhere: { ...POOL, serverType: "cpx21" },
        withdrawn: { ...POOL, serverType: "cx22" },
        old: { ...POOL, image: "debian-9" },
        ended: { ...POOL, image: "debian-11" },
        scarce: { ...POOL, serverType: "cax11" },
      };
      stack.configure(rootConfig({ workers }));
      const output = await failing(stack, ...command);
      expect(output).toContain('workers.typo.serverType: Hetzner has no server type "cx32"');
      expect(output).toContain(
        'workers.elsewhere.serverType: "cpx21" is offered in ash, hil, and not in fsn1',
      );
      expect(output).toContain('workers.withdrawn.serverType: "cx22" can no longer be ordered in fsn1');
      expect(output).toContain('workers.old.image: Hetzner has no image "debian-9" for x86');
      expect(output).toContain(
        'workers.ended.image: "debian-11" has been unavailable for new servers since 2026-11-30',
      );
      expect(output).toContain('workers.scarce.serverType: "cax11" is sold out in fsn1');
      expect(await inventory(lab)).toEqual([]);
    },
  );

  test("a preview needs only a read-only token, and warns of an even number of control planes", async () => {
    stack.configure(rootConfig({ controlPlanes: { main: { ...POOL, count: 2 } } }));
    expect(await stack.run(["preview"], { env: { HCLOUD_TOKEN: READ_ONLY_TOKEN } })).toContain(
      "an even number of control planes (2)",
    );
  });

  test("a download with a wrong checksum is not installed, and the error names the node", async () => {
    stack.configure(rootConfig({ k3s: { mirror: CORRUPT_MIRROR } }));
    const output = await failingUp(stack);
    [server] = await serversOf(lab, "main");
    expect(output).toContain(
      `${server.name}: ${CORRUPT_MIRROR}/v1.36.4%2Bk3s1/k3s does not have the SHA-256 sum`,
    );
    expect(await lab.onServer(server.name, "find /usr/local/bin /var/lib/hetzner-k3s/k3s/bin -type f")).toBe(
      "",
    );
  });

  test("a k3s that does not start is reported with the node, the condition and its journal, and no token", async () => {
    stack.configure(
      rootConfig({ k3s: { config: { "kubelet-arg": "no-such-flag=1" } }, timeouts: { joinSeconds: 45 } }),
    );
    const output = await failingUp(stack);
    expect(output).toContain(
      `${server.name}: gave up after 45 s waiting until k3s is running and its Node has joined`,
    );
    expect(output).toContain("unknown flag: --no-such-flag");
    expect(output).not.toContain(
      await lab.onServer(server.name, "jq -r .token /etc/rancher/k3s/config.yaml"),
    );
  });

  test("with the cause mended, the next up finishes the job", async () => {
    stack.configure(rootConfig());
    await up(stack);
    await stack.outputs();
    const node = await getJson(stack, "node", server.name);
    expect(isReady(node)).toBe(true);
    expect(node.spec.taints).toBeUndefined();
    witness = await startWitness(lab, stack, { affinity: undefined });
  });

  test.each([
    [
      { network: { podCidrs: ["10.192.0.0/12"] } },
      'network.podCidrs: the cluster was created with "10.128.0.0/12"',
    ],
    [{ name: "other" }, 'name: the cluster was created with "t"'],
    [
      { secret: "another secret of more than 32 characters" },
      "secret: the cluster was created with another secret",
    ],
    [{ controlPlanes: { main: { ...POOL, serverType: "cx33" } } }, "would be replaced at once"],
  ])("%j is refused before anything changes", async (changes, message) => {
    stack.configure(rootConfig(changes));
    const before = (await lab.control("apiCalls")).length;
    expect(await failingUp(stack)).toContain(message);
    expect((await lab.control("apiCalls")).slice(before).filter((call) => !call.startsWith("GET"))).toEqual(
      [],
    );
  });

  test.each(["server:Server", "sshKey:SshKey"])(
    "--replace on its %s does not delete the only control plane",
    async (kind) => {
      stack.configure(rootConfig());
      const { urn } = (await stack.state()).find(({ type }) => type === `hcloud:index/${kind}`);
      expect(await failingUp(stack, "--replace", urn)).toContain("uniqueness_error");
      expect((await lab.servers()).map(({ id }) => id)).toEqual([server.id]);
    },
  );

  test("a downgrade of k3s is refused", async () => {
    stack.configure(rootConfig({ k3s: { version: "v1.34.3+k3s1" } }));
    expect(await failingUp(stack)).toContain(
      "k3s v1.36.4+k3s1 has run here, and v1.34.3+k3s1 would be a downgrade",
    );
  });

  test("a server type that Hetzner withdraws blocks new nodes alone", async () => {
    await lab.control("retireServerType", "cx23");
    stack.configure(rootConfig({ workers: { new: POOL } }));
    const output = await failing(stack, "preview");
    expect(output).toContain("workers.new.serverType");
    expect(output).not.toContain("controlPlanes.main.serverType");
  });

  const key = newSshKey();
  const moved = "192.0.2.101";
  const access = { ssh: [moved], api: [moved, CLIENTS.stranger] };

  test("after the deployer's address changes, one up opens the firewall and then uses SSH", async () => {
    await lab.control("moveClient", "deployer", moved);
    stack.configure(rootConfig({ access, ssh: { authorizedKeys: [key.publicKey] } }));
    await stack.run(["up", "--yes"]);
    const knownHosts = (await stack.outputs()).sshKnownHosts;
    expect(await ssh(lab, { ...key, knownHosts }, server.public_net.ipv4.ip, "whoami")).toMatchObject({
      stdout: "root\n",
    });
    expect(JSON.stringify(await lab.cloud.list("firewalls"))).not.toContain(CLIENTS.deployer);
  });

  test("a key that leaves the spec no longer opens the server, and a token in the spec replaces nothing", async () => {
    stack.configure(rootConfig({ access, hcloudToken: TOKEN }));
    const output = await stack.run(["up", "--yes", "--skip-preview"], { env: { HCLOUD_TOKEN: "" } });
    expect(output).not.toMatch(/replac|delet.*Server/);
    const knownHosts = (await stack.outputs()).sshKnownHosts;
    expect((await ssh(lab, { ...key, knownHosts }, server.public_net.ipv4.ip, "whoami")).output).toContain(
      "Permission denied",
    );
    expect(JSON.stringify(await stack.state())).not.toContain(TOKEN);
  });

  test("a wrong host key stops the run before anything reaches the host", async () => {
    await lab.onServer(
      server.name,
      "cd /etc/ssh; rm ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key; systemctl reload ssh",
    );
    stack.configure(rootConfig({ access, hcloudToken: TOKEN, ssh: { authorizedKeys: [key.publicKey] } }));
    expect(await failingUp(stack)).toContain("host key mismatch");
    expect(await lab.onServer(server.name, "cat /root/.ssh/authorized_keys")).not.toContain(
      key.publicKey.split(" ")[1],
    );
  });

  test("destroy leaves nothing", async () => {
    witness = undefined;
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });
});
