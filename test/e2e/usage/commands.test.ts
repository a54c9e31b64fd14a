import { readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { S3 } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { claimLocalVolume, describeInLab, etcdMembers, getJson, isReady, nodeNames, up } from "../harness";
import { manual } from "../manual";
import { namesIn, POOL, rootConfig, serversOf } from "../root-stack";

const [FIRST, SECOND, THIRD] = [1, 2, 3].map((number) => `shop-main-7cfe6-${number}`);
const WORKER = "shop-apps-f613e-1";

describeInLab("the commands of the operations and backups pages", (context) => {
  const { run, shell, notRun } = manual(context, "operations", "backups");
  let lab, stack;
  const cli = (words, options) => shell(stack, `npx pulumi-hetzner-k3s ${words}`, options);
  const status = async () => JSON.parse((await cli("status --json")).stdout);
  /** On a busy machine, a host may miss the command's deadline. */
  const statusBecomes = (expected) =>
    eventually("the status", async () => expect(await status()).toMatchObject(expected) ?? true);
  const bootOf = async (name) => (await getJson(stack, "node", name)).status.nodeInfo.bootID;
  const becomesDead = (name) =>
    eventually(`${name} to be down`, async () => !isReady(await getJson(stack, "node", name)));
  const outcome = (code, text) => ({ status: code, output: expect.stringContaining(text) });

  beforeAll(async () => {
    ({ lab } = context);
    await lab.control("startS3");
    // So that a dead node shows sooner.
    const k3s = { controlPlaneConfig: { "kube-controller-manager-arg": ["node-monitor-grace-period=25s"] } };
    const spec = { name: "shop", controlPlanes: { main: { ...POOL, count: 3 } }, workers: { apps: POOL } };
    stack = await Stack.create(
      lab,
      ".",
      "test",
      rootConfig({ ...spec, k3s, ccm: { enabled: false }, backups: S3 }),
    );
    await stack.setSecret("cluster.backups.secretKey", S3.secretKey);
    await up(stack);
    await stack.outputs();
  });

  test("status shows a healthy cluster in the columns of the page, with no colour", async () => {
    const { output } = await eventually("a healthy cluster", async () => {
      const result = await run(stack, "status");
      expect(result).toMatchObject(outcome(0, "shop is healthy"));
      return result;
    });
    expect(output).toMatch(
      new RegExp(`^${WORKER} +worker +running +Ready +v1.36.4\\+k3s1 +ok +\\d+[sm] +-$`, "m"),
    );
    expect(output).toMatch(
      /3 of 3 members are up\nLast snapshot +\d+[sm] ago\nCertificates +the first expires on .*\nMonthly cost +\d/,
    );
    expect(readFileSync("docs/operations.md", "utf8")).toContain(output.split("\n")[2]);
    expect(output).not.toContain("\u001b");
    expect(await run(stack, "orphans")).toMatchObject(outcome(0, "No orphans"));
  });

  test("the kubeconfig is written for its owner alone, and merged beside another cluster's", async () => {
    const usual = path.join(lab.folder, "usual-kubeconfig");
    writeFileSync(
      usual,
      "kind: Config\ncurrent-context: home # mine\ncontexts: [{ name: home, context: { cluster: home } }]\n",
    );
    const env = { KUBECONFIG: usual };
    expect((await run(stack, "kubeconfig --output kubeconfig")).status).toBe(0);
    expect(statSync(path.join(stack.folder, "kubeconfig")).mode & 0o777).toBe(0o600);
    expect((await run(stack, "kubeconfig --merge", { env })).status).toBe(0);
    for (const flag of ["--kubeconfig kubeconfig", "--context shop"])
      expect(await shell(stack, `kubectl ${flag} get nodes`, { env })).toMatchObject(outcome(0, WORKER));
    expect(readFileSync(usual, "utf8")).toContain("current-context: home # mine");
  });

  test("ssh gives a terminal, passes words as data and input through, and leaves no key", async () => {
    expect(await run(stack, `ssh ${WORKER}`, { typed: "tty; exit 3\n" })).toMatchObject(
      outcome(3, "/dev/pts/"),
    );
    expect(await run(stack, `ssh ${WORKER} -- df -h /`)).toMatchObject(outcome(0, "Mounted on"));
    expect((await cli(`ssh ${WORKER} -- printf '%s|' '$(id); x' "it's" '*'`)).output).toBe(
      "$(id); x|it's|*|",
    );
    expect((await cli(`ssh ${WORKER} -- wc -c`, { input: "x".repeat(3_000_000) })).output).toBe("3000000\n");
    expect(
      (
        await shell(
          stack,
          `grep -rl 'OPENSSH PRIVATE KEY' . "$HOME/.ssh" --include='*key*' --include='id_*' -s`,
        )
      ).stdout,
    ).toBe("");
    expect(await cli("ssh shop-apps-f613-1")).toMatchObject(outcome(2, `Did you mean "${WORKER}"?`));
  });

  test("logs prints k3s's journal", async () => {
    const { status: code, stdout } = await run(stack, `logs ${FIRST} --lines 50`);
    expect([code, stdout.trim().split("\n").length >= 50, / k3s\[\d+\]/.test(stdout)]).toEqual([
      0,
      true,
      true,
    ]);
  });

  test("plan and check take the stack's spec from its program, and plan needs no token", async () => {
    const planned = await cli("plan --stack test --json", { env: { HCLOUD_TOKEN: "" } });
    expect(JSON.parse(planned.stdout).nodes.map(({ name }) => name)).toEqual([FIRST, SECOND, THIRD, WORKER]);
    expect(planned.output).not.toContain(S3.secretKey);
    expect(await cli("check")).toMatchObject(outcome(0, "CHECK"));
  });

  test("reboot asks first, and leaves the node rebooted and schedulable", async () => {
    const before = await bootOf(SECOND);
    expect(await cli(`reboot ${SECOND}`)).toMatchObject(outcome(2, "confirm with --yes"));
    expect(await cli(`reboot ${SECOND}`, { typed: "n\n" })).toMatchObject(outcome(2, "Nothing was changed"));
    expect(await bootOf(SECOND)).toBe(before);
    expect(await run(stack, `reboot ${SECOND}`, { typed: "y\n" })).toMatchObject(outcome(0, "is back"));
    expect(await bootOf(SECOND)).not.toBe(before);
    expect((await getJson(stack, "node", SECOND)).spec.unschedulable).toBeUndefined();
  });

  test("a live worker is not replaced over a local volume, and is by an edit of the configuration without", async () => {
    await claimLocalVolume(stack, WORKER);
    expect(await cli(`replace ${WORKER} --yes`)).toMatchObject(
      outcome(2, "the volumes disk are on the disk of"),
    );
    await stack.kubectl(["delete", "pvc/data", "pv/disk"]);
    expect(await run(stack, `replace ${WORKER}`, { typed: "y\n" })).toMatchObject(
      outcome(0, "has been replaced"),
    );
    expect(await nodeNames(stack)).toEqual(["shop-apps-f613e-2", FIRST, SECOND, THIRD]);
    expect(await namesIn(lab, "apps")).toEqual(["shop-apps-f613e-2"]);
  });

  test("with a control plane dead, status says so, no other may go, and it is replaced under its name", async () => {
    const [, , dead] = await serversOf(lab, "main");
    await lab.power(THIRD, "poweroff");
    await becomesDead(THIRD);
    await statusBecomes({ healthy: false, etcd: { up: [FIRST, SECOND] } });
    for (const verb of ["reboot", "replace"])
      expect(await cli(`${verb} ${SECOND} --yes`)).toMatchObject(outcome(2, "etcd would lose its quorum"));
    const replaced = await cli(`replace ${THIRD} --yes --json`);
    expect(JSON.parse(replaced.stdout)).toEqual({ node: THIRD, way: "replace", done: true });
    expect((await serversOf(lab, "main"))[2].id).not.toBe(dead.id);
    expect(await etcdMembers(lab, FIRST)).toEqual([FIRST, SECOND, THIRD]);
  });

  test("with every control plane lost, the snapshots are listed, and the guide's commands bring the cluster back", async () => {
    await stack.kubectl(["create", "secret", "generic", "before"]);
    expect(await run(stack, "snapshots save before-migration")).toMatchObject(
      outcome(0, "and stored it in S3"),
    );
    await stack.kubectl(["create", "secret", "generic", "later"]);
    for (const { id } of await serversOf(lab, "main")) await lab.cloud.call("DELETE", `/servers/${id}`);

    const [down, listed, guide] = await Promise.all([
      cli("status"),
      run(stack, "snapshots"),
      run(stack, "snapshots restore"),
    ]);
    expect(down).toMatchObject(outcome(1, "The Kubernetes API does not answer on any control plane"));
    expect(listed).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^before-migration-\S+ +\S+ +\S+ MB +0 +S3$/m),
    });
    const commands = guide.stdout.match(/(?<=^ {2})pulumi .*/gm);
    expect(commands).toHaveLength(3);
    for (const command of commands) expect(await shell(stack, command)).toMatchObject({ status: 0 });
    await stack.outputs();
    expect((await getJson(stack, "secrets")).items.map(({ metadata }) => metadata.name)).toEqual(["before"]);
    await statusBecomes({ healthy: true });
  });

  test("the pages print no other command", () => {
    expect(notRun()).toEqual([]);
  });
});
