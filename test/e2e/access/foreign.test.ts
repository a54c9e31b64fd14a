import { setTimeout as sleep } from "node:timers/promises";
import { CLIENTS } from "../../lab/addresses";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { doctor, expectHealthy } from "../doctor";
import {
  addressesOf,
  answerAt,
  apply,
  balancerHealth,
  describeInLab,
  failingUp,
  getJson,
  newSshKey,
  nodeNames,
  startPod,
  up,
} from "../harness";
import { namesIn, POOL, rootConfig } from "../root-stack";
import { becomes, inPod, logins, scan } from "./tools";

const [HOME, RENTED] = ["t-host-home", "t-host-rented"];
const NODE_PORT = 30_080;
/** Packages stay installed, and logs and caches are the system's own. */
const OURS = `find /etc /usr/local /var/lib /root /home -xdev \\( -path '*k3s*' -o -path '*rancher*' -o -path '*kubelet*' -o -name 'wg-mesh*' -o -name cni \\) -type f
  ip -brief link | grep -E 'wg-|cni|flannel' || true; nft list tables | grep hetzner || true; ip route show type unreachable
  cat /home/admin/.ssh/authorized_keys; sysctl net.core.somaxconn`;

describeInLab("workers from anywhere", (context) => {
  const login = newSshKey();
  const hosts = {};
  let lab, stack, spec, pods, untouched;
  const change = (changes) => stack.configure(rootConfig((spec = { ...spec, ...changes })));
  async function update(changes) {
    change(changes);
    const result = await up(stack);
    await stack.outputs();
    return result;
  }
  const fetches = async (from, to) =>
    (await inPod(stack, from, `timeout 10 wget -qO- http://${pods[to].status.podIP}/large | sha256sum`)) ===
    (await inPod(stack, to, "sha256sum </www/large"));

  beforeAll(async () => {
    ({ lab } = context);
    for (const [name, behindNat, suite] of [
      ["home", true, "trixie"],
      ["rented", false, "bookworm"],
    ]) {
      const { address, ...ssh } = await lab.control("addForeignHost", name, {
        publicKey: login.publicKey,
        behindNat,
        suite,
      });
      hosts[name] = {
        address,
        behindNat,
        ssh: { ...ssh, privateKey: login.privateKey },
        sysctls: { "net.core.somaxconn": "777" },
      };
    }
    await lab.onServer(
      "rented",
      "apt-get -qq update; apt-get -qq install busybox; mkdir /www; echo theirs >/www/name",
    );
    await lab.onServer("rented", "systemd-run --unit theirs busybox httpd -f -h /www");
    untouched = await lab.onServer("rented", OURS);
    stack = await Stack.create(lab, ".", "test", {});
    await update({
      workers: { eu: POOL },
      scheduleOnControlPlanes: true,
      loadBalancers: { web: { location: "fsn1" } },
      ssh: { authorizedKeys: [newSshKey().publicKey] },
    });
  });

  test("a host that is not fit is refused with every cause, and not touched", async () => {
    await lab.control("narrowPath", "rented", 1400);
    await lab.onServer(
      "rented",
      `ip route add 10.64.0.0/24 dev docker0; ip link add wg-mesh type bridge
       systemd-run --unit squatter busybox httpd -f -p 10250; systemd-run --unit other busybox httpd -f -p 31000`,
    );
    change({ hosts: { rented: hosts.rented } });
    const output = await failingUp(stack);
    for (const cause of [
      "route to 10.64.0.0/24",
      "interface wg-mesh",
      "tcp port 10250",
      "among the node ports",
      /path MTU to \S+ is 140\d, and the mesh needs 1480/,
    ])
      expect(output).toMatch(cause);
    await lab.onServer(
      "rented",
      "ip route delete 10.64.0.0/24; ip link delete wg-mesh; systemctl stop squatter other",
    );
    await lab.control("narrowPath", "rented", 1500);
    expect(await lab.onServer("rented", OURS)).toBe(untouched);
  });

  test("both join, and their pods reach every node with full-size packets", async () => {
    await update({ hosts });
    const [main, eu] = await namesIn(lab, "main", "eu");
    const places = { main, eu, home: HOME, rented: RENTED };
    pods = {};
    for (const [pod, node] of Object.entries(places))
      pods[pod] = await startPod(stack, pod, { "kubernetes.io/hostname": node }, { app: pod });
    for (const other of ["main", "eu", "rented"]) {
      expect([await fetches("home", other), await fetches(other, "home")]).toEqual([true, true]);
      const ping = `nsenter --net --target "$(pgrep -x httpd)" ping -c 1 -W 3 -M do -s ${1370 - 28} ${pods[other].status.podIP}`;
      expect(await lab.onServer("home", ping)).toContain("1 received");
    }
    const nodes = await Promise.all([HOME, RENTED].map((name) => getJson(stack, "node", name)));
    expect(nodes.map((node) => [node.spec.providerID, addressesOf(node, "ExternalIP")])).toEqual([
      [`external://${HOME}`, []],
      [`external://${RENTED}`, [hosts.rented.address]],
    ]);
    expect(await stack.run(["preview", "--expect-no-changes"])).toContain("unchanged");
  });

  test("a load balancer reaches a pod there through Hetzner's nodes alone, and the doctor finds nothing", async () => {
    const { annotations, ipv4 } = (await stack.outputs()).loadBalancers.web;
    const ports = [{ port: 80, nodePort: NODE_PORT }];
    await apply(stack, {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "web", annotations },
      spec: { type: "LoadBalancer", selector: { app: "home" }, ports },
    });
    expect(Object.keys(await balancerHealth(lab, "t-lb-web", 2))).toHaveLength(2);
    expect(await answerAt(lab, ipv4)).toBe("home");
    await expectHealthy(lab, stack);
  });

  test("on the public one, a scan finds only its own services, until the spec opens a port", async () => {
    const { address } = hosts.rented;
    expect(await lab.onServer("rented", "ss -Hltn")).toMatch(/(\*|0\.0\.0\.0|\[::\]):10256/);
    expect([await scan(lab, "stranger", address), await answerAt(lab, address)]).toEqual([
      [22, 80],
      "theirs",
    ]);
    await update({
      access: { ssh: [CLIENTS.deployer], api: [CLIENTS.deployer], nodePorts: [CLIENTS.stranger] },
    });
    const ports = `10250,10256,${NODE_PORT}`;
    expect([
      await scan(lab, "stranger", address, ports),
      await scan(lab, "deployer", address, ports),
    ]).toEqual([[NODE_PORT], []]);
  });

  test("the one behind NAT survives a change of its address, which runs no step on it", async () => {
    hosts.home = { ...hosts.home, address: "198.51.100.222" };
    await lab.control("renumberNat", "home", hosts.home.address);
    expect(await eventually("pod traffic", () => fetches("eu", "home"), 60)).toBe(true);
    const before = await logins(lab, "home");
    await update({ hosts });
    // Only to see that it is the same machine.
    expect(await logins(lab, "home")).toBe(before + 1);
  });

  test("it is found again by a node that has rebooted and by a new one, and is changed at its new address", async () => {
    const [eu] = await namesIn(lab, "eu");
    const { internalIps } = (await stack.outputs()).nodes.find(({ name }) => name === HOME);
    const pings = (from) =>
      eventually(`${from} to reach it`, () => lab.onServer(from, `ping -c 1 -W 1 ${internalIps[0]}`), 60);
    await lab.power(eu, "reset");
    expect(await pings(eu)).toContain("1 received");
    hosts.home = { ...hosts.home, labels: { gpu: "yes" } };
    await update({ workers: { eu: POOL, late: POOL }, hosts });
    expect((await getJson(stack, "node", HOME)).metadata.labels.gpu).toBe("yes");
    expect(await pings((await namesIn(lab, "late"))[0])).toContain("1 received");
  });

  test("the CCM keeps it while it is off, and it comes back", async () => {
    const { uid } = (await getJson(stack, "node", HOME)).metadata;
    await lab.control("foreignPower", "home", false);
    await becomes(stack, HOME, false);
    // The CCM looks at such a Node every five seconds.
    await sleep(20_000);
    expect((await doctor(lab, stack)).findings.filter(({ node }) => node === HOME)).toMatchObject([
      { code: "node-not-ready", remedy: expect.stringContaining("It is a foreign host") },
    ]);
    await lab.control("foreignPower", "home", true);
    await becomes(stack, HOME, true);
    expect((await getJson(stack, "node", HOME)).metadata.uid).toBe(uid);
  });

  test("a removed one is drained and loses all of ours, and one that is off blocks nothing", async () => {
    await lab.control("foreignPower", "home", false);
    await becomes(stack, HOME, false);
    change({ hosts: {} });
    expect(await failingUp(stack)).toContain(`${RENTED} could not be drained`);
    expect(await inPod(stack, "rented", "cat /www/name")).toBe("rented");
    await stack.kubectl(["delete", "pod", "rented"]);
    const { output } = await update({});
    expect(output).toContain(`k3s and its credentials are still on ${HOME}`);
    expect((await nodeNames(stack)).filter((name) => name.includes("host"))).toEqual([]);
    expect([await lab.onServer("rented", OURS), await answerAt(lab, hosts.rented.address)]).toEqual([
      untouched,
      "theirs",
    ]);
  });
});
