/** One short case of what test/e2e/autoscale has in depth. */
import { createCluster, demand, servedPods, settled } from "../autoscale/cluster";
import { describeInLab, inventory } from "../harness";
import { POOL } from "../root-stack";

describeInLab("an autoscaled pool", (context) => {
  test("fills its min, grows for a pod, changes no preview, and leaves nothing at a destroy", async () => {
    const { lab } = context;
    const workers = { burst: { ...POOL, autoscale: { min: 1, max: 2 } } };
    const { stack } = await createCluster(lab, { workers, ccm: { enabled: false } });
    await settled(lab, stack, 1);
    await demand(stack, 2);
    await servedPods(stack, 2);
    await settled(lab, stack, 2);
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });
});
