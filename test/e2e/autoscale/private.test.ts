import { eventually } from "../../lab/run";
import { doctor, expectHealthy } from "../doctor";
import {
  addressesOf,
  answerAt,
  apply,
  balancerHealth,
  claimLocalVolume,
  describeInLab,
  failingUp,
  getJson,
  inventory,
} from "../harness";
import { testAgainstOpenApi } from "../openapi";
import { POOL, serversOf } from "../root-stack";
import { startWitness, webPods } from "../witness";
import {
  createCluster,
  demand,
  eventsOf,
  HASTY,
  IN_POOL,
  nameOf,
  poolNodes,
  servedPods,
  settled,
} from "./cluster";

describeInLab("a pool that becomes autoscaled on a private network, and fixed again", (context) => {
  const burst = { ...POOL, autoscale: { min: 0, max: 3 } };
  let lab, stack, change, update, witness;
  const targets = async () => Object.keys(await lab.control("targetHealth", "t-lb-web")).sort();
  const addresses = async () =>
    (await getJson(stack, "nodes")).items.flatMap((node) => addressesOf(node, "InternalIP")).sort();

  /** Each of the pool's nodes is drained, and its server deleted. `count` new ones are there before. */
  async function replacing(changes, count) {
    const before = await serversOf(lab, "burst");
    const { output } = await update(changes);
    for (const { name } of before) expect(output).toContain(`draining ${name}`);
    const left = (await lab.servers()).map(({ id }) => id);
    expect(before.filter(({ id }) => left.includes(id))).toEqual([]);
    await webPods(stack);
    return settled(lab, stack, count);
  }

  beforeAll(async () => {
    ({ lab } = context);
    ({ stack, change, update } = await createCluster(lab, {
      network: { mode: "private" },
      workers: { burst: { ...POOL, count: 2 } },
      loadBalancers: { web: { location: "fsn1" } },
    }));
    witness = await startWitness(lab, stack, IN_POOL);
    const { annotations } = (await stack.outputs()).loadBalancers.web;
    await apply(stack, {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "web", annotations },
      spec: { type: "LoadBalancer", selector: { app: "web" }, ports: [{ port: 80 }] },
    });
    await balancerHealth(lab, "t-lb-web", 3);
  });
  afterEach(() => witness?.expectNoHarm());

  test("with a min of 0, as many nodes join as leave, before any is drained", async () => {
    const before = (await poolNodes(stack)).map(nameOf);
    change({ workers: { burst } });
    let atDrain;
    const onOutput = (text) => (atDrain ??= /draining/.test(text) ? poolNodes(stack) : undefined);
    await stack.run(["up", "--yes", "--skip-preview"], { onOutput });
    expect((await atDrain).map(nameOf).filter((name) => !before.includes(name))).toHaveLength(2);
    const servers = await settled(lab, stack, 2);
    const nodes = await poolNodes(stack);
    for (const { name, private_net, placement_group } of servers) {
      expect(
        addressesOf(
          nodes.find((node) => nameOf(node) === name),
          "InternalIP",
        ),
      ).toEqual([private_net[0].ip]);
      // Never one that a later node is planned to have.
      expect(private_net[0].ip).toMatch(/^10\.0\.0\./);
      expect(placement_group).not.toBeNull();
    }
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
    expect((await getJson(stack, "jobs", "--all-namespaces")).items).toEqual([]);
  });

  test("the load balancer gains and loses its nodes", async () => {
    await demand(stack, 3);
    await servedPods(stack, 3);
    await balancerHealth(lab, "t-lb-web", 4);
    expect(await targets()).toEqual(await addresses());
    expect(await answerAt(lab, (await stack.outputs()).loadBalancers.web.ipv4)).toMatch(/^web-/);
    await expectHealthy(lab, stack);
    await demand(stack, 0);
    await settled(lab, stack, 2);
    await eventually("three targets", async () => (await targets()).join() === (await addresses()).join());
  });

  test("a node with a local volume is kept from the autoscaler, and from retiring", async () => {
    const [node] = (await poolNodes(stack)).map(nameOf);
    const held = async () =>
      (await getJson(stack, "node", node)).metadata.annotations[
        "cluster-autoscaler.kubernetes.io/scale-down-disabled"
      ];
    await claimLocalVolume(stack, node);
    await eventually("the node to be held", held);
    change({ workers: {} });
    expect(await failingUp(stack)).toContain("are on the disks of nodes that would be retired");
    // The failed update had told the join loop that it has no work any more.
    await update({ workers: { burst } });
    await stack.kubectl(["delete", "pvc/data", "pv/disk"]);
    await eventually("the node to be let go", async () => !(await held()));
  });

  test("a new server type replaces its nodes", async () => {
    const servers = await replacing({ workers: { burst: { ...burst, serverType: "cx33" } } }, 2);
    expect(servers.map(({ server_type }) => server_type.name)).toEqual(["cx33", "cx33"]);
  });

  test("a server that cannot join says why, stops the update, and is not left running", async () => {
    const broken = { ...POOL, autoscale: { min: 1, max: 1 }, packages: ["no-such-package"] };
    const workers = { burst: { ...burst, serverType: "cx33" } };
    change({ workers: { ...workers, broken }, autoscaler: { ...HASTY, provisionSeconds: 90 } });
    const reason = "apt could not install all of no-such-package";
    expect(await failingUp(stack)).toMatch(new RegExp(`t-broken-\\S+ cannot join: ${reason}`));
    const [{ name }] = await serversOf(lab, "broken");
    await eventually("the event", async () =>
      (await eventsOf(stack, "FailedToJoin")).some(
        ({ node, message }) => node === name && message.includes(reason),
      ),
    );
    expect((await doctor(lab, stack)).findings).toContainEqual(
      expect.objectContaining({ code: "join-failed", cause: expect.stringContaining(reason) }),
    );
    // It is within min, so the autoscaler would keep it for ever.
    await eventually(
      "its deletion",
      async () => (await lab.servers()).every((server) => server.name !== name),
      240,
    );
    await update({ workers, autoscaler: HASTY });
    expect(await serversOf(lab, "broken")).toEqual([]);
    await eventually("the doctor to forget it", async () => (await doctor(lab, stack)).status === 0);
  });

  test("it goes back to a count, and the autoscaler and its servers go", async () => {
    await replacing({ workers: { burst: { ...POOL, count: 2 } } }, 2);
    expect(await lab.cloud.list("servers", { label_selector: "hcloud/node-group" })).toEqual([]);
    const left = () =>
      stack.kubectl(["get", "deployments,leases", "--namespace", "kube-system", "--output", "name"]);
    await eventually(
      "the Lease to go",
      async () => !/apps\/cluster-autoscaler|hetzner-k3s/.test(await left()),
    );
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("destroy leaves no server of a pool with a min", async () => {
    await update({
      workers: { burst: { ...POOL, count: 2 }, kept: { ...POOL, autoscale: { min: 1, max: 11 } } },
    });
    expect(await serversOf(lab, "kept")).toHaveLength(1);
    await witness.expectNoHarm();
    witness = undefined;
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });

  testAgainstOpenApi(context);
});
