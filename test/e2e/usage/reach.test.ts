import { CHART_REPOSITORY, CLIENTS, ECHO_PORT, K3S_MIRROR, KNOWN_NAME } from "../../lab/addresses";
import { Stack } from "../../lab/stack";
import { connect, newPeerKey, scan } from "../access/tools";
import { describeInLab, getJson, inventory, isReady, newSshKey, up } from "../harness";

const LAB = { k3sMirror: K3S_MIRROR, chartRepository: CHART_REPOSITORY };
const admins = [CLIENTS.deployer];

describeInLab("the examples of other ways in and out", (context) => {
  const readiness = async (stack) =>
    (await getJson(stack, "nodes")).items.map((node) => Boolean(isReady(node)));
  async function destroy(stack) {
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(context.lab)).toEqual([]);
  }

  test("private-nodes: a node without a public address joins, and leaves from the egress address", async () => {
    const stack = await Stack.create(context.lab, "examples/private-nodes", "test", {
      ...LAB,
      admins,
      controlPlanes: 1,
      workers: 0,
    });
    await up(stack);
    const { nodes, egressAddress } = await stack.outputs();
    const seen = await context.lab.onServer(
      nodes[0].name,
      `curl -sf -m 5 http://${KNOWN_NAME}:${ECHO_PORT}/`,
    );
    expect([await readiness(stack), nodes[0].externalIps, seen]).toEqual([[true], [], egressAddress]);
    await destroy(stack);
  });

  test("peers: the second update closes the cluster, and adds a worker through the tunnel", async () => {
    const key = newPeerKey();
    const config = { ...LAB, controlPlanes: 1, peers: { laptop: { publicKey: key.publicKey } } };
    const stack = await Stack.create(context.lab, "examples/peers", "test", {
      ...config,
      admins,
      workers: 0,
    });
    await up(stack);
    await connect(context.lab, "deployer", (await stack.outputs()).peers.laptop, key);
    stack.configure(config);
    await up(stack);
    await stack.outputs();
    expect(await readiness(stack)).toEqual([true, true]);
    for (const { public_net } of await context.lab.servers())
      expect(await scan(context.lab, "deployer", public_net.ipv4.ip, "22,6443")).toEqual([]);
    await destroy(stack);
  });

  test("foreign-hosts: a host behind NAT joins, and a destroy takes k3s off it", async () => {
    const { publicKey, privateKey } = newSshKey();
    const host = await context.lab.control("addForeignHost", "gpu", { publicKey, behindNat: true });
    const stack = await Stack.create(context.lab, "examples/foreign-hosts", "test", {
      ...LAB,
      admins,
      ...host,
    });
    await stack.setSecret("privateKey", privateKey);
    await up(stack);
    await stack.outputs();
    expect(await readiness(stack)).toEqual([true, true]);
    await destroy(stack);
    expect(
      await context.lab.onServer("gpu", "ls /usr/local/bin /usr/local/sbin /var/lib; nft list tables"),
    ).not.toContain("k3s");
  });
});
