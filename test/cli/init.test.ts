import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { isSecret, runtime } from "@pulumi/pulumi";
import ts from "typescript";
import { parse } from "yaml";
import { writeFiles } from "../../components/cli/init/folder";
import { ownPackage } from "../../components/cli/init/own-package";
import { completeAnswers } from "../../components/cli/init/questions";
import { answering, close, listen } from "../cloud/loopback";
import { serverTypes } from "../lab/cloud/catalogue";
import { pricing } from "../lab/cloud/pricing";
import { preview } from "../mocks";
import { cli } from "./run";

const SOURCE = "git+https://git.example/k3s.git#abc123";
const TOKEN = "the-right-token";
const scratch = mkdtempSync(path.join(os.tmpdir(), "init-"));
const newFolder = (name = "shop") => path.join(mkdtempSync(path.join(scratch, "in-")), name);
const read = (folder, name) => readFileSync(path.join(folder, name), "utf8");
const init = (folder, flags = [], env = {}) => cli(["init", folder, "--package", SOURCE, ...flags], { env });

const server = http.createServer(
  answering(({ pathname }, { headers }) => {
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, { error: { code: "unauthorized" } }];
    return [200, pathname === "/v1/pricing" ? pricing() : { server_types: serverTypes(new Set(["cx22"])) }];
  }),
);
let withToken;
beforeAll(async () => {
  withToken = { HCLOUD_ENDPOINT: `http://${await listen(server)}/v1`, HCLOUD_TOKEN: TOKEN };
});
afterAll(async () => {
  await close(server);
  rmSync(scratch, { recursive: true });
});

describe("with no flags and no terminal", () => {
  const folder = newFolder("My Café");
  let result;
  beforeAll(async () => (result = await init(folder)));

  test("it writes a TypeScript project, warns of open ports, and gives the next commands", () => {
    expect(result.status).toBe(0);
    expect(readdirSync(folder).sort().join(" ")).toBe(
      ".gitignore Pulumi.yaml index.ts package.json tsconfig.json",
    );
    expect(parse(read(folder, "Pulumi.yaml"))).toMatchObject({ name: "my-cafe", runtime: "nodejs" });
    expect(JSON.parse(read(folder, "package.json"))).toMatchObject({
      main: "index.ts",
      dependencies: { "pulumi-hetzner-k3s": SOURCE, "@pulumi/pulumi": expect.any(String) },
      devDependencies: { typescript: expect.any(String) },
    });
    expect(result.output).toContain("warning: access.ssh: SSH is open to the whole internet");
    expect(result.stdout).toContain(`  cd '${folder}'\n  npm install\n  pulumi stack init prod\n`);
  });

  test("the program compiles with the project's own settings", () => {
    const { options } = ts.parseJsonConfigFileContent(
      JSON.parse(read(folder, "tsconfig.json")),
      ts.sys,
      folder,
    );
    const paths = { "pulumi-hetzner-k3s": [path.resolve("components/index.ts")] };
    const program = ts.createProgram([path.join(folder, "index.ts")], { ...options, paths });
    const file = program.getSourceFile(path.join(folder, "index.ts"));
    const faults = [...program.getOptionsDiagnostics(), ...program.getSemanticDiagnostics(file)];
    expect(faults.map(({ messageText }) => messageText)).toEqual([]);
  });

  test("the program makes five servers, and exports what the manual's commands read", async () => {
    const compilerOptions = { module: ts.ModuleKind.CommonJS };
    const { outputText } = ts.transpileModule(read(folder, "index.ts"), { compilerOptions });
    runtime.setConfig("hcloud:token", "t".repeat(64));
    jest.spyOn(console, "warn").mockImplementation(() => undefined);
    const exported = {};
    const load = () => jest.requireActual("../../components/index");
    const { resources } = await preview(() => new Function("require", "exports", outputText)(load, exported));
    expect(resources.filter(({ type }) => type === "hcloud:index/server:Server")).toHaveLength(5);
    for (const name of ["kubeconfig", "sshPrivateKey", "secret"])
      expect(await isSecret(exported[name])).toBe(true);
    expect(exported.sshKnownHosts).toBeDefined();
  });
});

test("a project of stack configuration has the flags' values in their clean form, and can be planned", async () => {
  const folder = newFolder();
  const flags =
    "--format config --project No --stack 1.10 --location ASH --network private --control-planes 1 " +
    "--workers 4 --worker-type CCX13 --k3s-version 1.35.1+k3s1 --allow-ssh 192.0.2.1,2001:db8::/32 " +
    "--allow-api 198.51.100.0/24 --allow-api 203.0.113.5 --json";
  const { status, stdout } = await init(folder, flags.split(" "));
  const spec = {
    name: expect.stringMatching(/^no-1-10-\w{6}$/),
    k3s: { version: "v1.35.1+k3s1" },
    network: { mode: "private" },
    controlPlanes: { main: { serverType: "cpx21", location: "ash", count: 1 } },
    workers: { apps: { serverType: "ccx13", location: "ash", count: 4 } },
    access: { ssh: ["192.0.2.1/32", "2001:db8::/32"], api: ["198.51.100.0/24", "203.0.113.5/32"] },
  };
  expect([status, JSON.parse(stdout)]).toEqual([0, expect.objectContaining({ folder, spec, stack: "1.10" })]);
  expect(parse(read(folder, "Pulumi.yaml"), { version: "1.1" }).name).toBe("No");
  expect(parse(read(folder, "Pulumi.1.10.yaml"), { version: "1.1" })).toEqual({
    config: { "No:cluster": spec },
  });
  expect(read(folder, "index.js")).toContain('require("pulumi-hetzner-k3s/stack")');
  const plan = await cli(["plan", path.join(folder, "Pulumi.1.10.yaml"), "--json"]);
  expect(JSON.parse(plan.stdout).nodes).toHaveLength(5);
});

test("the API is by default as closed as SSH, and no workers make no pool", async () => {
  const { stdout } = await init(newFolder(), ["--allow-ssh", "192.0.2.1", "--workers", "0", "--json"]);
  const { spec, warnings } = JSON.parse(stdout);
  expect([spec.access.api, spec.workers]).toEqual([["192.0.2.1/32"], undefined]);
  expect(warnings.join()).not.toContain("open to the whole internet");
});

describe("bad input writes nothing", () => {
  test.each([
    [["--location", "fsn2"], /^--location: .*Did you mean "fsn1"/],
    [["--location", "tokyo9"], /^--control-plane-type is missing/],
    [["--project", 'a"); evil("', "--stack", "../up"], /^--project: .*\n--stack: /],
    [["--project", "hcloud"], /^--project: .*own configuration/],
    [["--control-planes", "0"], /^--control-planes: .*Use 1, 3 or 5/],
    [["--workers", "many", "--k3s-version", "1.36.5"], /^--workers: .*\n--k3s-version: .*\+k3s1/],
    [["--workers", "200", "--network", "private"], /^--network: .*Hetzner allows 100/],
    [["--workers", "0", "--worker-type", "cx23"], /^--worker-type: there are no workers/],
    [["--allow-ssh", "192.0.2.1/24"], /^--allow-ssh: .*192\.0\.2\.0\/24.*\nNothing was written/],
    [["--allow-api", ""], /^--allow-api is empty/],
    [["--package", "missing.tgz"], /^--package: this is neither/],
    [["--package", "git+https://me:hush@git.example/a.git"], /^--package: the URL has credentials(?!.*hush)/],
  ])("%j", async (flags, message) => {
    const folder = newFolder();
    const { status, output } = await init(folder, flags);
    expect([status, output, existsSync(folder)]).toEqual([2, expect.stringMatching(message), false]);
  });

  test("a folder whose name makes no project's needs --project", async () => {
    expect((await init(newFolder("商店"))).output).toMatch(/^--project is missing/);
  });
});

describe("the folder", () => {
  function holding(files) {
    const folder = newFolder();
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      writeFileSync(path.join(folder, name), content);
    }
    return folder;
  }

  test("may be a new repository", async () => {
    const folder = holding({ ".git/HEAD": "", "README.md": "mine" });
    expect([(await init(folder)).status, read(folder, "README.md")]).toEqual([0, "mine"]);
  });

  test("is refused with anything else in it, or if it is a file", async () => {
    const folder = holding({ "index.ts": "mine" });
    expect(await init(folder)).toMatchObject({
      status: 2,
      output: expect.stringContaining('has "index.ts"'),
    });
    expect((await init(path.join(folder, "index.ts"))).output).toContain("cannot be read as a folder");
    expect([readdirSync(folder), read(folder, "index.ts")]).toEqual([["index.ts"], "mine"]);
  });

  test("keeps a file that appears during the questions, and no half of a project", () => {
    const folder = holding({ late: "mine" });
    expect(() => writeFiles(folder, { a: "", "vendor/b": "", late: "theirs" })).toThrow("EEXIST");
    expect([readdirSync(folder), read(folder, "late")]).toEqual([["late"], "mine"]);
  });

  test("gets a tarball of the package as npm would pack it, unless one is given", () => {
    const manifest = { name: "pkg", version: "1.2.3", main: "dist/index.js", files: ["dist"] };
    const root = holding({ "package.json": JSON.stringify(manifest), "private.txt": "", "old.tgz": "" });
    const project = path.join(root, "project");
    expect(() => ownPackage(undefined, project, root)).toThrow("is not built");
    expect(ownPackage(path.join(root, "old.tgz"), project, root).source).toBe("file:../old.tgz");

    writeFiles(root, { "dist/index.js": "main", "dist/host/run.sh": "script" });
    const { source, files } = ownPackage(undefined, project, root);
    const tar = (...args) => execFileSync("tar", args, { input: files["vendor/pkg-1.2.3.tgz"] }).toString();
    expect(source).toBe("file:vendor/pkg-1.2.3.tgz");
    expect(tar("-tzf", "-")).toBe("package/package.json\npackage/dist/host/run.sh\npackage/dist/index.js\n");
    expect(tar("-xzOf", "-", "package/dist/host/run.sh")).toBe("script");
  });
});

describe("with a token", () => {
  test("it gives the cost, and the token is in no file", async () => {
    const folder = newFolder();
    const { stdout } = await init(folder, ["--worker-type", "cx33"], withToken);
    // 3 × 5 and 2 × 7.50 for servers, and 5 × 0.50 for addresses.
    expect(stdout).toContain("Monthly cost: 32.50 EUR");
    expect(readdirSync(folder).filter((name) => read(folder, name).includes(TOKEN))).toEqual([]);
  });

  test.each([
    ["sold out", "cx53"],
    ["retired", "cx22"],
    ["from another region", "cpx21"],
  ])("a type that is %s is refused, with those in stock", async (_, type) => {
    const folder = newFolder();
    const { status, output } = await init(folder, ["--worker-type", type], withToken);
    expect([status, existsSync(folder)]).toEqual([2, false]);
    expect(output).toContain(`--worker-type: "${type}" is not in stock in fsn1`);
    expect(output).toContain("\n  cx33 (x86, 7.50 EUR a month)\n");
    expect(output).not.toContain(`\n  ${type} `);
  });

  test("that Hetzner refuses, nothing is written", async () => {
    const folder = newFolder();
    const { status, output } = await init(folder, [], { ...withToken, HCLOUD_TOKEN: "wrong" });
    expect([status, output, existsSync(folder)]).toEqual([
      2,
      expect.stringContaining("unset HCLOUD_TOKEN"),
      false,
    ]);
  });
});

test("a person is asked what the flags leave open, is offered what is in stock, and hears of a slip at once", async () => {
  const stock = { types: serverTypes(new Set(["cpx11"])), pricing: pricing().pricing };
  const typed = { location: "hil", workers: "0" };
  const asked = {};
  const respond = (question, faultOf) => {
    asked[question.key] = { ...question, fault: faultOf("1.2.3.4/8") };
    return typed[question.key] ?? question.usual;
  };
  const answers = await completeAnswers({ format: "config" }, { folderName: "Blog", stock, respond });
  expect(answers).toMatchObject({ format: "config", project: "blog", controlPlaneType: "cpx21" });
  expect(Object.keys(asked).join(" ")).toBe(
    "project stack location network controlPlaneType controlPlanes workers k3sVersion allowSsh allowApi",
  );
  expect(asked.controlPlaneType.choices.slice(0, 2).map(({ name }) => name)).toEqual([
    "ccx13 (x86, 2.50 EUR a month)",
    "cpx21 (x86, 5.00 EUR a month)",
  ]);
  expect(asked.allowSsh.fault).toContain("Write 1.0.0.0/8");
  expect(asked.workers.fault).toContain("whole number");
});
