/** A first `up` with servers that are slow to boot and to download k3s. */
import { getJson } from "../e2e/harness";
import { namesIn, POOL, rootConfig } from "../e2e/root-stack";
import { Stack } from "../lab/stack";
import { secondsOf, show } from "./figures";

export const PACE = { bootSeconds: 20, downloadSeconds: 10 };

/** In seconds since 1970. */
async function timeOf(lab, node, unit, property) {
  const script = `systemctl show ${unit} --property ${property} --value --timestamp us+utc | date --file - +%s.%N`;
  return Number(await lab.onServer(node, script));
}

export async function measureFirstUp(lab) {
  await lab.control("setPace", PACE);
  const config = rootConfig({ controlPlanes: { main: { ...POOL, count: 3 } }, workers: { eu: POOL } });
  const stack = await Stack.create(lab, ".", "bench", config);
  const start = Date.now() / 1000;
  const seconds = await secondsOf(() => stack.run(["up", "--yes", "--skip-preview"]));
  await stack.outputs();

  // k3s's own time alone: from the start of its unit until that is active, or for the worker until its Node is Ready.
  let chain = PACE.bootSeconds + PACE.downloadSeconds;
  const [worker] = await namesIn(lab, "eu");
  for (const node of [...(await namesIn(lab, "main")), worker]) {
    const unit = node === worker ? "k3s-agent" : "k3s";
    const began = await timeOf(lab, node, unit, "InactiveExitTimestamp");
    const ready = (await getJson(stack, "node", node)).status.conditions.find(({ type }) => type === "Ready");
    const ended =
      node === worker
        ? Date.parse(ready.lastTransitionTime) / 1000
        : await timeOf(lab, node, unit, "ActiveEnterTimestamp");
    show(`k3s on ${node}, which began after ${(began - start).toFixed(0)} s`, ended - began, "s");
    chain += ended - began;
  }
  show("The chain: boot, download, three control planes, one worker", chain, "s");
  show("pulumi up", seconds, "s");
  show("pulumi up over the chain", seconds / chain, "×", 1.3);
  const logins = await lab.onServer(worker, "journalctl --unit ssh | grep -c 'Accepted publickey'");
  show("SSH logins on the worker", Number(logins), "", 3);
}
