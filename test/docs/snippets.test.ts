import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { isSecret, Output, runtime } from "@pulumi/pulumi";
import MarkdownIt from "markdown-it";
import ts from "typescript";
import { parse } from "yaml";
import { readSpecFile } from "../../components/cli/spec-file";
import { cli, scratchFolder } from "../cli/run";
import { preview } from "../mocks";
import { problems, report, spec } from "../plan/specs";
import { previewBetween, reviewOf } from "../review/previews";

const write = scratchFolder();
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const tokensOf = (page) => new MarkdownIt().parse(readFileSync(page, "utf8"), {});

function snippets(language) {
  return PAGES.flatMap((page) =>
    tokensOf(page)
      .filter(({ type, info }) => type === "fence" && info === language)
      .map(({ map, content }) => [`${page}:${map[0] + 1}`, content]),
  );
}

const inShell = snippets("sh").flatMap(([place, text]) =>
  [...text.matchAll(/<<'END'\n([^]*?)^END$/gm)].map(([, yaml]) => [place, yaml]),
);

test.each([...snippets("yaml"), ...inShell])("the spec at %s can be planned", async (_, text) => {
  const { value } = await readSpecFile(write("Pulumi.prod.yaml", text));
  // A stack's file has a whole spec, and any other snippet a part of one.
  expect(problems(parse(text).config ? value : spec(value))).toEqual([]);
});

test("the programs compile", () => {
  const files = new Map(
    snippets("ts").map(([place, text]) => [path.resolve(`${place.replace(":", "-")}.ts`), text]),
  );
  const { options } = ts.parseJsonConfigFileContent(
    ts.readConfigFile("tsconfig.json", ts.sys.readFile).config,
    ts.sys,
    process.cwd(),
  );
  const host = ts.createCompilerHost(options);
  const program = ts.createProgram([...files.keys()], options, {
    ...host,
    getSourceFile: (name, version) =>
      files.has(name)
        ? ts.createSourceFile(name, files.get(name), version)
        : host.getSourceFile(name, version),
  });
  const faults = [...files.keys()].flatMap((name) => {
    const file = program.getSourceFile(name);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  });
  expect(files.size).toBeGreaterThan(0);
  expect(ts.formatDiagnostics(faults, host)).toBe("");
});

describe("the outputs that the manual's commands read", () => {
  // The tutorial has a program of its own, which a lab test runs.
  const read = PAGES.filter((page) => page !== "docs/tutorial.md")
    .flatMap((page) => [...readFileSync(page, "utf8").matchAll(/pulumi stack output (\w+)/g)])
    .map(([, name]) => name);
  const programs = snippets("ts").filter(
    ([, text]) => text.includes("new Cluster(") && text.includes("export "),
  );

  test.each(programs)("come from the program at %s", async (_, text) => {
    const { outputText } = ts.transpileModule(text, { compilerOptions: { module: ts.ModuleKind.CommonJS } });
    runtime.setConfig("hcloud:token", "t".repeat(64));
    const exported = {};
    const load = (name) =>
      jest.requireActual(name === "pulumi-hetzner-k3s" ? "../../components/index" : name);
    await preview(() => new Function("require", "exports", outputText)(load, exported));
    expect(read).toContain("secret");
    expect(read.filter((name) => !Output.isInstance(exported[name]))).toEqual([]);
    for (const name of ["kubeconfig", "sshPrivateKey", "secret"])
      expect(await isSecret(exported[name])).toBe(true);
  });

  const examples = readdirSync("examples")
    .map((name) => `examples/${name}/index.ts`)
    .filter((file) => existsSync(file) && readFileSync(file, "utf8").includes("new Cluster("));

  test.each(examples)("come from %s", (file) => {
    const exported = readFileSync(file, "utf8").match(/(?<=^export const )\w+/gm);
    expect(exported).toEqual(expect.arrayContaining(read));
  });
});

test("the package's commands have the flags that the manual gives them", async () => {
  const uses = snippets("sh").flatMap(([, text]) => [
    ...text.matchAll(/npx pulumi-hetzner-k3s (\w+)([^#\n]*)/g),
  ]);
  const commands = [...new Set(uses.map(([, command]) => command))];
  expect(commands).toEqual(expect.arrayContaining(["doctor", "init", "orphans", "plan", "review", "status"]));
  for (const command of commands) {
    const flags = uses
      .filter((use) => use[1] === command)
      .flatMap(([, , rest]) => rest.match(/--[\w-]+/g) ?? []);
    expect((await cli([command, "--help"])).stdout.match(/--[\w-]+/g)).toEqual(expect.arrayContaining(flags));
  }
});

test("the README's diagram is the one that `plan` draws for its spec", async () => {
  const { value } = await readSpecFile(write("Pulumi.prod.yaml", inShell[0][1]));
  expect(snippets("mermaid")[0][1].trimEnd()).toBe(report({ name: "k3s-prod", ...value }).diagram);
});

test("the sample of a review is what `review` prints", async () => {
  const changes = {
    workers: { eu: { serverType: "cx33", location: "fsn1" } },
    access: { ssh: ["192.0.2.1"], api: ["0.0.0.0/0"] },
  };
  const [[, sample]] = snippets("markdown");
  expect(reviewOf(await previewBetween({}, changes)).comment.slice(0, sample.length)).toBe(sample);
});

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const anchors = (file) =>
    tokensOf(file)
      .filter((_, index, all) => all[index - 1]?.type === "heading_open")
      .map(({ content }) =>
        content
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  const broken = tokensOf(page)
    .flatMap(({ children }) => children ?? [])
    .filter(({ type }) => type === "link_open")
    .map((link) => link.attrGet("href"))
    .filter((href) => {
      const [target, anchor] = href.split("#");
      const file = target === "" ? page : path.join(path.dirname(page), target);
      return !existsSync(file) || (anchor !== undefined && !anchors(file).includes(anchor));
    });
  expect(broken).toEqual([]);
});
