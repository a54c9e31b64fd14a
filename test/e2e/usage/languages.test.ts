import { spawnSync } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import semver from "semver";
import { parse, stringify } from "yaml";
import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR } from "../../lab/addresses";
import { findOnPath } from "../../lab/machine/requirements";
import { run, stdoutOf } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { describeInLab, failingUp, getJson, inventory, isReady, nodeNames, up } from "../harness";
import { namesIn } from "../root-stack";
import { locked, npm, repositoryOfCheckout, writeFiles } from "./consumer";

const TITLE = "Python and YAML programs, through `pulumi package add`";
const HOSTS = ["nodejs", "python", "yaml"].map((language) => `pulumi-language-${language}`);

function missing() {
  const absent = ["pulumi", ...HOSTS].filter((program) => findOnPath(program) === undefined);
  if (absent.length > 0) return absent.join(", ");
  const env = { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" };
  const version = semver.coerce(spawnSync("pulumi", ["version"], { env, encoding: "utf8" }).stdout);
  return semver.satisfies(version, ">=3.221") ? undefined : "Pulumi 3.221 or later";
}

function declare(context) {
  let lab, repository, yaml;
  const admins = [CLIENTS.deployer];

  /** The lab has no route to a registry, so all that `pulumi package add` would download is put there first. */
  async function stockUp() {
    await npm(repository, "install", "--prefix", "components");
    const wheels = [
      locked("@pulumi/pulumi").replace(/.*@/, "pulumi=="),
      "pip",
      "setuptools",
      "wheel",
      "parver",
    ];
    await run(["python3", "-m", "pip", "download", "--dest", path.join(lab.folder, "wheels"), ...wheels]);
    const installed = JSON.parse(
      readFileSync(path.join(repository, "components/package-lock.json"), "utf8"),
    ).packages;
    for (const name of ["command", "hcloud", "kubernetes", "random"]) {
      const program = `pulumi-resource-${name}`;
      const { version } = installed[`node_modules/@pulumi/${name}`];
      const folder = writeFiles(path.join(lab.folder, `.pulumi/plugins/resource-${name}-v${version}`), {});
      symlinkSync(findOnPath(program) ?? path.join(lab.folder, "bin", program), path.join(folder, program));
    }
  }

  async function addPackage(example) {
    const cwd = path.join(repository, "examples", example);
    const env = {
      npm_config_offline: "true",
      PIP_NO_INDEX: "true",
      PIP_FIND_LINKS: path.join(lab.folder, "wheels"),
    };
    const command = ["pulumi", "--non-interactive", "package", "add", path.join(repository, "components")];
    stdoutOf(await lab.attempt("deployer", command, { cwd, env }), "pulumi package add");
    return cwd;
  }

  function editYaml(change) {
    const file = path.join(repository, "examples/yaml/Pulumi.yaml");
    const project = parse(readFileSync(file, "utf8"));
    change(project.resources.shop.properties);
    writeFileSync(file, stringify(project));
  }

  async function expectCluster(stack) {
    const { nodes, clusterIdentifier, sshPrivateKey } = await stack.outputs();
    const { items } = await getJson(stack, "nodes");
    expect(items.map((node) => [node.metadata.name, isReady(node)])).toEqual(
      nodes.map(({ name }) => [name, true]),
    );
    expect([nodes.length, clusterIdentifier]).toEqual([2, `hetzner-k3s/shop-${stack.name}`]);
    // A secret within an output stays one.
    expect(JSON.stringify(await stack.state())).not.toContain(sshPrivateKey.split("\n")[2]);
  }

  beforeAll(async () => {
    ({ lab } = context);
    repository = await repositoryOfCheckout(path.join(lab.folder, "repository"));
    await stockUp();
  });

  let urns;
  const urnsOf = async (stack) =>
    (await stack.state())
      .map(({ urn }) => urn.split("::").slice(2).join("::"))
      .filter((urn) => urn.startsWith("hetzner-k3s:"))
      .sort();

  test("Python deploys a cluster, sees no change in it, and destroys it", async () => {
    const config = { admins, k3sMirror: K3S_MIRROR, chartRepository: CHART_REPOSITORY };
    const stack = await Stack.create(lab, await addPackage("python"), "test", config);
    await stack.run(["up", "--yes"]);
    await expectCluster(stack);
    await stack.run(["preview", "--expect-no-changes"]);
    urns = await urnsOf(stack);
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });

  test("YAML deploys the same resources", async () => {
    editYaml((spec) => {
      spec.k3s.mirror = K3S_MIRROR;
      spec.ccm = { repository: CHART_REPOSITORY };
    });
    yaml = await Stack.create(lab, await addPackage("yaml"), "test", { admins });
    await yaml.run(["up", "--yes"]);
    await expectCluster(yaml);
    expect(await urnsOf(yaml)).toEqual(urns);
  });

  test("a run that skips the drain deletes no server", async () => {
    const [worker] = await namesIn(lab, "us");
    yaml.configure({ admins, workers: 0 });
    const output = await failingUp(yaml, "--target", "**::shop-us-*", "--target-dependents=false");
    expect(output).toContain("so no server is deleted");
    expect(await namesIn(lab, "us")).toEqual([worker]);

    await up(yaml);
    expect([await namesIn(lab, "us"), await nodeNames(yaml)]).toEqual([[], await namesIn(lab, "eu")]);
  });

  test("a Robot server is refused, with the reason", async () => {
    editYaml(
      (spec) =>
        (spec.robot = { servers: { a: { serverNumber: 7, install: { wipeDisksOf: "198.51.100.7" } } } }),
    );
    expect(await failingUp(yaml)).toContain(
      "Robot servers and foreign hosts need Pulumi's dynamic providers",
    );
    expect(await lab.control("robotCalls")).toEqual([]);
  });
}

const lacking = missing();
if (lacking === undefined) describeInLab(TITLE, declare);
else describe.skip(`${TITLE} (skipped: PATH lacks ${lacking})`, () => declare({}));
