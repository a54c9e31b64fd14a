import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import {
  apply,
  claimLocalVolume,
  describeInLab,
  failingUp,
  getJson,
  isReady,
  k3sStart,
  nodeNames,
  podSpec,
  serverUrn,
  taintsOf,
  up,
} from "../harness";
import { POOL, rootConfig, serversOf } from "../root-stack";
import { ACCESS, startWitness } from "../witness";

describeInLab("changing a running cluster", (context) => {
  let lab, stack, main, a, b, witness;
  const configure = (workers, rest) =>
    stack.configure(rootConfig({ access: ACCESS, workers, timeouts: { drainSeconds: 4 }, ...rest }));
  const nameIn = async (pool) => (await serversOf(lab, pool))[0]?.name;
  const startOf = (name) => k3sStart(lab, name);
  const peersOf = async (name) =>
    (await lab.onServer(name, "wg show wg-mesh peers")).split("\n").filter(Boolean);
  const keyOf = (name) => lab.onServer(name, "wg show wg-mesh public-key");
  const stuck = async () => (await getJson(stack, "pods", "--selector", "app=stuck")).items.filter(isReady);

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", rootConfig({ access: ACCESS }));
    await up(stack);
    await stack.outputs();
    main = await nameIn("main");
  });
  afterEach(() => witness?.expectNoHarm());

  test("the first worker reserves the control plane", async () => {
    configure({ a: { ...POOL, labels: { tier: "old" }, taints: ["old=yes:PreferNoSchedule"] } });
    await up(stack);
    a = await nameIn("a");
    expect(taintsOf(await getJson(stack, "node", main))).toEqual(["node-role.kubernetes.io/control-plane"]);
    expect(taintsOf(await getJson(stack, "node", a))).toEqual(["old"]);
    witness = await startWitness(lab, stack, {
      tolerations: [{ key: "node-role.kubernetes.io/control-plane", operator: "Exists" }],
    });
  });

  const A = { ...POOL, labels: { size: "new" }, k3sConfig: { "kubelet-arg": ["max-pods=42"] } };

  test("a changed pool shows its setting in the preview, and only its node restarts", async () => {
    await stack.kubectl(["label", "node", a, "by=hand"]);
    await stack.kubectl(["taint", "node", a, "by=hand:PreferNoSchedule"]);
    const [mainStart, aStart] = [await startOf(main), await startOf(a)];
    configure({ a: A });
    expect(await stack.run(["preview", "--diff"])).toContain("max-pods=42");
    await up(stack);
    expect(await startOf(main)).toBe(mainStart);
    expect(await startOf(a)).not.toBe(aStart);
    const node = await getJson(stack, "node", a);
    expect(node.status.capacity.pods).toBe("42");
    expect(node.metadata.labels).toMatchObject({ size: "new", by: "hand" });
    expect(node.metadata.labels.tier).toBeUndefined();
    expect(taintsOf(node)).toEqual(["by"]);
  });

  test("a new worker takes four resources and five updates, and the others learn of it by themselves", async () => {
    const device = () => lab.onServer(a, "cat /sys/class/net/wg-mesh/ifindex");
    const before = await device();
    configure({ a: A, b: { ...POOL, spread: false } });
    const { created, updated, replaced } = await up(stack);
    b = await nameIn("b");
    expect(created.filter((name) => /-1(-contact)?$/.test(name))).toHaveLength(4);
    expect(updated.sort()).toEqual([
      "k3s-mesh-admit",
      "k3s-mesh-prune",
      "k3s-workers-admit",
      "k3s-workers-retire",
      "k3s-workers-roll",
    ]);
    expect(replaced).toEqual([]);
    const key = await keyOf(b);
    await eventually("the new peer", async () => (await peersOf(a)).includes(key), 10);
    expect(await device()).toBe(before);
  });

  test("a node with a local volume is not retired", async () => {
    await claimLocalVolume(stack, b);
    configure({ a: A });
    expect(await failingUp(stack)).toContain(
      "the volumes disk (default/data) are on the disks of nodes that would be retired",
    );
    expect(await nameIn("b")).toBe(b);
    await stack.kubectl(["delete", "pvc/data", "pv/disk"]);
  });

  test("a drain that cannot finish deletes nothing, under --continue-on-error either", async () => {
    const labels = { app: "stuck" };
    const preference = {
      weight: 100,
      preference: { matchExpressions: [{ key: "hetzner-k3s/pool", operator: "In", values: ["b"] }] },
    };
    const template = {
      metadata: { labels },
      spec: podSpec("stuck", {
        affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [preference] } },
      }),
    };
    await apply(
      stack,
      {
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: { name: "stuck" },
        spec: { selector: { matchLabels: labels }, template },
      },
      {
        apiVersion: "policy/v1",
        kind: "PodDisruptionBudget",
        metadata: { name: "stuck" },
        spec: { minAvailable: 1, selector: { matchLabels: labels } },
      },
    );
    await eventually("the pod", async () => (await stuck())[0]?.spec.nodeName === b);
    expect(await failingUp(stack, "--continue-on-error")).toContain(`${b} could not be drained within 4 s`);
    expect(await nameIn("b")).toBe(b);
    expect((await getJson(stack, "node", b)).spec.unschedulable).toBe(true);
    expect(await peersOf(main)).toContain(await keyOf(b));
  });

  test("--continue-on-error deletes no server when retiring was skipped", async () => {
    configure(
      { a: A, c: { ...POOL, k3sConfig: { "kubelet-arg": "no-such-flag=1" } } },
      { timeouts: { joinSeconds: 8 } },
    );
    expect(await failingUp(stack, "--continue-on-error")).toContain("no server is deleted");
    expect(await nameIn("b")).toBe(b);
  });

  test("putting the node back uncordons it", async () => {
    configure({ b: { ...POOL, spread: false }, a: A });
    await up(stack);
    expect((await getJson(stack, "node", b)).spec.unschedulable).toBeFalsy();
    expect(await nameIn("c")).toBeUndefined();
  });

  test("the first pool is removed: it is drained, deleted and revoked; the other, and a Node of somebody else's, are left alone", async () => {
    await stack.kubectl(["delete", "poddisruptionbudget", "stuck"]);
    await apply(stack, {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name: "foreign" },
      spec: { providerID: "other://1" },
    });
    const key = await keyOf(b);
    configure({ a: A });
    const { updated, replaced, deleted } = await up(stack);
    expect([...updated, ...replaced, ...deleted].filter((name) => name.includes("-a-"))).toEqual([]);
    expect(await nodeNames(stack)).toEqual(["foreign", a, main]);
    expect(await nameIn("b")).toBeUndefined();
    expect(await peersOf(main)).not.toContain(key);
    await eventually("the key to be revoked", async () => !(await peersOf(a)).includes(key), 10);
    await eventually("the pod to move", async () => (await stuck())[0]?.spec.nodeName === a);
    await stack.kubectl(["delete", "node", "foreign"]);
  });

  test("a node that joined during a failed update is retired when the spec is put back", async () => {
    configure(
      { a: A, good: POOL, bad: { ...POOL, k3sConfig: { "kubelet-arg": "no-such-flag=1" } } },
      { timeouts: { joinSeconds: 25, drainSeconds: 4 } },
    );
    await failingUp(stack);
    expect(await nodeNames(stack)).toContain(await nameIn("good"));
    configure({ a: A });
    const { updated } = await up(stack);
    expect(updated).toContain("k3s-workers-retire");
    expect(await nodeNames(stack)).toEqual([a, main]);
    expect(await peersOf(main)).toEqual([await keyOf(a)]);
  });

  test("a dead worker does not block a new one", async () => {
    await lab.power(a, "poweroff");
    configure({ a: A, b: POOL });
    await up(stack);
    expect(isReady(await getJson(stack, "node", b))).toBe(true);
  });

  test("--replace mends it: the old Node and key go before its namesake joins", async () => {
    const [{ id }] = await serversOf(lab, "a");
    await up(stack, "--replace", await serverUrn(stack, a));
    const [replacement] = await serversOf(lab, "a");
    expect(replacement.id).not.toBe(id);
    const node = await getJson(stack, "node", a);
    expect([isReady(node), node.spec.providerID]).toEqual([true, `hcloud://${replacement.id}`]);
    expect((await peersOf(main)).sort()).toEqual([await keyOf(a), await keyOf(b)].sort());
  });

  test("a targeted destroy of a worker spares the cluster and what is in it", async () => {
    await stack.run([
      "destroy",
      "--yes",
      "--skip-preview",
      "--target",
      await serverUrn(stack, b),
      "--target-dependents",
    ]);
    const left = (await stack.state()).map(({ urn }) => urn.split("::").at(-1));
    expect(left).toEqual(
      expect.arrayContaining([
        "k3s-control-plane-found",
        "k3s-control-plane-kubeconfig",
        "k3s-kubernetes",
        "k3s-ccm-credentials",
      ]),
    );
    expect((await lab.servers()).map(({ name }) => name).sort()).toEqual([a, main]);
  });
});
