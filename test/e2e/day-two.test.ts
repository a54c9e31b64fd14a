import { X509Certificate } from "node:crypto";
import { NEXT_TOKEN, S3 } from "../lab/addresses";
import { eventually } from "../lab/run";
import {
  clusterUid,
  describeInLab,
  etcdMembers,
  getJson,
  k3sVersion,
  newSshKey,
  nodeNames,
  ssh,
} from "./harness";
import { namesIn, POOL, serversOf } from "./root-stack";
import { watchedCluster, webPods } from "./witness";

const NEWER = { ...POOL, image: "debian-13" };

describeInLab("day two, with a client that writes and a Deployment behind a budget", (context) => {
  const key = newSshKey();
  const cluster = watchedCluster(
    context,
    {
      controlPlanes: { a: POOL },
      workers: { w: { ...POOL, count: 2 } },
      backups: S3,
      ssh: { authorizedKeys: [key.publicKey] },
    },
    (lab) => lab.control("startS3"),
  );
  const onAll = (names, script) => Promise.all(names.map((name) => context.lab.onServer(name, script)));
  const podNames = async () => (await webPods(cluster.stack)).map(({ metadata }) => metadata.name);
  const cordoned = async () =>
    (await getJson(cluster.stack, "nodes")).items.filter(({ spec }) => spec.unschedulable);
  const addressOf = (name) => context.lab.onServer(name, `jq -r '."node-ip"' /etc/rancher/k3s/config.yaml`);
  let founder;

  test("the first update has put a snapshot into S3, and the keys are in no plain state", async () => {
    const [a] = await namesIn(context.lab, "a");
    expect(await context.lab.control("listBucket")).toEqual([expect.stringMatching(`^t/first-${a}-\\d+$`)]);
    expect(JSON.stringify(await cluster.stack.state())).not.toContain(S3.secretKey);
  });

  test("a changed server type rolls the pool, new nodes first", async () => {
    const { lab } = context;
    const old = await namesIn(lab, "w");
    await cluster.up({ workers: { w: { ...POOL, serverType: "cx33", count: 2 } } });
    const names = await namesIn(lab, "w");
    expect(names.filter((name) => !old.includes(name))).toHaveLength(2);
    expect(await nodeNames(cluster.stack)).toEqual(await namesIn(lab, "a", "w"));
    expect((await webPods(cluster.stack)).map(({ spec }) => spec.nodeName).sort()).toEqual(names);
  });

  test("one control plane grows to three", async () => {
    await cluster.up({ controlPlanes: { a: POOL, b: { ...NEWER, count: 2 } } });
    const names = await namesIn(context.lab, "a", "b");
    expect(await etcdMembers(context.lab, names[0])).toEqual(names);
    const releases = names.map((name) => context.lab.onServer(name, "cut -d. -f1 /etc/debian_version"));
    expect(await Promise.all(releases)).toEqual(["12", "13", "13"]);
  });

  test("an upgrade takes a snapshot, and goes through the control planes singly and then the drained workers", async () => {
    const { lab } = context;
    const [controlPlanes, workers, pods] = [
      await namesIn(lab, "a", "b"),
      await namesIn(lab, "w"),
      await podNames(),
    ];
    await cluster.up({ k3s: { version: "v1.36.5+k3s1" } });
    const names = [...controlPlanes, ...workers];
    for (const name of names) expect(await k3sVersion(lab, name)).toBe("v1.36.5+k3s1");
    // From when each node's binary was replaced until it had proved itself.
    const times = await onAll(names, "stat -c %.3Y /usr/local/bin/k3s /var/lib/hetzner-k3s/k3s/proven");
    const spans = times
      .map((text, index) => [...text.split("\n").map(Number), names[index]])
      .sort(([a], [b]) => a - b);
    expect(spans.slice(3).map(([, , name]) => name)).toEqual(workers);
    for (const [index, [start]] of spans.slice(1).entries())
      expect(start).toBeGreaterThan(spans[index][1] - 1);
    const snapshot = (await lab.control("listBucket")).find((name) => name.startsWith("t/before-upgrade-"));
    expect(Number(snapshot.split("-").at(-1))).toBeLessThanOrEqual(spans[0][0]);
    expect((await podNames()).filter((name) => pods.includes(name))).toEqual([]);
    expect(await cordoned()).toEqual([]);
  });

  test("three shrink to one, without the founder; the API has a new address, and nothing in the cluster is replaced", async () => {
    const { lab, stack } = { ...context, ...cluster };
    founder = await addressOf((await namesIn(lab, "a"))[0]);
    const { replaced, created, deleted } = await cluster.up({
      controlPlanes: { b: { ...NEWER, skip: [1] } },
    });
    const [left] = await namesIn(lab, "b");
    expect(left).toMatch(/-2$/);
    expect([await etcdMembers(lab, left), await nodeNames(stack), await clusterUid(stack)]).toEqual([
      [left],
      await namesIn(lab, "b", "w"),
      cluster.uid,
    ]);
    expect([...replaced, ...created, ...deleted].filter((name) => /ccm|kubernetes|-w-/.test(name))).toEqual(
      [],
    );
  });

  test("a worker whose k3s is left with only the deleted founder finds its way back", async () => {
    const { lab } = context;
    const [[worker], [left]] = [await namesIn(lab, "w"), await namesIn(lab, "b")];
    const onWorker = (script) => lab.onServer(worker, script);
    const file = "/var/lib/rancher/k3s/agent/etc/k3s-agent-load-balancer.json";
    const getNode = `k3s kubectl --kubeconfig /var/lib/rancher/k3s/agent/kubelet.kubeconfig --request-timeout 3s get node ${worker}`;
    await onWorker(`systemctl stop hetzner-k3s-update.timer hetzner-k3s-update k3s-agent
      jq --arg founder "${founder}:6443" '{ServerURL: "https://\\($founder)", ServerAddresses: [$founder]}' -n >${file}
      jq '{server: .ServerURL}' ${file} >/etc/rancher/k3s/config.yaml.d/10-entry.yaml
      systemctl start --no-block k3s-agent`);
    await eventually("k3s's load balancer", () => onWorker("ss -Hltn sport 6444 | grep ."));
    await expect(onWorker(getNode)).rejects.toThrow();
    await onWorker("systemctl start --no-block hetzner-k3s-update hetzner-k3s-update.timer");
    await eventually("the worker", () => onWorker(`systemctl is-active k3s-agent && ${getNode}`));
    expect(await onWorker(`jq -r .ServerURL ${file}`)).toBe(`https://${await addressOf(left)}:6443`);
  });

  test("certificates are renewed, the kubeconfig's too, and no pod moves", async () => {
    const { lab, stack } = { ...context, ...cluster };
    const [name] = await namesIn(lab, "b");
    const ends = async () =>
      [(await stack.outputs()).kubeconfig, await lab.onServer(name, "cat /etc/rancher/k3s/k3s.yaml")].map(
        (text) =>
          Date.parse(
            new X509Certificate(atob(/client-certificate-data"?: ?"?([\w+/=]+)/.exec(text)[1])).validTo,
          ),
      );
    const [before, pods] = [await ends(), await podNames()];
    await cluster.up({ maintenance: { certificateGeneration: 1 } });
    expect((await ends()).map((end, index) => end > before[index])).toEqual([true, true]);
    expect(await podNames()).toEqual(pods);
  });

  test("a rolling reboot drains each node and ends with the coordinator; a removed SSH key stays refused after it", async () => {
    const { lab, stack } = { ...context, ...cluster };
    const names = await namesIn(lab, "b", "w");
    const boots = () => onAll(names, "cat /proc/sys/kernel/random/boot_id");
    const [{ public_net }] = await serversOf(lab, "w");
    const knownHosts = (await stack.outputs()).sshKnownHosts;
    const logIn = async () => (await ssh(lab, { ...key, knownHosts }, public_net.ipv4.ip, "whoami")).output;
    const [before, pods] = [await boots(), await podNames()];
    expect(await logIn()).toBe("root\n");
    await cluster.up({ maintenance: { certificateGeneration: 1, rebootGeneration: 1 }, ssh: {} });
    expect((await boots()).filter((id) => before.includes(id))).toEqual([]);
    expect((await podNames()).filter((name) => pods.includes(name))).toEqual([]);
    expect(await cordoned()).toEqual([]);
    expect(await logIn()).toContain("Permission denied");
  });

  test("a rotated token restarts the CCM and no node; then nothing is left to change", async () => {
    const { lab, stack } = { ...context, ...cluster };
    const ccmPods = async () =>
      (await getJson(stack, "pods", "--namespace", "kube-system")).items.map(({ metadata }) => metadata.name);
    const [before] = await ccmPods();
    await lab.control("rotateToken");
    const { updated, replaced } = await cluster.up({ hcloudToken: NEXT_TOKEN });
    await eventually("the old pod to go", async () => !(await ccmPods()).includes(before));
    expect(atob((await getJson(stack, "secret", "hcloud", "--namespace", "kube-system")).data.token)).toBe(
      NEXT_TOKEN,
    );
    expect([...updated, ...replaced].filter((name) => /join|mesh|-\d$/.test(name))).toEqual([]);
    await stack.run(["preview", "--expect-no-changes"]);
  });

  test("the control: the witness sees a lost write, and a budget that is broken", async () => {
    const { stack, witness } = cluster;
    await webPods(stack);
    await stack.kubectl(["delete", "pods", "--selector", "app=web"]);
    const [first] = witness.written();
    await stack.kubectl(["delete", "configmap", first]);
    await webPods(stack);
    expect(await witness.report()).toEqual({ lost: [first], fewest: 0 });
    await stack.kubectl(["create", "configmap", first]);
    await stack.kubectl(["label", "configmap", first, "by=witness"]);
  });
});
