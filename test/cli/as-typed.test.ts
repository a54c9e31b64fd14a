import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { parse } from "yaml";
import { readSpecFile } from "../../components/cli/spec-file";
import { report } from "../plan/specs";
import { cli, scratchFolder } from "./run";

const write = scratchFolder();
const CLEAN = `name: shop
k3s:
  version: v1.36.5+k3s1
controlPlanes:
  main: { serverType: cx23, location: fsn1, count: 3 }
workers:
  eu:
    serverType: cx23
    location: nbg1
    labels: { gpu: "true", tier: "1" }
    taints: ["a=b:NoSchedule"]
access:
  ssh: [192.0.2.1/32]
`;
const inStack = (spec) => `config:\n  hetzner-k3s:cluster:\n${spec.replace(/^(?=.)/gm, "    ")}`;
const planOf = async (name, text) => report((await readSpecFile(write(name, text))).value);

const ajv = new Ajv({ allowUnionTypes: true });
for (const name of ["spec.schema.json", "stack.schema.json"])
  ajv.addSchema(JSON.parse(readFileSync(`docs/${name}`, "utf8")), name);

test.each([
  ["FSN1", "fsn1", "FSN1"],
  ["CX23", "cx23", "CX23"],
  ["a count in quotes", "count: 3", 'count: "3"'],
  ["a version without its v", "v1.36", "1.36"],
  ["one string for a list", '["a=b:NoSchedule"]', "a=b:NoSchedule"],
  ["a bare address", "[192.0.2.1/32]", "192.0.2.1"],
  ["a label of true", '"true"', "true"],
  ["a label of 1", '"1"', "1"],
  ["empty sections", "access:", "network:\nccm: {}\nloadBalancers:\naccess:"],
  ["a word in capitals", "access:", "network: { mode: Mesh }\naccess:"],
  ["CRLF", "\n", "\r\n"],
  ["a byte order mark", /^/g, "\uFEFF"],
])("%s gives the clean plan, alone and in a stack's file, and no editor objects", async (_, from, to) => {
  const clean = await planOf("clean.yaml", CLEAN);
  const [alone, stack] = [CLEAN, inStack(CLEAN)].map((text) => text.replaceAll(from, to));
  const indented = to.includes(":\n") || to.includes("}\n") ? inStack(alone) : stack;
  expect(alone).not.toBe(CLEAN);
  expect(await planOf("spec.yaml", alone)).toEqual(clean);
  expect(await planOf("Pulumi.prod.yaml", indented)).toEqual(clean);
  expect(ajv.validate("spec.schema.json", parse(alone))).toBe(true);
  expect(ajv.validate("stack.schema.json", parse(indented))).toBe(true);
});

test.each([
  ["location: nbg1", "locaton: nbg1"],
  ["count: 3", "count: three"],
  ["access:", "network: { mode: public }\naccess:"],
  ["version: v1.36.5+k3s1", "cni: none"],
])("an editor objects if %j becomes %j", (from, to) => {
  expect(ajv.validate("stack.schema.json", parse(inStack(CLEAN.replace(from, to))))).toBe(false);
});

describe("a stack's file", () => {
  const plan = (text) => cli(["plan", write("Pulumi.prod.yaml", text)]);

  test("names the cluster as the root project does, and may hold encrypted credentials", async () => {
    const text = `encryptionsalt: v1:a\n${inStack(CLEAN.replace("name: shop", "hcloudToken: { secure: v1:b }"))}`;
    expect((await plan(text)).stdout).toMatch(/^k3s-prod-main-\w{5}-1 /m);
    expect(ajv.validate("stack.schema.json", parse(text))).toBe(true);
  });

  test("may hold the spec as JSON text", async () => {
    const text = `config:\n  kubernetes:cluster: other\n  p:cluster: '${JSON.stringify(parse(CLEAN))}'\n`;
    expect(await planOf("Pulumi.prod.yaml", text)).toEqual(await planOf("clean.yaml", CLEAN));
  });

  test.each([
    ['"1"', "1.10", "Pulumi.prod.yaml:12: Pulumi reads 1.10 as a number"],
    ["count: 3", "count: 010", "Pulumi.prod.yaml:7: Pulumi reads 010 as a number"],
    ["192.0.2.1/32", "192.0.2.1/24", 'Pulumi.prod.yaml:15: access.ssh[0]: "192.0.2.1/24" could mean'],
    ["nbg1", "{ secure: v1:b }", "Pulumi.prod.yaml:11: workers.eu.location: this value is encrypted"],
    ["hetzner-k3s:cluster", "hetzner-k3s:clutser", "Pulumi.prod.yaml:1: the stack has no spec"],
    ["count: 3", "count: 2000", "the limit is 2000"],
  ])("gets a message if %j becomes %j", async (from, to, message) => {
    expect(await plan(inStack(CLEAN).replace(from, to))).toMatchObject({
      status: 2,
      output: expect.stringContaining(message),
    });
  });
});
