import { S3 } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { describeInLab, etcdMembers, failingUp, getJson, isReady } from "../harness";
import { namesIn, POOL } from "../root-stack";
import { watchedCluster } from "../witness";
import * as check from "./tools";

describeInLab("rotating keys under a client that writes Secrets", (context) => {
  const spec = {
    controlPlanes: { main: { ...POOL, count: 3 } },
    workers: { w: POOL },
    scheduleOnControlPlanes: true,
    ccm: { enabled: false },
    backups: S3,
  };
  const cluster = watchedCluster(context, spec, (lab) => lab.control("startS3"), "secrets");
  let lab, stack, controlPlanes, worker, all;
  let maintenance = {};
  const raise = (changes) => cluster.change({ maintenance: (maintenance = { ...maintenance, ...changes }) });
  const each = (names, ask) => Promise.all(names.map(ask));
  const snapshots = () => lab.onServer(controlPlanes[0], "ls /var/lib/rancher/k3s/server/db/snapshots");

  beforeAll(async () => {
    [{ lab }, { stack }] = [context, cluster];
    controlPlanes = await namesIn(lab, "main");
    [worker] = await namesIn(lab, "w");
    all = [...controlPlanes, worker];
  });

  describe("the SSH key", () => {
    let before;
    const accept = async (privateKey) =>
      each(await lab.servers(), ({ name, public_net }) =>
        check.acceptsKey(lab, name, public_net.ipv4.ip, privateKey),
      );
    const atHetzner = async () => (await lab.cloud.list("ssh_keys")).map(({ name }) => name).sort();

    test("the old one stays on every server, and at Hetzner, while one is down", async () => {
      before = (await stack.outputs()).sshPrivateKey;
      await lab.onServer(worker, "systemctl stop ssh.socket ssh.service");
      raise({ sshKeyGeneration: 1 });
      expect(await failingUp(stack)).toMatch(
        new RegExp(`${worker}: SSH to .* Its earlier SSH key still works`),
      );
      await lab.onServer(worker, "systemctl start ssh.service");
      expect([await accept(before), await atHetzner()]).toEqual([
        [true, true, true, true],
        ["t", "t.1"],
      ]);
    });

    test("after a kill and a further generation, only the newest logs in, and no k3s has restarted", async () => {
      const started = () => each(all, (on) => lab.onServer(on, "systemctl show k3s k3s-agent -p MainPID"));
      const processes = await started();
      await check.killWhen(lab, stack, async () => (await check.keyCount(lab, worker)) === 2);
      raise({ sshKeyGeneration: 2 });
      await cluster.up({});
      expect(await accept(before)).toEqual([false, false, false, false]);
      expect(await accept((await stack.outputs()).sshPrivateKey)).toEqual([true, true, true, true]);
      expect([await each(all, (on) => check.keyCount(lab, on)), await atHetzner()]).toEqual([
        [1, 1, 1, 1],
        ["t.2"],
      ]);
      expect(await started()).toEqual(processes);
    });

    test("a lower generation is refused", async () => {
      cluster.attempt({ maintenance: {} });
      expect(await failingUp(stack)).toContain(
        "accept the key of generation 2, and cannot be given that of 0",
      );
    });
  });

  describe("the WireGuard keys", () => {
    let before, stolen;

    test("none changes while a member is cut off from the mesh", async () => {
      before = await check.expectWholeMesh(lab, all);
      stolen = await lab.onServer(worker, "cat /etc/wireguard/wg-mesh.key");
      await lab.onServer(worker, "iptables -I OUTPUT -p udp --dport 51820 -j DROP");
      raise({ wireGuardKeyGeneration: 1 });
      const output = await failingUp(stack).finally(() =>
        lab.onServer(worker, "iptables -D OUTPUT -p udp --dport 51820 -j DROP"),
      );
      expect(output).toContain(`no answer from ${worker}`);
      expect(await each(all, (on) => check.meshKey(lab, on))).toEqual(before);
    });

    test("a rotation whose step is killed between two hubs goes on, and an old key gets no answer", async () => {
      await check.killWhen(lab, stack, async () => {
        const switched = (await check.meshKey(lab, controlPlanes[1])) !== before[1];
        if (switched) await lab.onServer(controlPlanes[0], "pkill -KILL -f 'mesh/[r]otate.sh'");
        return switched;
      });
      expect(await check.meshKey(lab, controlPlanes[0])).toBe(before[0]);
      await cluster.up({});
      const after = await check.expectWholeMesh(lab, all);
      expect(after.filter((key) => before.includes(key))).toEqual([]);

      const reach = `timeout 8 bash -c ": </dev/tcp/$(head -n 1 /var/lib/hetzner-k3s/mesh/wg-mesh/hubs)/6443" && echo in || echo out`;
      const use = "cat >/etc/wireguard/stolen; wg set wg-mesh private-key /etc/wireguard/stolen";
      const back = "wg set wg-mesh private-key /etc/wireguard/wg-mesh.key";
      // Any news from a hub would put the worker's own key back, but for this lock.
      const lock = "exec 8</var/lib/hetzner-k3s/mesh/wg-mesh; flock 8";
      const script = [lock, use, reach, "wg show wg-mesh public-key", back, reach].join("; ");
      expect((await lab.onServer(worker, script, stolen)).split("\n")).toEqual(["out", before[3], "in"]);
    });
  });

  test("the server token: a control plane that restarts halfway comes back, and then none accepts the old one", async () => {
    const [coordinator, second, third] = controlPlanes;
    const old = await check.serverToken(lab, coordinator);
    raise({ tokenGeneration: 1 });
    await check.killWhen(lab, stack, async () => {
      const rotated = !(await lab.onServer(coordinator, "cat /var/lib/rancher/k3s/server/token")).endsWith(
        old,
      );
      if (rotated) await lab.onServer(coordinator, "sleep 1; pkill -KILL -f 'k3s/[r]oll.sh'");
      return rotated;
    });
    await eventually("the second", async () => isReady(await getJson(stack, "node", second)));
    expect(await check.serverToken(lab, third)).toBe(old);
    await lab.onServer(third, "systemctl restart k3s || true");
    await eventually("the third", async () => !(await check.acceptsToken(lab, third, old)));

    await cluster.up({});
    const current = await check.serverToken(lab, coordinator);
    expect(await each(controlPlanes, (on) => check.acceptsToken(lab, on, old))).toEqual([
      false,
      false,
      false,
    ]);
    expect(await each(controlPlanes, (on) => check.acceptsToken(lab, on, current))).toEqual([
      true,
      true,
      true,
    ]);
    expect((await snapshots()).match(/before-rotation/g)).toHaveLength(1);
  });

  test("the key for Secrets: after a kill in its second stage, all are encrypted with the new key, and no server has the old", async () => {
    const [coordinator] = controlPlanes;
    expect(await check.encryptionKeys(lab, coordinator)).toEqual({
      stored: ["aescbckey"],
      held: ["aescbckey"],
    });
    raise({ encryptionKeyGeneration: 1 });
    await check.killWhen(lab, stack, async () => {
      const second =
        (await lab.onServer(coordinator, "cat /var/lib/rancher/k3s/server/tls/encryption-stage")) ===
        "rotate";
      if (second) await lab.onServer(coordinator, "pkill -KILL -f 'k3s/[r]oll.sh'");
      return second;
    });
    await cluster.up({});
    const { held } = await check.encryptionKeys(lab, coordinator);
    expect(held).toEqual([expect.stringMatching(/^aescbckey-/)]);
    expect(await each(controlPlanes, (on) => check.encryptionKeys(lab, on))).toEqual(
      Array(3).fill({ stored: held, held }),
    );
    expect((await snapshots()).match(/before-rotation/g)).toHaveLength(2);
  }, 1_500_000);

  test("afterwards nothing is left to do, and a control plane and a worker can be replaced", async () => {
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
    await cluster.up({
      controlPlanes: { main: { ...POOL, count: 3, skip: [3] } },
      workers: { w: { ...POOL, skip: [1] } },
    });
    controlPlanes = await namesIn(lab, "main");
    expect(await etcdMembers(lab, controlPlanes[0])).toEqual(controlPlanes);
    await check.expectWholeMesh(lab, await namesIn(lab, "main", "w"));
  });
});
