import { Type } from "../../components/review/preview";
import { step } from "../review/previews";
import { cli, scratchFolder } from "./run";

const write = scratchFolder();
const open = { name: "wall", rules: [{ protocol: "tcp", port: "22", sourceIps: ["0.0.0.0/0"] }] };
const previews = {
  harmless: { steps: [step("update", "my:index:Thing", {}, { a: 1 })] },
  risky: { steps: [step("create", Type.Firewall, undefined, open)] },
  destructive: { steps: [step("delete", Type.Server, { name: "a", serverType: "cx23", location: "fsn1" })] },
};

test.each([
  ["destructive", [], 0],
  ["destructive", ["--fail-on", "destructive"], 1],
  ["risky", ["--fail-on", "destructive"], 0],
  ["risky", ["--fail-on", "danger"], 1],
  ["harmless", ["--fail-on", "danger"], 0],
  ["harmless", ["--fail-on", "change"], 1],
])("a %s preview with %j prints its comment, and exits with %i", async (kind, flags, status) => {
  expect(await cli(["review", "-", ...flags], { input: JSON.stringify(previews[kind]) })).toMatchObject({
    status,
    stdout: expect.stringMatching(/^### Preview of `prod`/),
  });
});

test("input that is nested too deep exits with 2", async () => {
  const input = JSON.stringify(previews.harmless).replace(
    '"a":1',
    `"a":${"[".repeat(50_000)}${"]".repeat(50_000)}`,
  );
  expect(await cli(["review", "-"], { input })).toMatchObject({
    status: 2,
    output: expect.stringContaining("nested more than 200 levels"),
  });
});

test("a file with a byte order mark and CRLF is read, and without a token the cost is not known", async () => {
  const text = `\uFEFF${JSON.stringify(previews.destructive, null, 2).replaceAll("\n", "\r\n")}`;
  expect((await cli(["review", write("saved.json", text)])).stdout).toContain(
    "**Monthly cost:** not known, since HCLOUD_TOKEN is not set.",
  );
});

test.each([
  ["", "the file is empty"],
  ['warning: hunter2\n{"steps":[]}', "is not valid JSON"],
  ['{\n  // hunter2\n  "steps": []\n}', "has a comment"],
  ['{"steps":[null,"hunter2"]}', "holds no preview"],
  ['{"deployment":"hunter2"}', "holds no preview"],
  ['{"diagnostics":[{"severity":"error","message":"hunter2"}]}', "the preview failed"],
])("%j exits with 2, and is not quoted", async (input, message) => {
  const { status, output } = await cli(["review", "-"], { input });
  expect([status, output]).toEqual([2, expect.stringContaining(message)]);
  expect(output).not.toContain("hunter2");
});
