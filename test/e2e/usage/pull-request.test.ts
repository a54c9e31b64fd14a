import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parse } from "yaml";
import { CLIENTS, READ_ONLY_TOKEN, TOKEN } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { canConnect, cli, describeInLab, inventory, newSshKey, nodeNames, serverUrn, up } from "../harness";
import { createHost } from "../hosts";
import { namesIn, POOL, rootConfig } from "../root-stack";
import { CHECKOUT, writeFiles } from "./consumer";

const WORKFLOWS = path.join(CHECKOUT, "examples/github-actions");
const READ_ONLY = { HCLOUD_TOKEN: READ_ONLY_TOKEN, HETZNER_K3S_READ_ONLY: "true" };
const FILE_CONTENT = "a password in a file";

/** A project that holds nothing but its stacks' specs, with the package as it is built. */
function createProject(folder) {
  writeFiles(folder, {
    "package.json": { name: "infrastructure" },
    "Pulumi.yaml": "name: infrastructure\nruntime: { name: nodejs, options: { typescript: false } }\n",
    "index.js": 'module.exports = require("pulumi-hetzner-k3s/stack");\n',
  });
  const modules = path.join(folder, "node_modules");
  for (const name of ["package.json", "dist"])
    cpSync(path.join(CHECKOUT, name), path.join(modules, "pulumi-hetzner-k3s", name), { recursive: true });
  symlinkSync(path.join(CHECKOUT, "node_modules"), path.join(modules, "pulumi-hetzner-k3s/node_modules"));
  symlinkSync(path.join(CHECKOUT, "node_modules/@pulumi"), path.join(modules, "@pulumi"));
  mkdirSync(path.join(modules, ".bin"));
  symlinkSync("../pulumi-hetzner-k3s/dist/cli/main.js", path.join(modules, ".bin/pulumi-hetzner-k3s"));
  cpSync(WORKFLOWS, path.join(folder, ".github/workflows"), { recursive: true });
  return folder;
}

describeInLab("previews in pull requests, from a runner that only a bastion lets in", (context) => {
  let lab, stack, bastion, firstSteps;
  const key = newSshKey();
  const workers = { eu: { ...POOL, labels: { tier: "web" } } };

  async function configure({ k3s, ...changes } = {}) {
    const { address, user, hostKey } = bastion;
    const files = { "/etc/example": FILE_CONTENT };
    stack.configure(
      rootConfig({
        k3s: { workerConfig: { "kubelet-arg": ["max-pods=110"] }, files, ...k3s },
        workers,
        access: { ssh: [address], api: [address] },
        ssh: { bastion: { address, user, hostKey } },
        api: { proxyUrl: "socks5://127.0.0.1:1080" },
        ...changes,
      }),
    );
    await stack.setSecret("cluster.ssh.bastion.privateKey", key.privateKey);
  }

  /** Runs a step of a workflow as GitHub does. `secrets` and `vars` fill in its environment. */
  async function runStep(file, name) {
    const [{ steps }] = Object.values(parse(readFileSync(path.join(WORKFLOWS, file), "utf8")).jobs);
    const step = steps.find((one) => one.name === name);
    const known = {
      "secrets.HCLOUD_TOKEN": TOKEN,
      "secrets.HCLOUD_READ_ONLY_TOKEN": READ_ONLY_TOKEN,
      "secrets.BASTION_KEY": key.privateKey,
      "vars.BASTION": `${bastion.user}@${bastion.address}`,
      "vars.BASTION_KNOWN_HOSTS": `${bastion.address} ${bastion.hostKey}`,
    };
    const env = Object.fromEntries(
      Object.entries(step.env).map(([variable, value]) => [
        variable,
        value.replace(/\$\{\{ (\S+) \}\}/, (_, reference) => known[reference] ?? ""),
      ]),
    );
    return lab.attempt("deployer", ["bash", "-e", "-c", step.run], { cwd: stack.folder, env });
  }

  async function succeed(file, name) {
    expect(await runStep(file, name)).toMatchObject({ status: 0 });
  }

  /** What the workflow would post, and how it would end. */
  async function review(changes) {
    await configure(changes);
    const { status, output } = await runStep("preview.yml", "Preview");
    const [comment, json] = ["comment.md", "preview.json"].map((name) =>
      readFileSync(path.join(stack.folder, name), "utf8"),
    );
    for (const secret of [TOKEN, READ_ONLY_TOKEN, FILE_CONTENT, key.privateKey.split("\n")[1]])
      expect(comment + output).not.toContain(secret);
    return { status, comment, steps: JSON.parse(json).steps };
  }

  const diff = async (changes) => (
    await configure(changes),
    stack.run(["preview", "--diff"], { env: READ_ONLY })
  );

  beforeAll(async () => {
    ({ lab } = context);
    bastion = await createHost(lab, "bastion", key.publicKey);
    stack = await Stack.create(lab, createProject(path.join(lab.folder, "infrastructure")), "prod", {});
  });

  test("actionlint accepts the workflows, and not one with a slip", async () => {
    const lint = (...files) => lab.attempt("deployer", ["actionlint", ...files], { cwd: WORKFLOWS });
    const own = path.join(WORKFLOWS, "../../.github/workflows/ci.yml");
    expect(await lint("preview.yml", "deploy.yml", own)).toMatchObject({ status: 0, output: "" });
    const slip = readFileSync(path.join(WORKFLOWS, "preview.yml"), "utf8").replace(
      "github.token",
      "github.tokn",
    );
    writeFiles(lab.folder, { "slip.yml": slip });
    expect((await lint(path.join(lab.folder, "slip.yml"))).output).toContain('"tokn" is not defined');
  });

  test("a first preview needs no host and no tunnel, and its review has the nodes and their cost", async () => {
    const { status, comment, steps } = await review();
    firstSteps = steps;
    expect(status).toBe(0);
    expect(comment).toMatch(/^### Preview of `prod`: 2 dangers, 2 nodes added/);
    expect(comment).toContain(`**Port opened:** \`tcp/22\` to \`${bastion.address}/32\``);
    expect(comment).toContain("**Monthly cost:** +11.00 EUR");
    expect(await inventory(lab)).toEqual(["bastion"]);
  });

  test("the runner deploys through the bastion, and makes just what the first preview listed", async () => {
    await succeed("deploy.yml", "Open the tunnel to the API");
    await succeed("deploy.yml", "Deploy");
    // Pulumi lists no default providers.
    const urns = (resources) =>
      resources
        .map(({ urn }) => urn)
        .filter((urn) => !urn.includes("::default_"))
        .sort();
    expect(urns(await stack.state())).toEqual(urns(firstSteps));

    const { nodes } = await stack.outputs();
    expect(await nodeNames(stack)).toEqual(await namesIn(lab, "eu", "main"));
    const [address] = nodes.find(({ role }) => role === "controlPlane").externalIps;
    for (const client of Object.keys(CLIENTS))
      for (const port of [22, 6443]) expect(await canConnect(lab, client, address, port)).toBe(false);
  });

  test("with the read-only token, an unchanged spec shows no change, and nothing can be deployed", async () => {
    expect(await review()).toMatchObject({ status: 0, comment: "### Preview of `prod`: no changes\n" });
    const { status, output } = await stack.attempt(["up", "--yes", "--skip-preview"], { env: READ_ONLY });
    expect([status === 0, output]).toEqual([false, expect.stringContaining("is only for previews")]);
  });

  test("nor does a checkout in another folder, with CRLF, under another user, time zone and locale", async () => {
    const other = createProject(path.join(lab.folder, "another machine"));
    cpSync(path.join(stack.folder, "Pulumi.prod.yaml"), path.join(other, "Pulumi.prod.yaml"));
    const dist = path.join(other, "node_modules/pulumi-hetzner-k3s/dist");
    for (const name of readdirSync(dist, { recursive: true }).filter((entry) => /\.\w+$/.test(entry))) {
      const file = path.join(dist, name);
      writeFileSync(file, readFileSync(file, "utf8").replaceAll("\n", "\r\n"));
    }
    const env = { HOME: other, USER: "someone", TZ: "Asia/Tokyo", LC_ALL: "tr_TR.UTF-8" };
    const command = ["pulumi", "preview", "--stack", "prod", "--expect-no-changes", "--diff"];
    expect(await lab.attempt("deployer", command, { cwd: other, env })).toMatchObject({ status: 0 });
  });

  test("Pulumi's own diff shows a changed setting, label and peer as such, old and new", async () => {
    const text = await diff({
      k3s: { workerConfig: { "kubelet-arg": ["max-pods=200"] } },
      workers: { eu: { ...POOL, labels: { tier: "batch" }, count: 2 } },
    });
    const [worker] = await namesIn(lab, "eu");
    const lines = (sign) => text.split("\n").filter((line) => line.trimStart().startsWith(sign));
    expect(lines("-").join("\n")).toMatch(/max-pods=110[^]*tier=web/);
    expect(lines("+").join("\n")).toMatch(/max-pods=200[^]*tier=batch/);
    expect(lines("+").join("\n")).toMatch(new RegExp(`"${worker.replace(/1$/, "2")}": "10\\.[\\d.]+"`));
  });

  test("the review names what restarts and why, and passes", async () => {
    const { status, comment } = await review({ workers: { eu: { ...POOL, labels: { tier: "batch" } } } });
    const [worker] = await namesIn(lab, "eu");
    expect(status).toBe(0);
    expect(comment).toMatch(/^### Preview of `prod`: 1 node restarted\n/);
    expect(comment).toContain(
      `- 1 worker **restarted** (label \`tier=web\` → \`tier=batch\`): \`${worker}\``,
    );
    expect(comment).toMatch(/```mermaid\nflowchart LR[^]*subgraph pool1\["eu"\]/);
  });

  test("it sees that a secret changed, without showing it", async () => {
    const { comment } = await review({ k3s: { files: { "/etc/example": `${FILE_CONTENT}, changed` } } });
    expect(comment).toContain("2 nodes restarted");
    expect(comment).toContain("(a secret setting, or a file's content)");
  });

  test("it takes a new SSH key and a set-up script for root access, and names a package", async () => {
    const { address, user, hostKey } = bastion;
    const { comment } = await review({
      ssh: { bastion: { address, user, hostKey }, authorizedKeys: [newSshKey().publicKey] },
      workers: { eu: { ...workers.eu, packages: ["htop"], setupScript: `echo ${FILE_CONTENT}` } },
    });
    const [worker] = await namesIn(lab, "eu");
    expect(comment).toMatch(/^### Preview of `prod`: 2 dangers, 2 nodes reconfigured\n/);
    expect(comment).toContain("**Root access:** the SSH key `SHA256:");
    expect(comment).toContain(`**Root access:** a new \`setupScript\` runs as root on \`${worker}\``);
    expect(comment).toContain("package `htop` added");
  });

  test("it puts an opened port first, and fails over a replaced pool", async () => {
    const { status, comment } = await review({
      workers: { eu: { ...workers.eu, serverType: "cx33" } },
      access: { ssh: [bastion.address], api: ["0.0.0.0/0"] },
    });
    expect(status).toBe(1);
    expect(comment).toMatch(
      /^### .*: destructive, 1 danger, 1 node replaced\n\n#### Dangers\n\n- \*\*Port opened:\*\* `tcp\/6443` to \*\*everyone/,
    );
    expect(comment).toContain("**replaced** (`cx23` in `fsn1` → `cx33` in `fsn1`)");
    expect(comment).toContain("**Monthly cost:** +2.50 EUR");
  });

  test("a control plane that is to be rebuilt under its name is a danger", async () => {
    await configure();
    const [name] = await namesIn(lab, "main");
    const json = await stack.run(["preview", "--json", "--replace", await serverUrn(stack, name)]);
    writeFiles(stack.folder, { "preview.json": json });
    const { stdout } = await cli(lab, stack, ["review", "preview.json"]);
    expect(stdout).toContain(`**Control plane lost:** \`${name}\` will lose etcd's data`);
    expect(stdout).toContain("**replaced** under the same name");
  });

  test("a spec that is refused gives a comment that says so, and fails", async () => {
    expect(await review({ workers: { eu: { ...POOL, count: -1 } } })).toMatchObject({
      status: 2,
      comment: expect.stringMatching(/^### Preview.*: failed/),
    });
  });

  test("the next runner has another address, and deploys a new worker with no change to the firewalls", async () => {
    await lab.attempt("deployer", ["sh", "-c", "kill $(pgrep --ns $$ --nslist net --exact ssh)"]);
    await lab.control("moveClient", "deployer", "192.0.2.101");
    await eventually("the route to the bastion", () => canConnect(lab, "deployer", bastion.address, 22));
    await configure({ workers: { eu: { ...workers.eu, count: 2 } } });
    await succeed("deploy.yml", "Open the tunnel to the API");
    const { updated } = await up(stack);
    expect(updated.filter((name) => !/admit|prune|roll|retire/.test(name))).toEqual([]);
    expect(await nodeNames(stack)).toHaveLength(3);
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual(["bastion"]);
  });
});
