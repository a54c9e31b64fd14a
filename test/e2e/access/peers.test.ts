import { writeFileSync } from "node:fs";
import path from "node:path";
import { CLIENTS } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import {
  apply,
  canConnect,
  cli,
  describeInLab,
  failingUp,
  getJson,
  newSshKey,
  nodeNames,
  startPod,
  up,
} from "../harness";
import { testAgainstOpenApi } from "../openapi";
import { namesIn, POOL, rootConfig } from "../root-stack";
import { becomes, connect, disconnect, logins, newPeerKey, scan } from "./tools";

const OPEN = { ssh: [CLIENTS.deployer], api: [CLIENTS.deployer] };
const CLOSED = { ssh: [], api: [] };
const NODE_PORT = 30_080;

describeInLab("a mesh that is closed to all but its peers", (context) => {
  const keys = { laptop: newPeerKey(), guest: newPeerKey() };
  const laptop = { publicKey: keys.laptop.publicKey };
  const peers = { laptop, guest: { publicKey: keys.guest.publicKey, tcpPorts: [NODE_PORT] } };
  let lab, stack, spec, outputs, controlPlanes, worker;
  const change = (changes) => stack.configure(rootConfig((spec = { ...spec, ...changes })));
  const attempt = (changes) => stack.configure(rootConfig({ ...spec, ...changes }));
  async function update(changes) {
    change(changes);
    await up(stack);
    outputs = await stack.outputs();
  }
  const nodeOf = (name) => outputs.nodes.find((node) => node.name === name);
  const meshIp = (name) => nodeOf(name).internalIps[0];

  beforeAll(async () => {
    ({ lab } = context);
    await lab.control("moveClient", "deployer", CLIENTS.deployer, true);
    stack = await Stack.create(lab, ".", "test", {});
    spec = { controlPlanes: { main: { ...POOL, count: 3 } }, workers: { apps: POOL } };
  });

  test("a first update with both lists closed buys nothing, and names the two steps", async () => {
    attempt({ access: { ...CLOSED, peers } });
    expect(await failingUp(stack)).toContain(
      "access.ssh: the list is empty, and a new cluster has no WireGuard tunnel yet",
    );
    expect(await lab.servers()).toEqual([]);
  });

  test("a preview says when a change would lock out the machine that runs it", async () => {
    await update({ access: { ...OPEN, peers } });
    [controlPlanes, [worker]] = [await namesIn(lab, "main"), await namesIn(lab, "apps")];
    attempt({ access: { ...OPEN, ssh: ["198.51.100.0/24"], peers } });
    expect(await stack.run(["preview"])).toContain(`access.ssh: it no longer has ${CLIENTS.deployer}`);
    attempt({ access: { ...CLOSED, peers } });
    expect(await stack.run(["preview"])).toContain("through the WireGuard tunnel, so it would be locked out");
    expect(await failingUp(stack)).toContain("so it would be locked out");
    expect(await canConnect(lab, "deployer", nodeOf(worker).externalIps[0], 22)).toBe(true);
  });

  test("a peer behind NAT closes it, which runs nothing on a worker", async () => {
    await connect(lab, "deployer", outputs.peers.laptop, keys.laptop);
    const before = await logins(lab, worker);
    await update({ access: { ...CLOSED, peers } });
    expect(await logins(lab, worker)).toBe(before);
    for (const { externalIps } of outputs.nodes)
      expect(await scan(lab, "deployer", externalIps[0], "22,6443")).toEqual([]);
    expect([outputs.kubeconfig, (await nodeNames(stack)).length]).toEqual([outputs.peerKubeconfig, 4]);
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("from another address, it adds a Cloud worker and a Robot server, and changes the worker that was there", async () => {
    await disconnect(lab, "deployer");
    await lab.control("moveClient", "deployer", "192.0.2.101", true);
    await connect(lab, "deployer", outputs.peers.laptop, keys.laptop);
    const login = newSshKey();
    const { address, hostKey } = await lab.control("addRobotServer", 321, login.publicKey);
    await update({
      workers: { apps: { ...POOL, count: 2, labels: { tier: "web" } } },
      robot: { servers: { big: { serverNumber: 321, ssh: { privateKey: login.privateKey, hostKey } } } },
    });
    for (const { name } of outputs.nodes) await becomes(stack, name, true);
    expect([outputs.nodes.length, (await getJson(stack, "node", worker)).metadata.labels.tier]).toEqual([
      6,
      "web",
    ]);
    expect(await canConnect(lab, "deployer", address, 22)).toBe(false);
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("a peer reaches SSH, the API and its own ports, and nothing else, whatever its file says", async () => {
    const pod = await startPod(stack, "web", { "kubernetes.io/hostname": worker }, { app: "web" });
    const ports = [NODE_PORT, NODE_PORT + 1].map((nodePort) => ({
      name: `p${nodePort}`,
      port: nodePort,
      targetPort: 80,
      nodePort,
    }));
    await apply(stack, {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "web" },
      spec: { type: "NodePort", selector: { app: "web" }, ports },
    });
    const target = meshIp(controlPlanes[0]);
    const greedy = (text) => text.replace(`${target}/32`, "10.0.0.0/8");
    await connect(lab, "stranger", outputs.peers.guest, keys.guest, greedy);
    await eventually("the node port", () => canConnect(lab, "stranger", target, NODE_PORT));
    const some = `1-1024,2379-2382,6443,6444,10248-10260,${NODE_PORT},${NODE_PORT + 1}`;
    expect(await scan(lab, "stranger", target, some)).toEqual([22, 6443, NODE_PORT]);
    expect(await scan(lab, "deployer", target, some)).toEqual([22, 6443]);
    for (const [address, port] of [
      [meshIp(worker), 22],
      [meshIp(worker), 10_250],
      [pod.status.podIP, 80],
    ])
      expect(await canConnect(lab, "stranger", address, port)).toBe(false);

    const posing = (text) => text.replace(/^Address = .*/m, `Address = ${meshIp(worker)}/32`);
    await connect(lab, "stranger", outputs.peers.guest, keys.guest, posing);
    expect(await scan(lab, "stranger", target, "22,821,6443")).toEqual([]);
  });

  test("review reports a new peer as new access, and a peer cannot remove itself", async () => {
    const { publicKey } = newPeerKey();
    attempt({ access: { ...CLOSED, peers: { ...peers, runner: { publicKey } } } });
    const file = path.join(lab.folder, "preview.json");
    writeFileSync(file, await stack.run(["preview", "--json"]));
    const { stdout } = await cli(lab, stack, ["review", file]);
    expect(stdout).toContain(`**New access:** the peer \`runner\` with the key \`${publicKey}\``);
    expect(stdout).toMatch(/^### Preview of `test`: 1 danger, 3 nodes reconfigured$/m);
    attempt({ access: { ...CLOSED, peers: { guest: peers.guest } } });
    expect(await failingUp(stack)).toContain(`this machine is the peer at ${outputs.peers.laptop.address}`);
  });

  test("a removed peer is out at the end of that update", async () => {
    await connect(lab, "stranger", outputs.peers.guest, keys.guest);
    const reached = () =>
      Promise.all(controlPlanes.map((name) => canConnect(lab, "stranger", meshIp(name), 6443)));
    await eventually("the tunnel", async () => (await reached()).every(Boolean));
    await update({ access: { ...CLOSED, peers: { laptop } } });
    expect(await reached()).toEqual([false, false, false]);
  });

  test("with the coordinator down, another leads to a new node, and nothing runs on the workers that were there", async () => {
    await lab.power(controlPlanes[0], "poweroff");
    const count = async () => [await logins(lab, worker), await logins(lab, "321")];
    const before = await count();
    await update({ coordinator: controlPlanes[1], workers: { ...spec.workers, late: POOL } });
    await becomes(stack, (await namesIn(lab, "late"))[0], true);
    expect(await count()).toEqual(before);
    await lab.power(controlPlanes[0], "poweron");
    await becomes(stack, controlPlanes[0], true);
  });

  test("whoever has lost their key gets back in as the manual says, and then the last peer is out", async () => {
    const open = { ssh: ["192.0.2.101"], api: ["192.0.2.101"] };
    const fresh = newPeerKey();
    await disconnect(lab, "deployer");
    await update({ access: { ...open, peers: { laptop: { publicKey: fresh.publicKey } } } });
    await connect(lab, "deployer", outputs.peers.laptop, fresh);
    await eventually("the tunnel", () => canConnect(lab, "deployer", meshIp(controlPlanes[1]), 6443));
    await update({ access: open });
    expect(await canConnect(lab, "deployer", meshIp(controlPlanes[1]), 6443)).toBe(false);
    expect(
      await lab.onServer(controlPlanes[1], "ip -brief link; nft list tables; ls /etc/wireguard"),
    ).not.toContain("access");
    expect([outputs.peers, (await nodeNames(stack)).length]).toEqual([undefined, 7]);
  });

  testAgainstOpenApi(context);
});
