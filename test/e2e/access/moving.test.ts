import { eventually } from "../../lab/run";
import { clusterUid, describeInLab, etcdMembers, nodeNames } from "../harness";
import { namesIn, POOL } from "../root-stack";
import { watchedCluster } from "../witness";

const HIDDEN = { ...POOL, publicNetwork: false };

describeInLab("a public cluster that moves to private pools", (context) => {
  const cluster = watchedCluster(context, {
    network: { mode: "private" },
    workers: { apps: { ...POOL, count: 2 } },
  });
  const publicServers = async () =>
    (await context.lab.servers())
      .filter(({ public_net }) => public_net.ipv4)
      .map(({ labels }) => labels["hetzner-k3s/role"]);

  test("a gateway and private workers come in one update, and the old workers are drained", async () => {
    const old = await namesIn(context.lab, "apps");
    await cluster.up({ gateway: POOL, workers: { apps: { ...HIDDEN, count: 2 } } });
    expect((await publicServers()).sort()).toEqual(["controlPlane", "gateway"]);
    const now = await nodeNames(cluster.stack);
    expect([now.length, now.filter((name) => old.includes(name))]).toEqual([3, []]);
  });

  test("private control planes join, and then the public one leaves", async () => {
    await cluster.up({ controlPlanes: { main: POOL, quiet: { ...HIDDEN, count: 3 } } });
    await cluster.up({ controlPlanes: { quiet: { ...HIDDEN, count: 3 } } });
    const members = await namesIn(context.lab, "quiet");
    expect(await publicServers()).toEqual(["gateway"]);
    expect([await etcdMembers(context.lab, members[0]), await clusterUid(cluster.stack)]).toEqual([
      members,
      cluster.uid,
    ]);
  });

  test("the gateway passes over a control plane that is down", async () => {
    const [coordinator] = await namesIn(context.lab, "quiet");
    await context.lab.power(coordinator, "poweroff");
    expect(await eventually("the API", () => clusterUid(cluster.stack), 60)).toBe(cluster.uid);
  });
});
