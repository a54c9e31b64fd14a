/** Pulumi itself with hundreds of nodes. The servers are only entries in the lab's API. */
import { statSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { POOL, rootConfig } from "../e2e/root-stack";
import { run } from "../lab/run";
import { Stack } from "../lab/stack";
import { createBareStack, hollowEnvironment } from "./bare";
import { median, secondsOf, show, stepsInARow } from "./figures";

/** The package takes a new server that answers nothing for one behind a firewall. */
const REFUSING_SSH = `table inet hollow {
  chain output { type filter hook output priority 0; tcp dport 22 reject with tcp reset; }
}
`;

/** In MB: the resident memory of Pulumi and all below it. */
async function memoryOfPulumi() {
  const table = await run(["ps", "-e", "-o", "pid=,ppid=,rss=,comm="]);
  const all = table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/ +/));
  const below = (parent, counted) =>
    all
      .filter(([, ppid]) => ppid === parent)
      .reduce((sum, [pid, , rss, name]) => {
        const counts = counted || name === "pulumi";
        return sum + (counts ? Number(rss) : 0) + below(pid, counts);
      }, 0);
  return below(`${process.pid}`, false) / 1024;
}

async function measurePreview(stack) {
  let [memory, running] = [0, true];
  const timed = secondsOf(() => stack.run(["preview"])).finally(() => (running = false));
  timed.catch(() => undefined);
  for (; running; await sleep(500)) memory = Math.max(memory, await memoryOfPulumi());
  return { seconds: await timed, memory };
}

/** Filling a state takes too long to be repeated, and so the previews are. */
async function medianOfPreviews(title, stack) {
  const runs = [await measurePreview(stack), await measurePreview(stack), await measurePreview(stack)];
  const [seconds, memory] = [median(runs.map((one) => one.seconds)), median(runs.map((one) => one.memory))];
  show(title, seconds, "s");
  show(`${title}, memory`, memory, "MB");
  return { seconds, memory };
}

/** The 50 placement groups of a project hold 490 workers beside the control planes, so the two stacks share them. */
function clusterOf(nodes, spread) {
  return rootConfig({
    name: `n${nodes}`,
    controlPlanes: { main: { ...POOL, count: 3 } },
    workers: { eu: { ...POOL, count: spread }, rest: { ...POOL, count: nodes - 3 - spread, spread: false } },
    ccm: { enabled: false },
  });
}

export async function measureScale(lab) {
  await lab.control("setPace", { hollow: true });
  const { status, output } = await lab.attempt("deployer", ["nft", "--file", "-"], { input: REFUSING_SSH });
  if (status !== 0) throw new Error(output);
  const env = await hollowEnvironment(lab);

  async function measure(title, stack) {
    const first = await medianOfPreviews(`${title}: first preview`, stack);
    const earlier = (await lab.control("apiCalls")).length;
    const filling = await secondsOf(() => stack.run(["up", "--yes", "--skip-preview"], { env }));
    const calls = (await lab.control("apiCalls")).slice(earlier);
    show(`${title}: filling the state, with ${calls.length} Cloud API calls`, filling, "s");
    const later = await medianOfPreviews(`${title}: later preview`, stack);
    const file = path.join(lab.folder, `${title}.json`);
    await stack.run(["stack", "export", "--file", file]);
    const [resources, bytes] = [await stack.state(), statSync(file).size];
    const compact = JSON.stringify(resources).length;
    show(`${title}: state of ${resources.length} resources, as exported`, bytes / 1e6, "MB");
    return { first, later, calls, resources, bytes, compact };
  }

  const small = await measure("50 nodes", await Stack.create(lab, ".", "small", clusterOf(50, 40)));
  const large = await measure("500 nodes", await Stack.create(lab, ".", "large", clusterOf(500, 440)));
  const bare = await measure("bare commands", await createBareStack(lab, large.resources.length));

  for (const kind of ["first", "later"]) {
    for (const measured of ["seconds", "memory"]) {
      show(
        `500 nodes over bare commands: ${kind} preview, ${measured}`,
        large[kind][measured] / bare[kind][measured],
        "×",
        { seconds: 1.1, memory: 1.5 }[measured],
      );
      show(
        `500 nodes over 50: ${kind} preview, ${measured}`,
        large[kind][measured] / small[kind][measured],
        "×",
        11,
      );
    }
  }
  show("500 nodes over 50: state", large.bytes / small.bytes, "×", 11);
  show("State per worker, as exported", (large.bytes - small.bytes) / 450e3, "kB", 40);
  show("State per worker, without indentation", (large.compact - small.compact) / 450e3, "kB");
  show("SSH steps in a row in the state of 500 nodes", stepsInARow(large.resources), "", 10);
  const polls = large.calls.filter((call) => call.startsWith("GET /v1/actions")).length;
  show("Cloud API calls to create 500 nodes, without polls of actions", large.calls.length - polls, "", 3600);
  show("Polls of actions, which end at once here", polls);
  show(
    "Calls that the rate limit refused",
    large.calls.filter((call) => call.endsWith(" 429")).length,
    "",
    0,
  );
}
