import { runtime } from "../../components/host/bundle";
import { failure, Host } from "./world/host";

async function measure(carries) {
  const host = new Host();
  if (carries !== undefined)
    host.fake({ ping: (args) => (Number(args[args.indexOf("-s") + 1]) + 28 <= carries ? "" : failure()) });
  const { stdout } = await host.run([
    "bash",
    "--norc",
    "-c",
    runtime().files["foreign/path.sh"],
    "192.0.2.1",
    "1480",
  ]);
  return [JSON.parse(stdout).mtu, host.called(/^ping/).length];
}

test.each([576, 1279, 1400, 1479])(
  "a path that carries %d bytes is measured to the byte",
  async (carries) => {
    expect((await measure(carries))[0]).toBe(carries);
  },
);

test.each([
  ["wide enough takes two pings", 1500, [1480, 2]],
  ["that never answers has 0", 0, [0, 2]],
  ["from a host without ping is unknown", undefined, [null, 0]],
])("a path %s", async (_, carries, expected) => {
  expect(await measure(carries)).toEqual(expected);
});
