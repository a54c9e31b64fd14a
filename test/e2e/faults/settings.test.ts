import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import {
  claimLocalVolume,
  describeInLab,
  failingUp,
  getJson,
  isReady,
  k3sStart,
  nodeNames,
  taintsOf,
  up,
} from "../harness";
import { namesIn, POOL, rootConfig } from "../root-stack";

describeInLab("changes that reach further than the node that they are for", (context) => {
  let lab, stack, main, workers;
  let spec = { k3s: { hardened: true }, timeouts: { drainSeconds: 20 } };
  const change = (changes) => stack.configure(rootConfig((spec = { ...spec, ...changes })));
  const pool = (more) => ({ workers: { apps: { ...POOL, count: 2, ...more } } });
  const startOf = (name) => k3sStart(lab, name);
  const starts = (names) => Promise.all(names.map(startOf));

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", rootConfig(spec));
    await up(stack);
    await stack.outputs();
    [main] = await namesIn(lab, "main");
  });

  test("the first workers do not taint a control plane that holds a local volume, and the remedy works", async () => {
    await claimLocalVolume(stack, main);
    change(pool());
    expect(await failingUp(stack)).toMatch(/default\/data on .* scheduleOnControlPlanes: true/);
    change({ scheduleOnControlPlanes: true });
    await up(stack);
    expect(taintsOf(await getJson(stack, "node", main))).toEqual([]);
    workers = await namesIn(lab, "apps");
  });

  test("a setting that k3s cannot change is refused, and nothing restarts", async () => {
    const before = await starts([main, ...workers]);
    change({ k3s: { hardened: true, controlPlaneConfig: { "cluster-domain": "shop.internal" } } });
    expect(await failingUp(stack)).toContain("k3s cannot change cluster-domain");
    expect(await starts([main, ...workers])).toEqual(before);
  });

  test("a setting that workers fetch restarts them too", async () => {
    const before = await starts(workers);
    change({ k3s: { hardened: true, controlPlaneConfig: { "egress-selector-mode": "cluster" } } });
    await up(stack);
    expect((await starts(workers)).filter((start) => before.includes(start))).toEqual([]);
  });

  test("a script that fails harms one node; mended, it reaches each, one after the other", async () => {
    const script = (end) => `date +%s%N >/root/turn; sleep 3; date +%s%N >>/root/turn; ${end}`;
    const turns = () =>
      Promise.all(workers.map((name) => lab.onServer(name, "cat /root/turn 2>/dev/null || true")));
    change(pool({ setupScript: script("false") }));
    expect(await failingUp(stack)).toMatch(/the set-up of \S+ has failed/);
    expect((await turns()).filter(Boolean)).toHaveLength(1);
    change(pool({ setupScript: script("true") }));
    await up(stack);
    const [first, second] = (await turns()).sort().map((text) => text.split("\n").map(BigInt));
    expect(first[1]).toBeLessThan(second[0]);
  });

  test("a Node that was deleted and has registered again is neither drained nor restarted", async () => {
    const [name] = workers;
    await stack.kubectl(["delete", "node", name]);
    await lab.onServer(name, "systemctl restart k3s-agent");
    await eventually("the Node", async () => isReady(await getJson(stack, "node", name)));
    const before = await startOf(name);
    change({ maintenance: { maxUnavailable: 2 } });
    await up(stack);
    expect([await startOf(name), (await getJson(stack, "node", name)).spec.unschedulable]).toEqual([
      before,
      undefined,
    ]);
  });

  test("a retired worker cannot register again", async () => {
    const [, name] = workers;
    const { labels } = (await getJson(stack, "node", name)).metadata;
    const register = (more) =>
      stack.kubectl(
        ["create", "--dry-run=server", "--filename", "-"],
        JSON.stringify({
          apiVersion: "v1",
          kind: "Node",
          metadata: { name, labels: { ...labels, ...more } },
        }),
      );
    change({ workers: { apps: { ...spec.workers.apps, count: 1 } } });
    await up(stack);
    expect(await nodeNames(stack)).not.toContain(name);
    await expect(register()).rejects.toThrow("this node has been retired");
    expect(await register({ "hetzner-k3s/host": "another" })).toContain("created");
  });

  test("hardening takes its network policies with it, and leaves the ServiceAccounts", async () => {
    const policies = async () => (await getJson(stack, "networkpolicies", "--all-namespaces")).items;
    const account = () => getJson(stack, "serviceaccount", "default");
    const before = await account();
    expect(await policies()).not.toEqual([]);
    change({ k3s: { ...spec.k3s, hardened: false } });
    await up(stack);
    expect(await policies()).toEqual([]);
    const after = await account();
    expect(after.metadata.uid).toBe(before.metadata.uid);
    expect([before, after].map((one) => one.automountServiceAccountToken)).toEqual([false, undefined]);
  });
});
