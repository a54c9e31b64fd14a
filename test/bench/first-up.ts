/** A first `up` with servers that are slow to boot and to download k3s, and the updates that follow it. */
import { failing, getJson } from "../e2e/harness";
import { namesIn, POOL, rootConfig } from "../e2e/root-stack";
import { Stack } from "../lab/stack";
import { createBareStack } from "./bare";
import { secondsOf, show } from "./figures";

export const PACE = { bootSeconds: 20, downloadSeconds: 10 };
const UP = ["up", "--yes", "--skip-preview"];

/** In seconds since 1970. */
async function timeOf(lab, node, unit, property) {
  const script = `systemctl show ${unit} --property ${property} --value --timestamp us+utc | date --file - +%s.%N`;
  return Number(await lab.onServer(node, script));
}

/** k3s's own time alone: from the start of its unit until that is active, or for a worker until its Node is Ready. */
async function k3sSpan(lab, stack, node, unit) {
  const began = await timeOf(lab, node, unit, "InactiveExitTimestamp");
  if (unit === "k3s") return [began, await timeOf(lab, node, unit, "ActiveEnterTimestamp")];
  const ready = (await getJson(stack, "node", node)).status.conditions.find(({ type }) => type === "Ready");
  return [began, Date.parse(ready.lastTransitionTime) / 1000];
}

/** Times an update against its chain: a boot, a download, and k3s on each of the nodes that `added` lists afterwards. */
async function measureChain(lab, stack, title, added) {
  const start = Date.now() / 1000;
  const seconds = await secondsOf(() => stack.run(UP));
  await stack.outputs();
  const spans = [];
  for (const [node, unit] of await added()) spans.push(await k3sSpan(lab, stack, node, unit));
  const before = PACE.bootSeconds + PACE.downloadSeconds;
  const inK3s = spans.reduce((sum, [began, ended]) => sum + ended - began, 0);
  const [first, last] = [spans[0][0], spans.at(-1)[1]];
  show(`${title}: the chain`, before + inK3s, "s");
  show(`${title}: more before the first k3s starts`, first - start - before, "s");
  if (spans.length > 1) show(`${title}: between two nodes`, (last - first - inK3s) / (spans.length - 1), "s");
  show(`${title}: after the last`, start + seconds - last, "s");
  show(`${title}: in all`, seconds, "s");
  show(`${title}: over the chain`, seconds / (before + inK3s), "×", 1.25);
}

async function loginsOn(lab) {
  const script = "journalctl --unit ssh | grep -c 'Accepted publickey'";
  const counts = await Promise.all((await lab.servers()).map(({ name }) => lab.onServer(name, script)));
  return counts.reduce((sum, count) => sum + Number(count), 0);
}

export async function measureFirstUp(lab) {
  await lab.control("setPace", PACE);
  const config = (count, more) =>
    rootConfig({
      controlPlanes: { main: { ...POOL, count: 3 } },
      workers: { eu: { ...POOL, count } },
      ...more,
    });
  const stack = await Stack.create(lab, ".", "bench", config(1));
  const newestWorker = async () => [[(await namesIn(lab, "eu")).at(-1), "k3s-agent"]];
  await measureChain(lab, stack, "A first up", async () => [
    ...(await namesIn(lab, "main")).map((node) => [node, "k3s"]),
    ...(await newestWorker()),
  ]);

  stack.configure(config(2));
  await measureChain(lab, stack, "One more worker", newestWorker);

  await lab.control("setPace", { bootSeconds: 0, downloadSeconds: 0 });
  stack.configure(config(3, { protectControlPlanes: true }));
  await stack.run(UP);
  const logins = await loginsOn(lab);
  const unchanged = await secondsOf(() => stack.run([...UP, "--expect-no-changes"]));
  show("No change to 6 nodes: SSH logins", (await loginsOn(lab)) - logins, "", 0);
  const { nodes, sshPrivateKey: privateKey } = await stack.outputs();
  const bare = await createBareStack(lab, (await stack.state()).length, {
    host: nodes[0].externalIps[0],
    privateKey,
  });
  await bare.run([...UP, "--parallel", "4"]);
  const floor = await secondsOf(() => bare.run([...UP, "--expect-no-changes"]));
  show("No change to 6 nodes", unchanged, "s");
  show("No change to as many bare commands", floor, "s");
  show("No change to 6 nodes, over bare commands", unchanged / floor, "×", 1.2);

  show("A refused destroy of 6 nodes", await secondsOf(() => failing(stack, "destroy", "--yes")), "s");
}
