import { setTimeout as sleep } from "node:timers/promises";
import { CHART_REPOSITORY, K3S_MIRROR } from "../lab/addresses";
import { eventually } from "../lab/run";
import { Stack } from "../lab/stack";
import { expectHealthy } from "./doctor";
import {
  addressesOf,
  answerAt,
  apply,
  balancerHealth,
  cli,
  describeInLab,
  getJson,
  inventory,
  isReady,
  startPod,
  up,
} from "./harness";
import { testAgainstOpenApi } from "./openapi";

describeInLab("the private-network example", (context) => {
  let lab, stack, outputs;

  beforeAll(async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, "examples/private-network", "test", {
      controlPlanes: 1,
      k3sMirror: K3S_MIRROR,
      chartRepository: CHART_REPOSITORY,
    });
    await up(stack);
    outputs = await stack.outputs();
  });

  test("the CCM, told the network, initialises every node at its planned private address", async () => {
    const servers = await lab.servers();
    expect(servers).toHaveLength(2);
    for (const { id, name, private_net, public_net } of servers) {
      const node = await getJson(stack, "node", name);
      expect([isReady(node), node.spec.providerID]).toEqual([true, `hcloud://${id}`]);
      expect([addressesOf(node, "InternalIP"), addressesOf(node, "ExternalIP")]).toEqual([
        [private_net[0].ip],
        [public_net.ipv4.ip],
      ]);
      expect(outputs.nodes).toContainEqual(
        expect.objectContaining({ name, internalIps: [private_net[0].ip] }),
      );
      expect(node.metadata.labels["instance.hetzner.cloud/provided-by"]).toBe("cloud");
      expect(await lab.onServer(name, "cat /sys/class/net/flannel.1/mtu")).toBe("1400");
    }
  });

  test("the kubeconfig goes through the API's load balancer, which the certificate names", async () => {
    const [{ public_net }] = await lab.cloud.list("load_balancers", { name: "lan-test-api" });
    expect(await stack.kubectl(["config", "view", "--minify"])).toContain(
      `server: https://${public_net.ipv4.ip}:6443`,
    );
    expect(await stack.kubectl(["get", "--raw", "/readyz"])).toBe("ok");
  });

  test("a plain Service of type LoadBalancer works, over private addresses", async () => {
    await startPod(stack, "web", {}, { app: "web" });
    await apply(stack, {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "web" },
      spec: { type: "LoadBalancer", selector: { app: "web" }, ports: [{ port: 80 }] },
    });
    const [{ ip }] = await eventually(
      "its address",
      async () => (await getJson(stack, "service", "web")).status.loadBalancer.ingress,
    );
    expect(await answerAt(lab, ip)).toBe("web");
    const { name, private_net } = (await lab.cloud.list("load_balancers")).find(
      ({ public_net }) => public_net.ipv4.ip === ip,
    );
    expect(await balancerHealth(lab, name, 2)).toEqual(
      Object.fromEntries(outputs.nodes.map(({ internalIps }) => [internalIps[0], true])),
    );
    // Never one that a later node is planned to have.
    expect(private_net[0].ip).toMatch(/^10\.0\.0\./);
  });

  test("the doctor finds nothing, with credentials or without", () => expectHealthy(lab, stack));

  test("a second up changes nothing", async () => {
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("destroy removes the load balancers that the CCM made and no other, and lists what it keeps", async () => {
    const create = async (name, labels) =>
      (
        await lab.cloud.call("POST", "/load_balancers", {
          name,
          labels,
          load_balancer_type: "lb11",
          location: "fsn1",
        })
      ).load_balancer;
    await Promise.all([create("adopted"), create("a1234", { "hcloud-ccm/service-uid": "1234" })]);
    const assignee = { type: "server", id: (await lab.servers())[0].id };
    await lab.cloud.call("POST", "/volumes", { name: "data", size: 10, assignee });
    await lab.cloud.call("POST", "/volumes", { name: "of-another", size: 10, location: "fsn1" });
    const { uid } = (await getJson(stack, "service", "web")).metadata;
    await lab.cloud.call("POST", "/certificates", {
      name: "managed",
      labels: { "hcloud-ccm/service-uid": uid },
    });
    // Kubernetes stamps a Service to the second.
    await sleep(1000);
    for (const name of ["adopted", "named"]) {
      const metadata = { name, annotations: { "load-balancer.hetzner.cloud/name": name } };
      await apply(stack, {
        apiVersion: "v1",
        kind: "Service",
        metadata,
        spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
      });
      await eventually(
        "its address",
        async () => (await getJson(stack, "service", name)).status.loadBalancer.ingress,
      );
    }

    await lab.control("failCloud", { request: "PUT /v1/volumes", status: 429, times: 2 });
    const output = await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect((await inventory(lab)).sort()).toEqual(["a1234", "adopted"]);
    expect([(await lab.cloud.list("volumes")).length, await lab.cloud.list("certificates")]).toEqual([2, []]);
    expect(output).toMatch(/the volume data \(\d+, 10 GB\) is kept/);
    expect(output).toMatch(/the load balancer adopted \(\d+\) is kept/);
    const { orphans } = JSON.parse(
      (await cli(lab, stack, ["orphans", "--stack", "test", "--name", "lan-test", "--json"])).stdout,
    );
    expect(orphans.map(({ name, reason }) => `${name} ${reason}`)).toEqual(["adopted kept", "data kept"]);
  });

  testAgainstOpenApi(context);
});
