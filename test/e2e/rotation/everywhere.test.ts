import { CLIENTS } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { connect, newPeerKey } from "../access/tools";
import { createCluster, settled } from "../autoscale/cluster";
import { cli, describeInLab, newSshKey } from "../harness";
import { namesIn, POOL, serversOf } from "../root-stack";
import * as check from "./tools";

const burst = { ...POOL, autoscale: { min: 1, max: 1 } };

describeInLab("rotations and logins on every kind of node", (context) => {
  async function expectLogins(stack, names) {
    for (const name of names) {
      const { output } = await cli(context.lab, stack, [
        "ssh",
        name,
        "--",
        "cat",
        "/var/lib/hetzner-k3s/format",
      ]);
      expect([name, output]).toEqual([name, "1\n"]);
    }
  }

  test("a closed mesh with one hub, an autoscaled node, a Robot server and a host behind NAT", async () => {
    const { lab } = context;
    const [login, peer] = [newSshKey(), newPeerKey()];
    const { address, ...ssh } = await lab.control("addForeignHost", "home", {
      publicKey: login.publicKey,
      behindNat: true,
    });
    const robot = await lab.control("addRobotServer", 7, login.publicKey);
    const peers = { laptop: { publicKey: peer.publicKey } };
    const { stack, update } = await createCluster(lab, {
      ccm: { enabled: false },
      workers: { burst },
      robot: { servers: { big: { serverNumber: 7, install: { wipeDisksOf: robot.address } } } },
      hosts: { home: { address, behindNat: true, ssh: { ...ssh, privateKey: login.privateKey } } },
      access: { ssh: [CLIENTS.deployer], api: [CLIENTS.deployer], peers },
    });
    await settled(lab, stack, 1);
    await connect(lab, "deployer", (await stack.outputs()).peers.laptop, peer);
    await update({ access: { ssh: [], api: [], peers } });
    const cloud = await namesIn(lab, "main", "burst");
    const members = [...cloud, "7", "home"];
    const before = await check.expectWholeMesh(lab, members);
    const authorized = () =>
      Promise.all([...cloud, "7"].map((on) => lab.onServer(on, "cat /root/.ssh/authorized_keys")));
    const old = (await lab.cloud.list("ssh_keys"))[0].public_key.split(" ")[1];
    expect((await authorized()).map((text) => text.includes(old))).toEqual([true, true, true]);

    await update({ maintenance: { sshKeyGeneration: 1, wireGuardKeyGeneration: 1 } });
    expect((await authorized()).map((text) => text.includes(old))).toEqual([false, false, false]);
    expect((await check.expectWholeMesh(lab, members)).filter((key) => before.includes(key))).toEqual([]);
    await expectLogins(stack, [...cloud, "t-robot-7", "t-host-home"]);
    expect((await cli(lab, stack, ["status"])).status).toBe(0);
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    await stack.run(["stack", "rm", "--yes"]);
  }, 1_500_000);

  test("behind a gateway; and an autoscaled node is replaced by its name", async () => {
    const { lab } = context;
    const hidden = { publicNetwork: false };
    const { stack, update } = await createCluster(lab, {
      network: { mode: "private" },
      gateway: POOL,
      controlPlanes: { main: { ...POOL, ...hidden } },
      workers: { burst: { ...burst, ...hidden } },
    });
    await settled(lab, stack, 1);
    const old = (await lab.cloud.list("ssh_keys"))[0].public_key.split(" ")[1];
    await update({ maintenance: { sshKeyGeneration: 1 } });
    const names = (await lab.servers()).map(({ name }) => name);
    expect(names).toHaveLength(3);
    for (const on of names)
      expect(await lab.onServer(on, "cat /root/.ssh/authorized_keys")).not.toContain(old);
    await expectLogins(stack, names);

    const [first] = await serversOf(lab, "burst");
    expect(await cli(lab, stack, ["replace", first.name, "--yes"])).toMatchObject({ status: 0 });
    const successor = await eventually(
      "its successor",
      async () => (await serversOf(lab, "burst")).find(({ id }) => id !== first.id),
      300,
    );
    await settled(lab, stack, 1);
    await expectLogins(stack, [successor.name]);
  }, 1_500_000);
});
