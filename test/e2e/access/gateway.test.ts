import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CLIENTS, ECHO_PORT, KNOWN_NAME, SERVICES } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { createCluster, demand, servedPods, settled } from "../autoscale/cluster";
import { expectHealthy } from "../doctor";
import {
  addressesOf,
  answerAt,
  apply,
  balancerHealth,
  canConnect,
  describeInLab,
  failingUp,
  getJson,
  inventory,
  startPod,
} from "../harness";
import { testAgainstOpenApi } from "../openapi";
import { namesIn, POOL } from "../root-stack";
import { becomes, connect, inPod, logins, newPeerKey, scan, touched } from "./tools";

const HIDDEN = { ...POOL, publicNetwork: false };
const OPEN = { ssh: [CLIENTS.deployer], api: [CLIENTS.deployer] };
const WORKERS = { apps: { ...HIDDEN, image: "debian-13" }, burst: { ...HIDDEN, autoscale: { max: 2 } } };

describeInLab("nodes behind a gateway", (context) => {
  let lab, stack, change, update, outputs, worker;
  const gateway = async () =>
    (await lab.cloud.list("servers", { label_selector: "hetzner-k3s/role=gateway" }))[0];
  const seenFrom = (pod) =>
    inPod(
      stack,
      pod,
      `nslookup -type=a ${KNOWN_NAME} >/dev/null && timeout 5 wget -qO- http://${SERVICES}:${ECHO_PORT}/`,
    );

  beforeAll(async () => {
    ({ lab } = context);
    ({ stack, change, update } = await createCluster(lab, {
      network: { mode: "private" },
      gateway: POOL,
      controlPlanes: { main: HIDDEN },
      workers: WORKERS,
      loadBalancers: { web: { location: "fsn1" } },
      access: OPEN,
    }));
    outputs = await stack.outputs();
    [worker] = await namesIn(lab, "apps");
    await startPod(stack, "web", { "hetzner-k3s/pool": "apps" }, { app: "web" });
    await apply(stack, {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "web", annotations: outputs.loadBalancers.web.annotations },
      spec: { type: "LoadBalancer", selector: { app: "web" }, ports: [{ port: 80 }] },
    });
    await balancerHealth(lab, "t-lb-web", 2);
  });

  test("the gateway and the load balancer have the only public addresses, and a scan finds only the planned ports", async () => {
    const addresses = (await lab.servers()).flatMap(({ public_net: { ipv4, ipv6 } }) => [ipv4?.ip, ipv6?.ip]);
    expect(addresses.filter(Boolean)).toEqual([outputs.egressAddress]);
    for (const node of (await getJson(stack, "nodes")).items)
      expect(addressesOf(node, "ExternalIP")).toEqual([]);
    expect(await scan(lab, "stranger", outputs.egressAddress)).toEqual([]);
    expect(await scan(lab, "deployer", outputs.egressAddress)).toEqual([22, 6443]);
    expect(await answerAt(lab, outputs.loadBalancers.web.ipv4)).toBe("web");
    await expectHealthy(lab, stack);
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("pods look up names and leave from the egress address, on an autoscaled node too", async () => {
    expect(await seenFrom("web")).toBe(outputs.egressAddress);
    await demand(stack, 1);
    const [{ metadata }] = await servedPods(stack, 1);
    const [server] = await settled(lab, stack, 1);
    expect(server.public_net).toMatchObject({ ipv4: null, ipv6: null, firewalls: [] });
    expect(await seenFrom(metadata.name)).toBe(outputs.egressAddress);
    await demand(stack, 0);
    await settled(lab, stack, 0);
  });

  test("60 logins at once get through the gateway, which sshd's own limit would not let through", async () => {
    writeFileSync(path.join(lab.folder, "key"), outputs.sshPrivateKey, { mode: 0o600 });
    writeFileSync(path.join(lab.folder, "known_hosts"), outputs.sshKnownHosts);
    const options =
      "-F none -i key -o BatchMode=yes -o StrictHostKeyChecking=yes -o UserKnownHostsFile=known_hosts";
    const script = `for n in $(seq 60); do ssh ${options} root@$0 echo in 2>/dev/null & done | grep -c in`;
    const count = async () =>
      Number((await lab.attempt("deployer", ["bash", "-c", script, outputs.egressAddress])).stdout);
    const { name } = await gateway();
    const rename = (from, to) =>
      lab.onServer(
        name,
        `cd /etc/ssh/sshd_config.d; mv 00-hetzner-k3s.${from} 00-hetzner-k3s.${to}; systemctl restart ssh`,
      );
    await rename("conf", "off");
    const without = await count();
    await rename("off", "conf");
    expect([without < 60, await count()]).toEqual([true, 60]);
  });

  test("route and names work again after a node and the gateway have lost their power", async () => {
    await Promise.all([worker, (await gateway()).name].map((name) => lab.power(name, "reset")));
    const fromHost = () => lab.onServer(worker, `curl -sf -m 3 http://${KNOWN_NAME}:${ECHO_PORT}/`);
    expect(await eventually("the internet", fromHost)).toBe(outputs.egressAddress);
    expect(await eventually("the pod", () => seenFrom("web"))).toBe(outputs.egressAddress);
    await becomes(stack, worker, true);
    await balancerHealth(lab, "t-lb-web", 2);
  });

  test("the gateway is killed and replaced under load: no request fails, no worker is asked, and the address stays", async () => {
    const [log, stop] = ["load.log", "load.stop"].map((name) => path.join(lab.folder, name));
    await answerAt(lab, outputs.loadBalancers.web.ipv4);
    const script = `until [ -e ${stop} ]; do curl -sf -m 5 http://$0/name || echo failed; sleep 0.2; done >${log}`;
    const load = lab.attempt("stranger", ["sh", "-c", script, outputs.loadBalancers.web.ipv4]);
    const [old, before] = [await gateway(), await logins(lab, worker)];

    await lab.power(old.name, "poweroff");
    await expect(lab.onServer(worker, `curl -sf -m 3 http://${SERVICES}:${ECHO_PORT}/`)).rejects.toThrow(
      /exited with (7|28)/,
    );
    const result = await update({ gateway: { ...POOL, generation: 1 } });
    writeFileSync(stop, "");
    await load;

    const answers = readFileSync(log, "utf8").trim().split("\n");
    expect([answers.length > 30, new Set(answers)]).toEqual([true, new Set(["web"])]);
    const fresh = await gateway();
    expect([fresh.id === old.id, fresh.public_net.ipv4.ip]).toEqual([false, outputs.egressAddress]);
    expect(await seenFrom("web")).toBe(outputs.egressAddress);
    expect([touched(result).filter((name) => name.includes("apps")), await logins(lab, worker)]).toEqual([
      [],
      before,
    ]);
  });

  test("one that was deleted by hand comes back after a refresh, and a change reaches the worker through it", async () => {
    await lab.cloud.call("DELETE", `/servers/${(await gateway()).id}`);
    await stack.run(["refresh", "--yes", "--skip-preview", "--target", "**Server::*-gateway"]);
    expect(await stack.run(["preview"])).not.toMatch(/(Server|Release) .*replace/);
    await update({ workers: { ...WORKERS, apps: { ...WORKERS.apps, packages: ["tree"] } } });
    expect(await lab.onServer(worker, "command -v tree")).toBe("/usr/bin/tree");
  });

  test("the egress address is not moved to another location", async () => {
    change({ gateway: { ...POOL, location: "nbg1", generation: 2 } });
    const { id } = await gateway();
    expect(await failingUp(stack)).toContain("gateway.location: the egress address is in fsn1");
    expect((await gateway()).id).toBe(id);
    change({ gateway: { ...POOL, generation: 1 } });
  });

  describe("closed to all but a peer", () => {
    const key = newPeerKey();
    const peers = { laptop: { publicKey: key.publicKey } };

    test("it gets a public node and a private one, and the peer reaches only SSH and the API", async () => {
      await update({ access: { ...OPEN, peers } });
      await connect(lab, "deployer", (await stack.outputs()).peers.laptop, key);
      await update({
        access: { ssh: [], api: [], peers },
        workers: { apps: WORKERS.apps, edge: POOL, more: HIDDEN },
      });
      const { nodes } = await stack.outputs();
      for (const { name } of nodes) await becomes(stack, name, true);
      const at = Object.fromEntries(nodes.map((node) => [node.pool, node]));
      expect(Object.keys(at).sort()).toEqual(["apps", "edge", "main", "more"]);
      expect(await scan(lab, "deployer", outputs.egressAddress, "22,6443")).toEqual([]);
      expect(await canConnect(lab, "deployer", at.edge.externalIps[0], 22)).toBe(false);
      expect(await scan(lab, "deployer", at.main.internalIps[0], "22,2379,2380,6443,10250")).toEqual([
        22, 6443,
      ]);
      expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
    });

    test("its gateway is not replaced while it is the only way in", async () => {
      change({ gateway: { ...POOL, generation: 2 } });
      const { id } = await gateway();
      expect(await failingUp(stack)).toContain(
        "the gateway at which the WireGuard tunnel ends has yet to be created or replaced",
      );
      expect((await gateway()).id).toBe(id);
    });

    test("with a range for the time being, it is replaced, and the peer's new file works", async () => {
      await update({ access: { ...OPEN, peers } });
      const now = await stack.outputs();
      await connect(lab, "deployer", now.peers.laptop, key);
      writeFileSync(stack.kubeconfig, now.peerKubeconfig);
      expect(now.peerKubeconfig).not.toContain(outputs.egressAddress);
      expect((await getJson(stack, "nodes")).items).toHaveLength(4);
    });
  });

  test("destroy leaves nothing", async () => {
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });

  testAgainstOpenApi(context);
});
