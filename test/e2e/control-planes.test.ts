import { Stack } from "../lab/stack";
import { describeInLab, failingUp, getJson, nodeNames, serverUrn, up } from "./harness";
import { POOL, rootConfig, serversOf } from "./root-stack";

describeInLab("changing the control planes", (context) => {
  let lab, stack, uid;
  const k3s = { version: "v1.36.5+k3s1" };
  const nameIn = async (pool) => (await serversOf(lab, pool))[0].name;
  const clusterUid = async () => (await getJson(stack, "namespace", "kube-system")).metadata.uid;
  const members = async (on) => {
    const listed = JSON.parse(
      await lab.onServer(on, "/opt/lab/tools/bin/etcdctl member list -w json"),
    ).members;
    return listed.map(({ name }) => name.replace(/-[^-]*$/, "")).sort();
  };

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", rootConfig({ controlPlanes: { b: POOL } }));
    await up(stack);
    await stack.outputs();
    uid = await clusterUid();
  });

  test("one grows to three and is upgraded; the new coordinator joins, and founds nothing", async () => {
    stack.configure(rootConfig({ k3s, controlPlanes: { a: POOL, b: POOL, c: POOL } }));
    await up(stack);
    await stack.outputs();
    expect(await stack.kubectl(["config", "current-context"])).toBe(await nameIn("a"));
    expect(await clusterUid()).toBe(uid);
    expect(await members(await nameIn("a"))).toEqual(await nodeNames(stack));
    expect(await lab.onServer(await nameIn("b"), "tail -n 1 /usr/local/bin/k3s")).toBe(`# ${k3s.version}`);
  });

  test("a running one is not removed", async () => {
    stack.configure(rootConfig({ k3s, controlPlanes: { a: POOL, b: POOL } }));
    expect(await failingUp(stack)).toContain("removing a running control plane is not supported yet");
    expect(await lab.servers()).toHaveLength(3);
  });

  test("the coordinator's server is deleted behind the stack's back, and another pool takes its place", async () => {
    const [{ id, name }] = await serversOf(lab, "a");
    const urn = await serverUrn(stack, name);
    await lab.cloud.call("DELETE", `/servers/${id}`);
    await stack.run(["refresh", "--yes", "--skip-preview", "--target", urn]);
    stack.configure(rootConfig({ k3s, controlPlanes: { b: POOL, c: POOL, d: POOL } }));
    await up(stack);
    await stack.outputs();
    const wanted = await Promise.all(["b", "c", "d"].map(nameIn));
    expect([await nodeNames(stack), await members(wanted[0]), await clusterUid()]).toEqual([
      wanted,
      wanted,
      uid,
    ]);
  });
});
