import { eventually } from "../../lab/run";
import { describeInLab, getJson, serverUrn } from "../harness";
import { namesIn, POOL, serversOf } from "../root-stack";
import { createCluster, demand, HASTY, peersOf, servedPods, settled } from "./cluster";

describeInLab("restoring a cluster that has an autoscaled pool", (context) => {
  const SNAPSHOT = "/root/snapshot";
  const workers = { burst: { ...POOL, autoscale: { min: 1, max: 3 } } };
  let lab, stack, update, serving, snapshot;
  const ids = (servers) => servers.map(({ id }) => id);

  beforeAll(async () => {
    ({ lab } = context);
    // With no CCM, nothing else deletes a Node.
    ({ stack, update } = await createCluster(lab, {
      workers,
      ccm: { enabled: false },
      autoscaler: { ...HASTY, unneededSeconds: 3600, provisionSeconds: 60 },
    }));
  });

  test("`up` returns with min filled", async () => {
    expect((await getJson(stack, "nodes")).items).toHaveLength(2);
  });

  test("a server that joined after the snapshot serves on, and the Node of one that was deleted goes", async () => {
    await demand(stack, 2);
    const [gone] = await settled(lab, stack, 2);
    await servedPods(stack, 2);
    const [coordinator] = await namesIn(lab, "main");
    const script = `k3s etcd-snapshot save --name by-hand 2>/dev/null; cp /var/lib/rancher/k3s/server/db/snapshots/by-hand* ${SNAPSHOT}`;
    await lab.onServer(coordinator, script);
    snapshot = await lab.onServer(coordinator, `gzip -c ${SNAPSHOT} | base64`);
    await lab.cloud.call("DELETE", `/servers/${gone.id}`);
    serving = await settled(lab, stack, 2);

    await update({ restore: { snapshot: SNAPSHOT } });
    await servedPods(stack, 2);
    expect(ids(await settled(lab, stack, 2))).toEqual(ids(serving));
  });

  test("so do all of them when the control plane is a new server", async () => {
    const [lost] = await serversOf(lab, "main");
    const urn = await serverUrn(stack, lost.name);
    await lab.cloud.call("DELETE", `/servers/${lost.id}`);
    await stack.run(["refresh", "--yes", "--skip-preview", "--target", urn]);
    const restoring = update({ restore: { snapshot: SNAPSHOT, generation: 1 } });
    await eventually("the new server", () =>
      lab.onServer(lost.name, `base64 -d | gunzip >${SNAPSHOT}; echo done`, snapshot),
    );
    await restoring;
    await servedPods(stack, 2);
    expect(ids(await settled(lab, stack, 2))).toEqual(ids(serving));
  });

  test("the autoscaler works again afterwards", async () => {
    await demand(stack, 3);
    await servedPods(stack, 3);
    expect(ids(await settled(lab, stack, 3))).toEqual(expect.arrayContaining(ids(serving)));
  });

  test("a removed pool leaves no server, Node or peer", async () => {
    const { output } = await update({ workers: {} });
    expect(output.match(/draining t-burst\S+/g)).toEqual(
      expect.arrayContaining(serving.map(({ name }) => `draining ${name}`)),
    );
    expect(await lab.servers()).toHaveLength(1);
    await settled(lab, stack, 0);
    const [coordinator] = await namesIn(lab, "main");
    await eventually("the peers to go", async () => (await peersOf(lab, coordinator)).length === 0);
  });
});
