import { statSync, truncateSync } from "node:fs";
import { TUNNEL_UP } from "../../components/mesh/steps";
import { passes, refuses } from "./world/expect";
import { failure, STATE } from "./world/host";
import { MEMBER, member } from "./world/mesh";

const SWAP = `${STATE}/swap`;
const UNIT = "/etc/systemd/system/var-lib-hetzner\\x2dk3s-swap.swap";

/** With 9 GiB free. */
function swapping() {
  const host = member();
  let files = ["/dev/theirs"];
  host.fake({
    getent: () => "root:x:0:0::/root:/bin/bash\n",
    df: () => `Avail\n ${9 * 2 ** 30}\n`,
    fallocate: ([, bytes, file]) => truncateSync(host.path(file), Number(bytes)) ?? "",
    mkswap: () => "",
    swapon: ([word]) => (word.startsWith("--") ? `${files.join("\n")}\n` : (files.push(word), "")),
    swapoff: ([file]) => ((files = files.filter((one) => one !== file)), ""),
  });
  const run = (swapGib, input) => {
    const setup = { authorizedKeys: [], packages: [], sysctls: {}, securityUpdates: false, swapGib };
    return host.step(TUNNEL_UP, { settings: { ...MEMBER, setup }, input });
  };
  const held = () => [host.has(SWAP) && statSync(host.path(SWAP)).size / 2 ** 30, files, host.has(UNIT)];
  return { host, run, held };
}

test("the swap file is made, resized and removed, and the host's other swap stays", async () => {
  const { host, run, held } = swapping();
  await passes(run(2));
  await passes(run(2));
  expect([held(), host.called(/^mkswap/).length]).toEqual([[2, ["/dev/theirs", SWAP], true], 1]);
  expect(statSync(host.path(SWAP)).mode & 0o777).toBe(0o600);
  await passes(run(5));
  expect(held()).toEqual([5, ["/dev/theirs", SWAP], true]);
  await passes(run());
  expect(held()).toEqual([false, ["/dev/theirs"], false]);
});

test("it is taken back if the set-up fails later", async () => {
  const { run, held } = swapping();
  await refuses(run(2, { script: "exit 3" }), "ended with 3");
  expect(held()).toEqual([false, ["/dev/theirs"], false]);
});

test.each([
  ["it would fill the disk", 6, () => undefined, "more than half of this host's free disk space"],
  ["the free space is unknown", 3, (host) => host.spoil("df", { stdout: "?\n" }), "more than half"],
  [
    "its pages do not fit into memory",
    1,
    (host) => host.spoil("swapoff", failure()),
    "do not fit into memory",
  ],
])("it stays as it is if %s", async (_, size, arrange, message) => {
  const { host, run, held } = swapping();
  await passes(run(2));
  arrange(host);
  await refuses(run(size), message);
  expect(held()).toEqual([2, ["/dev/theirs", SWAP], true]);
});
