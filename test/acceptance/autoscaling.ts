/** A pool that grows from nothing for one pod, and shrinks again. */
import assert from "node:assert/strict";
import { CLUSTER_LABEL, GROUP_LABEL, POOL_LABEL } from "../../components/plan/base/labels";
import { inPod, isReady, type Node, type Pod, type Run, soon } from "./checks";
import { specAt } from "./spec";

export async function autoscaling(run: Run): Promise<void> {
  const { project, api, name, options } = run;
  const servers = (): ReturnType<typeof api.list<"servers">> =>
    api.list("servers", { label_selector: `${CLUSTER_LABEL}=${name},${GROUP_LABEL}` });
  const nodes = async (): Promise<Node[]> =>
    (await project.get<{ items: Node[] }>("nodes", "--selector", `${POOL_LABEL}=burst`)).items;
  await project.up(specAt("autoscaled", name, options));
  assert.deepEqual(await servers(), [], "a server was bought before any pod asked for it");

  await project.apply({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "burst" },
    spec: {
      containers: [{ name: "main", image: options.image, command: ["sleep", "3600"] }],
      nodeSelector: { [POOL_LABEL]: "burst" },
      tolerations: [{ key: "burst", operator: "Exists" }],
      terminationGracePeriodSeconds: 1,
    },
  });
  await soon(run, "the pod to get a node", async () =>
    assert.ok(isReady(await project.get<Pod>("pod", "burst"))),
  );
  const [[server], [node]] = [await servers(), await nodes()];
  assert.equal(node?.spec.providerID, `hcloud://${server?.id}`);
  assert.equal(
    node?.status.addresses.find(({ type }) => type === "ExternalIP")?.address,
    server?.public_net.ipv4?.ip,
  );
  const { items } = await project.get<{ items: Pod[] }>("pods", "--selector", "app=probe");
  const fixed = items.filter(({ spec }) => project.nodes.some((one) => one.name === spec.nodeName));
  assert.equal(fixed.length, project.nodes.length);
  for (const { spec, status } of fixed) {
    await soon(run, `packets to ${spec.nodeName}`, async () =>
      assert.equal(
        await inPod(run, "burst", `timeout 30 wget -qO- http://${status.podIP}/large | wc -c`),
        "2000000",
      ),
    );
  }
  await project.expectNoChanges();

  await project.kubectl(["delete", "pod", "burst"]);
  await soon(run, "the server's deletion", async () => assert.deepEqual(await servers(), []));
  await soon(run, "its Node's deletion", async () => assert.deepEqual(await nodes(), []));
}
