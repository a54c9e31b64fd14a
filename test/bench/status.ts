/** How long `status` takes, with all up and with all down. */
import { cli } from "../e2e/harness";
import { POOL, rootConfig } from "../e2e/root-stack";
import { Stack } from "../lab/stack";
import { median, secondsOf, show } from "./figures";

export async function measureStatus(lab) {
  const stack = await Stack.create(lab, ".", "bench", rootConfig({ workers: { eu: POOL } }));
  await stack.run(["up", "--yes", "--skip-preview"]);
  async function measure(what, expected) {
    const times = [];
    const status = async () => {
      const { status: code, output } = await cli(lab, stack, ["status"]);
      if (code !== expected) throw new Error(`status exited with ${code}:\n${output}`);
    };
    for (let turn = 0; turn < 3; turn++) times.push(await secondsOf(status));
    show(`status ${what}, median of 3`, median(times), "s", 15);
  }
  await measure("of two healthy nodes", 0);
  for (const { name } of await lab.servers()) await lab.onServer(name, "iptables -I INPUT -j DROP");
  await measure("while both drop every packet", 1);
}
