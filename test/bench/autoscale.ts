/** How long autoscaled servers take to join, beside a fixed one, and what an idle cluster asks of Hetzner. */
import { setTimeout as sleep } from "node:timers/promises";
import { createCluster, demand, HASTY, leaseHolder, servedPods, settled } from "../e2e/autoscale/cluster";
import { getJson } from "../e2e/harness";
import { namesIn, POOL } from "../e2e/root-stack";
import { show } from "./figures";
import { PACE } from "./first-up";

const IDLE_SECONDS = 180;
/** The join loop asks more often for two minutes after the autoscaler's last change. */
const SETTLING_SECONDS = 130;

/** From the moment that its sshd listened. Kubernetes gives the other end in whole seconds. */
async function joinSeconds(lab, stack, node) {
  const listening = await lab.onServer(
    node,
    "journalctl --unit ssh --output short-unix | grep 'Server listening' | sed -n 1p",
  );
  const ready = (await getJson(stack, "node", node)).status.conditions.find(({ type }) => type === "Ready");
  return Date.parse(ready.lastTransitionTime) / 1000 - parseFloat(listening);
}

/** Of the loop and of all that it has waited for. Linux counts in hundredths of a second. */
async function loopCpuSeconds(lab, node) {
  const ticks = await lab.onServer(
    node,
    'cut -d " " -f 14-17 "/proc/$(systemctl show --property MainPID --value hetzner-k3s-join-loop)/stat"',
  );
  return ticks.split(" ").reduce((sum, one) => sum + Number(one), 0) / 100;
}

export async function measureAutoscaling(lab) {
  await lab.control("setPace", PACE);
  const burst = { ...POOL, autoscale: { max: 11 } };
  const { stack, update } = await createCluster(lab, {
    workers: { burst },
    autoscaler: { repository: HASTY.repository },
    repair: { enabled: true },
  });
  await sleep(SETTLING_SECONDS * 1000);
  const before = (await lab.control("apiCallers")).length;
  const holder = await leaseHolder(stack);
  const cpuBefore = await loopCpuSeconds(lab, holder);
  await sleep(IDLE_SECONDS * 1000);
  const cpu = (await loopCpuSeconds(lab, holder)) - cpuBefore;
  const agents = (await lab.control("apiCallers")).slice(before).map(({ userAgent }) => userAgent);
  const hourly = (pattern) => (agents.filter((agent) => pattern.test(agent)).length * 3600) / IDLE_SECONDS;
  show("Calls an hour when idle: the join loop, with repair", hourly(/^curl/));
  show("The autoscaler", hourly(/^cluster-autoscaler/));
  show("All, with the CCM's", hourly(/^/), "", 300);
  show("The join loop's share of one core meanwhile", (100 * cpu) / IDLE_SECONDS, "%");

  await update({ workers: { burst, eu: POOL } });
  const fixed = await joinSeconds(lab, stack, (await namesIn(lab, "eu"))[0]);
  show("From SSH to Ready: a fixed node", fixed, "s");

  await demand(stack, 1);
  const [{ name: first }] = await settled(lab, stack, 1);
  const one = await joinSeconds(lab, stack, first);
  show("One autoscaled node", one, "s");
  show("Over the fixed one", one / fixed, "×", 1);

  await demand(stack, 11);
  await servedPods(stack, 11);
  const others = (await settled(lab, stack, 11)).filter(({ name }) => name !== first);
  const slowest = Math.max(...(await Promise.all(others.map(({ name }) => joinSeconds(lab, stack, name)))));
  show("The slowest of ten at once", slowest, "s");
  show("Over one alone", slowest / one, "×", 2);
}
