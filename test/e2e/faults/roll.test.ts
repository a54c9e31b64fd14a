import { CORRUPT_MIRROR } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import {
  claimLocalVolume,
  describeInLab,
  failingUp,
  getJson,
  isReady,
  k3sStart,
  k3sVersion,
  nodeNames,
} from "../harness";
import { namesIn, POOL } from "../root-stack";
import { setBudget, watchedCluster, webPods } from "../witness";

const OLD = "v1.36.4+k3s1";

describeInLab("rolls that fail, with a client that writes and a Deployment behind a budget", (context) => {
  const W = { ...POOL, count: 2 };
  const cluster = watchedCluster(context, { workers: { w: W } });
  const names = () => namesIn(context.lab, "main", "w");
  const askAll = async (ask) => Promise.all((await names()).map((name) => ask(context.lab, name)));
  const onAll = (script) => askAll((lab, name) => lab.onServer(name, script));
  const versions = () => askAll(k3sVersion);
  const starts = () => askAll(k3sStart);
  const refused = (changes) => {
    cluster.attempt(changes);
    return failingUp(cluster.stack);
  };
  async function expectAllAtWork() {
    const { items } = await getJson(cluster.stack, "nodes");
    expect(items.filter((node) => !isReady(node) || node.spec.unschedulable)).toEqual([]);
    await webPods(cluster.stack);
  }

  test("a skipped minor version, a wrong checksum and a fixed setting are refused, and no node restarts", async () => {
    const before = await starts();
    expect(await refused({ k3s: { version: "v1.38.0+k3s1" } })).toContain("skips a minor version");
    expect(await refused({ k3s: { version: "v1.36.5+k3s1", mirror: CORRUPT_MIRROR } })).toContain(
      "does not have the SHA-256 sum",
    );
    const output = await refused({ network: { ipFamilies: ["ipv4", "ipv6"] }, k3s: { cni: "none" } });
    expect(output).toMatch(/network.ipFamilies: the cluster was created with "ipv4"/);
    expect(output).toMatch(/k3s.cni: the cluster was created with "flannel"/);
    expect(await starts()).toEqual(before);
  });

  test("the only control plane goes back by itself from a release that does not start, and no worker is touched", async () => {
    const [, ...before] = await starts();
    const output = await refused({ k3s: { version: "v1.36.90+k3s1" } });
    expect(output).toMatch(
      /k3s did not come up. It is back on its previous binary and config[^]*this release is broken/,
    );
    expect([await versions(), (await starts()).slice(1)]).toEqual([[OLD, OLD, OLD], before]);
    await expectAllAtWork();
  });

  test("a setting that the first worker fails on is undone there; putting it back undoes it on the control plane too", async () => {
    const [main, , second] = await names();
    const maxPods = async () => (await getJson(cluster.stack, "node", main)).status.capacity.pods;
    const [, , before] = await starts();
    const k3s = {
      config: { "kubelet-arg": "max-pods=42" },
      workerConfig: { "kubelet-arg": "no-such-flag=1" },
    };
    expect(await refused({ k3s })).toMatch(
      /It is back on its previous binary and config[^]*unknown flag: --no-such-flag/,
    );
    expect([await maxPods(), (await starts())[2]]).toEqual(["42", before]);
    await cluster.up({});
    expect([
      await maxPods(),
      await context.lab.onServer(second, "grep -c max-pods /etc/rancher/k3s/config.yaml || true"),
    ]).toEqual(["110", "0"]);
  });

  test("a drain that cannot finish stops a reboot, and leaves no node cordoned", async () => {
    const boots = () => onAll("cat /proc/sys/kernel/random/boot_id");
    const before = await boots();
    await setBudget(cluster.stack, 2);
    expect(
      await refused({ workers: { w: { ...W, rebootGeneration: 1 } }, timeouts: { drainSeconds: 4 } }),
    ).toContain("could not be drained within 4 s");
    expect(await boots()).toEqual(before);
    await expectAllAtWork();
    await setBudget(cluster.stack, 1);
  });

  test("an upgrade that the first worker fails on stops there, and that worker is back at work", async () => {
    expect(await refused({ k3s: { version: "v1.36.91+k3s1" } })).toContain(
      "the rolling update has stopped, and no further node was touched",
    );
    expect(await versions()).toEqual(["v1.36.91+k3s1", OLD, OLD]);
    await expectAllAtWork();
  });

  test("a new worker is not let in ahead of the control planes; the upgrade alone then finishes", async () => {
    const k3s = { version: "v1.37.1+k3s1" };
    expect(await refused({ k3s, workers: { w: { ...W, count: 3 } } })).toContain(
      "ahead of the control planes' v1.36.91+k3s1",
    );
    await cluster.up({ k3s });
    expect(await versions()).toEqual([k3s.version, k3s.version, k3s.version]);
  });

  test("maxUnavailable workers restart together, but not the two that hold the budget's pods", async () => {
    await webPods(cluster.stack);
    await cluster.up({ workers: { w: { ...W, count: 3 } } });
    await cluster.up({
      workers: { w: { ...W, count: 3, labels: { a: "b" } } },
      maintenance: { maxUnavailable: 2 },
    });
    const times = await onAll("stat -c %.3Y /etc/rancher/k3s/config.yaml /var/lib/hetzner-k3s/k3s/proven");
    const [, first, second, third] = times.map((text) => text.split("\n").map(Number));
    expect(third[0]).toBeLessThan(first[1]);
    expect(second[0]).toBeGreaterThan(Math.max(first[1], third[1]) - 1);
  });

  test("a worker that is down blocks no change to another pool", async () => {
    const { lab, stack } = { ...context, ...cluster };
    const busy = (await webPods(stack)).map(({ spec }) => spec.nodeName);
    const idle = (await namesIn(lab, "w")).find((name) => !busy.includes(name));
    await lab.power(idle, "poweroff");
    await cluster.up({ controlPlanes: { main: { ...POOL, labels: { changed: "yes" } } } });
    expect((await getJson(stack, "nodes", "--selector", "changed=yes")).items).toHaveLength(1);
    await lab.power(idle, "poweron");
    await eventually("k3s", () => lab.onServer(idle, "systemctl is-active k3s-agent"));
  });

  test("one chosen node leaves its pool, with its local volume once that is allowed, through 429s and errors of the API", async () => {
    const { lab, stack } = { ...context, ...cluster };
    const [main, first, second, third] = await names();
    await claimLocalVolume(stack, second);
    const workers = { w: { ...W, skip: [2], labels: { a: "b" } } };
    expect(await refused({ workers, maintenance: { discardLocalVolumes: [first] } })).toContain(
      "the volumes disk (default/data) are on the disks",
    );

    await lab.control("failCloud", { request: "DELETE /v1/servers", status: 500, times: 1 });
    expect(await refused({ workers, maintenance: { discardLocalVolumes: [second] } })).toContain(
      "server_error",
    );
    await lab.control("failCloud", { request: "DELETE /v1/servers", status: 429, times: 3 });
    await cluster.up({ workers });
    expect((await lab.control("apiCalls")).filter((call) => call.endsWith(" 429"))).toHaveLength(3);
    expect([await names(), await nodeNames(stack)]).toEqual([
      [main, first, third],
      [main, first, third],
    ]);
  });
});
