import { cli, scratchFolder } from "./run";

const write = scratchFolder();
const orphans = (args, token = "token") =>
  cli(["orphans", ...args], { env: { HCLOUD_TOKEN: token, HCLOUD_ENDPOINT: "http://127.0.0.1:1" } });

test.each([
  [[], "", "HCLOUD_TOKEN is not set"],
  [["--state", "package.json"], "token", "package.json: this is not an exported stack"],
  [["--state", "no-such-file"], "token", "no such file"],
  [["--name", "a,b"], "token", "is not a valid host name"],
])("orphans %j exits 2 before it asks Hetzner", async (args, token, message) => {
  expect(await orphans(args, token)).toMatchObject({
    status: 2,
    stdout: "",
    output: expect.stringContaining(message),
  });
});

const state = (deployment) => `{"version":3,"deployment":${deployment}}`;

test.each([
  ["null", "null", "not an exported stack"],
  ["a text for resources", state('{"resources":"hunter2"}'), "deployment.resources is missing or malformed"],
  ["a null resource", state('{"resources":[null]}'), "deployment.resources[0] is"],
  [
    "an empty operation",
    state('{"pending_operations":[{"type":"creating"}]}'),
    "pending_operations[0].resource is",
  ],
  ["deep nesting", state(`{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`), "nested more than 200 levels"],
  ["half a file", '{"version":3,"hunter2', "not valid JSON"],
])("a state with %s exits 2, and is not quoted", async (_, text, message) => {
  const { status, output } = await orphans([
    "--name",
    "shop",
    "--mended-state",
    "--state",
    write("state.json", text),
  ]);
  expect([status, output]).toEqual([2, expect.stringContaining(message)]);
  expect(output).not.toContain("hunter2");
});
