import { CLIENTS, READ_ONLY_TOKEN, S3, TOKEN } from "../lab/addresses";
import { Stack } from "../lab/stack";
import { cli, describeInLab, failing, failingUp, inventory, up } from "./harness";
import { POOL, rootConfig } from "./root-stack";

describeInLab("the checks before a purchase", (context) => {
  let lab, stack;
  const check = () => cli(lab, stack, ["check", "Pulumi.test.yaml"]);
  const configure = (changes) => stack.configure(rootConfig({ ccm: { enabled: false }, ...changes }));
  const wrongKey = { ...S3, secretKey: "wrong" };

  beforeAll(async () => {
    ({ lab } = context);
    await lab.control("startS3");
    stack = await Stack.create(lab, ".", "test", {});
  });

  test("`up` and `check` report every fault at once, buy nothing, and try a wrong login once each", async () => {
    await lab.cloud.call("POST", "/firewalls", { name: "t-workers" });
    configure({
      k3s: { version: "v1.36.77+k3s1" },
      workers: { scarce: { ...POOL, serverType: "cax11" }, ended: { ...POOL, image: "debian-11" } },
      robot: { servers: { metal: { serverNumber: 7, install: { wipeDisksOf: "198.51.100.7" } } } },
      backups: S3,
    });
    await stack.setSecret("cluster.hcloudToken", READ_ONLY_TOKEN);
    await stack.setSecret("cluster.backups.secretKey", "a wrong secret key");
    await stack.setSecret("cluster.robot.password", "a wrong password");

    const [update, alone] = [await failingUp(stack), await check()];
    for (const output of [update, alone.output]) {
      for (const message of [
        "hcloudToken: the token is read-only",
        'workers.scarce.serverType: "cax11" is sold out in fsn1',
        'workers.ended.image: "debian-11" has been unavailable for new servers since 2026-11-30',
        'name: the project already has the firewall "t-workers"',
        "backups.secretKey: 192.0.2.10:8333 refuses this secret key",
        "robot: Robot refused the login",
      ])
        expect(output).toContain(message);
      expect(output).toMatch(/k3s\.version: http\S+ was not found/);
      expect(output).not.toMatch(/^\s+at |a wrong (secret|password)/m);
    }
    expect([alone.status, await inventory(lab), await lab.control("robotCalls")]).toEqual([
      1,
      ["t-workers"],
      ["401", "401"],
    ]);
    const [{ id }] = await lab.cloud.list("firewalls");
    await lab.cloud.call("DELETE", `/firewalls/${id}`);
  });

  test.each([
    [{}, "passed"],
    [{ accessKey: "unknown" }, "does not know this access key"],
    [{ bucket: "missing" }, 'has no bucket "missing"'],
    [{ endpoint: "s3.example.com" }, "was not checked (no answer"],
  ])("a real S3 server's answer to %j is understood", async (changes, message) => {
    configure({ backups: { ...S3, ...changes } });
    const { stdout } = await check();
    expect(stdout.slice(stdout.search(/^backups/m)).replace(/^(robot|nodes) .*/gm, "")).toContain(message);
  });

  test("a token that Hetzner refuses is said in plain words", async () => {
    configure({ hcloudToken: TOKEN.toLowerCase() });
    expect(await failing(stack, "preview")).toContain("hcloudToken: Hetzner refuses the token");
  });

  test("a firewall that shuts the deployer out ends the update with the address, the port and the field", async () => {
    configure({ access: { ssh: [CLIENTS.stranger], api: [CLIENTS.deployer] } });
    const output = await failingUp(stack);
    const [{ name, public_net: net }] = await lab.servers();
    expect(output).toContain(`${name} has not answered at ${net.ipv4.ip} port 22`);
    expect(output).toContain(`access.ssh: ${name} runs, but nothing came back from ${net.ipv4.ip} port 22`);
    expect(output).toContain(`lets in only ["${CLIENTS.stranger}/32"]`);
  });

  test("the next update goes on with that server, and yields its kubeconfig although its last step fails", async () => {
    const [{ id }] = await lab.servers();
    configure({ backups: wrongKey });
    const output = await failingUp(stack);
    expect(output).toMatch(/warning: backups.secretKey/);
    expect(output).toContain("did not reach S3");
    const rescued = await cli(lab, stack, ["kubeconfig", "--stack", stack.name]);

    configure({ backups: S3 });
    await up(stack);
    expect(rescued).toMatchObject({ status: 0, stdout: (await stack.outputs()).kubeconfig });
    expect((await lab.servers()).map((server) => server.id)).toEqual([id]);
  });

  test("a second stack with the same name is refused", async () => {
    const twin = await Stack.create(lab, ".", "twin", rootConfig({ ccm: { enabled: false } }));
    const message = 'name: the project has a cluster "t" whose SSH key is not this stack\'s';
    expect(await twin.run(["preview"])).toContain(message);
    expect(await failingUp(twin)).toContain(message);
    expect(await stack.run(["preview", "--expect-no-changes"])).not.toContain("warning: name");
  });
});
