import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR } from "../lab/addresses";
import { Stack } from "../lab/stack";
import {
  addressesOf,
  answerAt,
  balancerHealth,
  canConnect,
  describeInLab,
  getJson,
  inventory,
  isReady,
  newSshKey,
  startPod,
  up,
} from "./harness";

describeInLab("the hybrid example", (context) => {
  let lab, stack, robot, outputs;

  beforeAll(async () => {
    ({ lab } = context);
    const { privateKey, publicKey } = newSshKey();
    robot = await lab.control("addRobotServer", 7, publicKey);
    await lab.onServer(
      "7",
      "useradd -m admin -p '*'; mv /root/.ssh ~admin; chown -R admin ~admin; echo 'admin ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/admin",
    );
    const config = {
      serverNumber: 7,
      user: "admin",
      privateKey,
      hostKey: robot.hostKey,
      controlPlanes: 1,
      admins: [CLIENTS.deployer],
    };
    stack = await Stack.create(lab, "examples/hybrid", "test", {
      ...config,
      k3sMirror: K3S_MIRROR,
      chartRepository: CHART_REPOSITORY,
    });
    await up(stack);
    outputs = await stack.outputs();
  });

  test("the Robot worker, adopted with sudo, is on the mesh with the ID, labels and name that the CCM expects", async () => {
    const node = await getJson(stack, "node", "mixed-test-robot-7");
    expect([isReady(node), node.spec.providerID, addressesOf(node, "ExternalIP")]).toEqual([
      true,
      "hrobot://7",
      [robot.address],
    ]);
    expect(await lab.onServer("7", "ip -brief address show wg-mesh")).toContain(
      ` ${addressesOf(node, "InternalIP")[0]}/10`,
    );
    expect(node.metadata.labels).toMatchObject({
      "instance.hetzner.cloud/provided-by": "robot",
      "node.kubernetes.io/instance-type": "AX42",
      "topology.kubernetes.io/region": "fsn1",
      "topology.kubernetes.io/zone": "fsn1-dc10",
    });
    expect((await lab.robot("GET", "/server/7")).server.server_name).toBe("mixed-test-robot-7");
  });

  test("a load balancer in Europe has every node there as a target and no other, and a pod in ash answers it", async () => {
    await startPod(stack, "far", { "topology.kubernetes.io/region": "ash" }, { app: "web" });
    expect(await answerAt(lab, outputs.webAddress)).toBe("far");
    const european = outputs.nodes
      .filter(({ location }) => location === "fsn1")
      .map(({ externalIps }) => [externalIps[0], true]);
    expect(european).toHaveLength(2);
    expect(await balancerHealth(lab, "mixed-test-lb-web", 2)).toEqual(Object.fromEntries(european));
  });

  test("node ports are open to that load balancer alone, on Cloud and Robot servers", async () => {
    const [{ nodePort }] = (await getJson(stack, "service", "web")).spec.ports;
    for (const { externalIps } of outputs.nodes)
      expect(await canConnect(lab, "deployer", externalIps[0], nodePort)).toBe(false);
  });

  test("destroy stops the Robot server's tunnel and removes its key", async () => {
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
    expect(
      await lab.onServer(
        "7",
        "ls /etc/wireguard; wg show interfaces; ip route show type unreachable; ! pgrep -a kubelet",
      ),
    ).toBe("");
  });
});
