import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../../lab/run";
import { doctor } from "../doctor";
import { describeInLab, getJson, isReady } from "../harness";
import { namesIn, POOL } from "../root-stack";
import { startWitness } from "../witness";
import { createCluster, eventsOf, settled } from "./cluster";

describeInLab("repair", (context) => {
  const afterSeconds = 30;
  let lab, stack, witness, fixed;
  const actions = async () =>
    (await lab.control("apiCalls")).filter((call) => /\/(reset|poweron)$|^DELETE \/v1\/servers/.test(call));
  const becomes = (name, ready) =>
    eventually(
      `${name} to be ${ready ? "Ready" : "NotReady"}`,
      async () => isReady(await getJson(stack, "node", name)) === ready,
      200,
    );
  const event = (reason, name) =>
    eventually(
      `${reason} for ${name}`,
      async () => (await eventsOf(stack, reason)).some(({ node }) => node === name),
      240,
    );

  beforeAll(async () => {
    ({ lab } = context);
    ({ stack } = await createCluster(lab, {
      workers: { eu: { ...POOL, count: 2 }, burst: { ...POOL, autoscale: { min: 1, max: 2 } } },
      scheduleOnControlPlanes: true,
      repair: { enabled: true, afterSeconds },
    }));
    fixed = await namesIn(lab, "eu");
    const [controlPlane] = await namesIn(lab, "main");
    witness = await startWitness(lab, stack, { affinity: undefined, nodeName: controlPlane });
  });
  afterEach(() => witness?.expectNoHarm());

  test("a partition that hides half the nodes resets none", async () => {
    const before = await actions();
    await lab.control("partition", fixed, true);
    for (const name of fixed) await becomes(name, false);
    await eventually("the event", async () => (await eventsOf(stack, "RepairPaused")).length === 1);
    await sleep(2 * afterSeconds * 1000);
    await lab.control("partition", fixed, false);
    for (const name of fixed) await becomes(name, true);
    expect(await actions()).toEqual(before);
  });

  test("a hung worker is reset, and is back without a person", async () => {
    const before = await actions();
    await lab.control("hang", fixed[0]);
    await event("RepairReset", fixed[0]);
    await becomes(fixed[0], true);
    expect((await actions()).slice(before.length)).toEqual([expect.stringMatching(/reset$/)]);
  });

  test("a fixed one that fails again is reported, and neither reset again nor deleted", async () => {
    const before = await actions();
    await lab.control("hang", fixed[0]);
    await event("RepairGaveUp", fixed[0]);
    expect((await doctor(lab, stack)).findings).toContainEqual(
      expect.objectContaining({ code: "repair-gave-up", node: fixed[0] }),
    );
    expect(await actions()).toEqual(before);
  });

  test("an autoscaled one is powered on, and replaced when that does not help", async () => {
    const [{ name, id }] = await settled(lab, stack, 1);
    await lab.onServer(name, "rm /usr/local/bin/k3s; sync");
    await lab.power(name, "poweroff");
    await event("RepairPoweredOn", name);
    await event("RepairReplaced", name);
    await eventually("its successor", async () => (await settled(lab, stack, 1))[0].id !== id, 300);
  });
});
