import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import semver from "semver";
import { parse, stringify } from "yaml";
import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR, ROBOT_LOGIN } from "../../lab/addresses";
import { findOnPath } from "../../lab/machine/requirements";
import { eventually, run, stdoutOf } from "../../lab/run";
import { Stack } from "../../lab/stack";
import {
  cli,
  describeInLab,
  failing,
  failingUp,
  getJson,
  inventory,
  isReady,
  k3sStart,
  newSshKey,
  nodeNames,
  up,
} from "../harness";
import { namesIn } from "../root-stack";
import { CHECKOUT, locked, npm, repositoryOfCheckout, writeFiles } from "./consumer";

const TITLE = "Python and YAML programs, through `pulumi package add`";
const HOSTS = ["nodejs", "python", "yaml"].map((language) => `pulumi-language-${language}`);
const PYTHON = `import json
import pulumi
import pulumi_hetzner_k3s as k3s

with open("spec.json") as file:
    cluster = k3s.Cluster("shop", **json.load(file))
pulumi.export("kubeconfig", cluster.kubeconfig)
pulumi.export("sshPrivateKey", cluster.ssh.private_key)
`;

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
  const login = newSshKey();

  /** The lab has no route to a registry, so all that `pulumi package add` would download is put there first. */
  async function stockUp() {
    await npm(repository, "install", "--ignore-scripts", "--prefix", "components");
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

  /** To an example, or to the project at an absolute path. */
  async function addPackage(project) {
    const cwd = path.resolve(repository, "examples", project);
    const env = {
      npm_config_offline: "true",
      npm_config_ignore_scripts: "true",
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

  async function readyNodes(stack) {
    await stack.outputs();
    return (await getJson(stack, "nodes")).items.filter(isReady).map((node) => node.metadata.name);
  }

  /** The programs give the login as plain text, so it is the package that has to encrypt it. */
  async function expectNoSecrets(stack) {
    const keys = [login.privateKey, (await stack.outputs()).sshPrivateKey].map((key) => key.split("\n")[2]);
    const stored = JSON.stringify(await stack.state());
    for (const secret of [...keys, ROBOT_LOGIN.password]) expect(stored).not.toContain(secret);
  }

  const runsK3s = async (host) => (await lab.onServer(host, "pgrep -c kubelet || true")) !== "0";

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

  describe("with a Robot server and a foreign host, in YAML", () => {
    const [METAL, RENTED] = ["shop-test-robot-7", "shop-test-host-rented"];
    let metal;
    const setServer = (changes) =>
      editYaml((spec) => {
        spec.robot = {
          servers: { a: { serverNumber: 7, install: { wipeDisksOf: metal.address }, ...changes } },
        };
      });

    beforeAll(async () => {
      metal = await lab.control("addRobotServer", 7, login.publicKey);
      await lab.onServer("7", "touch /root/data");
      const { address, ...ssh } = await lab.control("addForeignHost", "rented", {
        publicKey: login.publicKey,
        behindNat: false,
        suite: "bookworm",
      });
      editYaml(
        (spec) => (spec.hosts = { rented: { address, ssh: { ...ssh, privateKey: login.privateKey } } }),
      );
    });

    test("another server's address in wipeDisksOf wipes nothing", async () => {
      setServer({ install: { wipeDisksOf: "198.51.100.250" } });
      expect(await failingUp(yaml)).toMatch(/wipeDisksOf: .*198\.51\.100\.250/);
      expect((await lab.control("robotCalls")).filter((call) => !call.startsWith("GET "))).toEqual([]);
      expect(await lab.onServer("7", "ls /root")).toBe("data");
    });

    test("the review of the preview warns of the wipe", async () => {
      setServer();
      writeFiles(yaml.folder, { "preview.json": await yaml.run(["preview", "--json"]) });
      const { stdout } = await cli(lab, yaml, ["review", "preview.json"]);
      expect(stdout).toMatch(/Disk wipe.*Robot server `7`/);
      expect(stdout).toContain(RENTED);
    });

    test("both join, with their secrets encrypted, and the commands know them", async () => {
      await up(yaml);
      expect(await readyNodes(yaml)).toEqual([...(await namesIn(lab, "eu")), RENTED, METAL]);
      expect(await lab.onServer("7", "ls /root")).toBe("");
      await expectNoSecrets(yaml);
      await yaml.run(["preview", "--expect-no-changes"]);
      const status = await eventually("a healthy cluster", async () =>
        stdoutOf(await cli(lab, yaml, ["status"]), "status"),
      );
      expect(status).toContain(METAL);
      for (const node of [METAL, RENTED])
        expect(stdoutOf(await cli(lab, yaml, ["ssh", node, "--", "echo", "in"]), "ssh")).toBe("in\n");
    });

    test("a refresh sees a rename and a deleted firewall, and the next up fixes both", async () => {
      await lab.robot("POST", "/server/7", "server_name=by-hand");
      await lab.onServer("7", "touch /root/data; nft delete table inet hetzner_k3s");
      await yaml.run(["refresh", "--yes", "--skip-preview"]);
      await expectNoSecrets(yaml);
      const { updated, replaced, deleted } = await up(yaml);
      expect(updated).toEqual(expect.arrayContaining(["shop-robot-7", "shop-robot-7-firewall"]));
      expect([...replaced, ...deleted]).toEqual([]);
      expect((await lab.robot("GET", "/server/7")).server.server_name).toBe(METAL);
      expect(await lab.onServer("7", "nft list tables")).toContain("hetzner_k3s");
      await expectNoSecrets(yaml);
    });

    test("a node is neither renamed in place, nor wiped while it runs k3s", async () => {
      setServer({ nodeName: "other" });
      expect(await failing(yaml, "preview")).toContain(`it joined as "${METAL}", and cannot become "other"`);
      setServer({ install: { wipeDisksOf: metal.address, generation: 1 } });
      expect(await failingUp(yaml)).toContain(
        "error: Robot server 7: k3s is running there, so its disks were not wiped",
      );
      expect(await lab.onServer("7", "ls /root")).toBe("data");
      setServer();
    });

    test("a new version of the package replaces neither", async () => {
      const manifest = JSON.parse(readFileSync(path.join(repository, "components/package.json"), "utf8"));
      writeFiles(path.join(repository, "components"), { "package.json": { ...manifest, version: "99.0.0" } });
      await addPackage(yaml.folder);
      const { replaced, deleted } = await up(yaml);
      expect([...replaced, ...deleted]).toEqual([]);
      const { provider } = (await yaml.state()).find(({ type }) => type === "hetzner-k3s:index:RobotMachine");
      expect(provider).toContain("default_99_0_0");
    });

    test("destroy uninstalls both, and wipes nothing", async () => {
      await yaml.run(["destroy", "--yes", "--skip-preview"]);
      for (const host of ["7", "rented"]) expect(await runsK3s(host)).toBe(false);
      expect([await lab.onServer("7", "ls /root"), await inventory(lab)]).toEqual(["data", []]);
    });
  });

  describe("with an adopted Robot server on a vSwitch", () => {
    const vSwitches = async () => (await lab.robot("GET", "/vswitch")).filter(({ cancelled }) => !cancelled);

    async function specWith(serverNumber, vlan) {
      const { hostKey } = await lab.control("addRobotServer", serverNumber, login.publicKey);
      const main = { serverNumber, role: "controlPlane", ssh: { privateKey: login.privateKey, hostKey } };
      return {
        k3s: { version: "v1.36.5+k3s1", mirror: K3S_MIRROR },
        robot: { servers: { main } },
        network: { mode: "private", vSwitch: { vlan } },
        access: { ssh: admins, api: admins },
        ccm: { repository: CHART_REPOSITORY },
      };
    }

    async function expectDestroyed(stack, server) {
      expect([await runsK3s(server), (await vSwitches()).length]).toEqual([true, 1]);
      await stack.run(["destroy", "--yes", "--skip-preview"]);
      expect([await runsK3s(server), await vSwitches()]).toEqual([false, []]);
    }

    test("Python deploys it with its warning, sees no change in it, refreshes it, and destroys it", async () => {
      const { k3s, robot, access, ccm } = await specWith(8, 4008);
      const { privateKey, hostKey } = robot.servers.main.ssh;
      const main = {
        server_number: 8,
        role: "controlPlane",
        ssh: { private_key: privateKey, host_key: hostKey },
      };
      const network = { mode: "private", v_switch: { vlan: 4008 } };
      const spec = { k3s, robot: { servers: { main } }, network, access, ccm };
      const folder = writeFiles(await addPackage("python"), { "__main__.py": PYTHON, "spec.json": spec });
      const stack = await Stack.create(lab, folder, "metal", {});
      await lab.onServer("8", "systemd-run systemd-socket-activate --listen 8080 true");
      expect((await up(stack)).output).toMatch(
        / warning: the firewall of shop-metal-robot-8 closes ports .*8080/,
      );
      expect(await readyNodes(stack)).toEqual(["shop-metal-robot-8"]);
      await stack.run(["preview", "--expect-no-changes"]);
      await stack.run(["refresh", "--yes", "--skip-preview"]);
      await expectNoSecrets(stack);
      await expectDestroyed(stack, "8");
    });

    function inJavaScript(folder, spec) {
      writeFiles(folder, {
        "Pulumi.yaml": { name: path.basename(folder), runtime: "nodejs" },
        "package.json": {},
        "index.js": 'new (require("pulumi-hetzner-k3s").Cluster)("shop", require("./spec.json"));',
        "spec.json": spec,
      });
      const modules = writeFiles(path.join(folder, "node_modules"), {});
      symlinkSync(CHECKOUT, path.join(modules, "pulumi-hetzner-k3s"));
      symlinkSync(path.join(CHECKOUT, "node_modules/@pulumi"), path.join(modules, "@pulumi"));
      return folder;
    }

    function inYaml(folder, spec) {
      const resources = { shop: { type: "hetzner-k3s:index:Cluster", properties: spec } };
      const project = { name: path.basename(folder), runtime: "yaml", resources };
      return addPackage(writeFiles(folder, { "Pulumi.yaml": stringify(project) }));
    }

    test("a JavaScript program that is rewritten in YAML keeps its server and its vSwitch", async () => {
      const spec = await specWith(9, 4009);
      const folder = inJavaScript(path.join(lab.folder, "to-yaml"), spec);
      const stack = await Stack.create(lab, folder, "metal", {});
      await up(stack);

      await inYaml(folder, spec);
      const { created, replaced, deleted } = await up(stack);
      expect([...created, ...replaced, ...deleted]).toEqual([]);
      rmSync(path.join(folder, "node_modules"), { recursive: true });
      await expectDestroyed(stack, "9");
    });

    test("so does a YAML program that is rewritten in JavaScript", async () => {
      const spec = await specWith(10, 4010);
      const folder = await inYaml(path.join(lab.folder, "from-yaml"), spec);
      const stack = await Stack.create(lab, folder, "metal", {});
      await up(stack);
      const before = await k3sStart(lab, "10");

      inJavaScript(folder, spec);
      const { created, replaced, deleted } = await up(stack);
      expect([...created, ...replaced, ...deleted]).toEqual([]);
      expect(await k3sStart(lab, "10")).toBe(before);
      await stack.run(["preview", "--expect-no-changes"]);
      await stack.run(["refresh", "--yes", "--skip-preview"]);
      await expectDestroyed(stack, "10");
    });
  });
}

const lacking = missing();
if (lacking === undefined) describeInLab(TITLE, declare);
else describe.skip(`${TITLE} (skipped: PATH lacks ${lacking})`, () => declare({}));
