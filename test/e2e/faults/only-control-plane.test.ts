import { Stack } from "../../lab/stack";
import { cli, clusterUid, describeInLab, etcdMembers, getJson, isReady, up } from "../harness";
import { namesIn, rootConfig } from "../root-stack";

describeInLab("the commands on a cluster with one control plane", (context) => {
  let lab, stack, uid, name;
  const succeeds = async (...words) =>
    expect(await cli(lab, stack, [...words, "--yes"])).toMatchObject({ status: 0 });

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", rootConfig({ ccm: { enabled: false } }));
    await up(stack);
    await stack.outputs();
    uid = await clusterUid(stack);
    [name] = await namesIn(lab, "main");
  });

  test("reboot waits for it through its own reboot, and powers it on when it is off", async () => {
    const boots = [];
    for (const prepare of [() => undefined, () => lab.power(name, "poweroff")]) {
      boots.push((await getJson(stack, "node", name)).status.nodeInfo.bootID);
      await prepare();
      await succeeds("reboot", name);
      const node = await getJson(stack, "node", name);
      expect([isReady(node), boots.includes(node.status.nodeInfo.bootID)]).toEqual([true, false]);
    }
  });

  test("replace hands the cluster over to a new one", async () => {
    await succeeds("replace", name);
    await stack.outputs();
    const names = await namesIn(lab, "main");
    expect([names, await clusterUid(stack), await etcdMembers(lab, names[0])]).toEqual([
      [name.replace(/1$/, "2")],
      uid,
      names,
    ]);
  });
});
