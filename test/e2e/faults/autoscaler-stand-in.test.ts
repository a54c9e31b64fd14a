import { eventually } from "../../lab/run";
import { canConnect, describeInLab } from "../harness";
import { testAgainstOpenApi } from "../openapi";

describeInLab("what the lab offers to tests of autoscaling and repair", (context) => {
  const call = (...args) => context.lab.cloud.call(...args);
  const servers = {};
  const publicOf = (name) => servers[name].public_net.ipv4.ip;
  const fromOutside = (name) => canConnect(context.lab, "stranger", publicOf(name), 22);
  const reaches = async (from, address) =>
    (await context.lab.control("exec", from, `timeout 1 bash -c ': </dev/tcp/${address}/22'`)).status === 0;
  const ADDRESSES = { a: "10.0.1.1", b: "10.0.1.2", c: "10.0.1.3" };
  const paths = async (from, to) => [await reaches(from, publicOf(to)), await reaches(from, ADDRESSES[to])];
  const SELECTED = { type: "label_selector", label_selector: { selector: "guarded,team=x" } };
  let firewall;

  test("a firewall's label selector covers servers as they are made and relabelled", async () => {
    const { network } = await call("POST", "/networks", { name: "lan", ip_range: "10.0.0.0/16" });
    const subnet = { type: "cloud", ip_range: "10.0.1.0/24", network_zone: "eu-central" };
    await call("POST", `/networks/${network.id}/actions/add_subnet`, subnet);
    ({ firewall } = await call("POST", "/firewalls", { name: "closed", apply_to: [SELECTED] }));
    const order = { server_type: "cpx22", image: "debian-12", location: "fsn1", networks: [network.id] };
    const labels = { guarded: "", team: "x" };
    for (const name of ["a", "b", "c"])
      ({ server: servers[name] } = await call("POST", "/servers", {
        ...order,
        name,
        ...(name === "a" && { labels }),
      }));
    for (const [name, address] of Object.entries(ADDRESSES)) {
      const script = `ip address replace ${address}/32 dev enp7s0; ip link set enp7s0 up
        ip route replace 10.0.0.0/16 via 10.0.0.1 dev enp7s0 onlink; echo done`;
      await eventually("the private interface", () => context.lab.onServer(name, script));
      await eventually("sshd", () => reaches(name, "127.0.0.1"));
    }
    expect([await fromOutside("a"), await fromOutside("b")]).toEqual([false, true]);

    await call("PUT", `/servers/${servers.a.id}`, { labels: {} });
    await call("PUT", `/servers/${servers.b.id}`, { labels });
    await eventually(
      "the firewall to move",
      async () => (await fromOutside("a")) && !(await fromOutside("b")),
    );
    expect((await call("GET", `/firewalls/${firewall.id}`)).firewall.applied_to).toEqual([
      { ...SELECTED, applied_to_resources: [{ type: "server", server: { id: servers.b.id } }] },
    ]);
  });

  test("a firewall goes only once its selector is removed", async () => {
    const path = `/firewalls/${firewall.id}`;
    const again = call("POST", `${path}/actions/apply_to_resources`, { apply_to: [SELECTED] });
    await expect(again).rejects.toThrow("firewall_already_applied");
    await expect(call("DELETE", path)).rejects.toThrow("resource_in_use");
    await call("POST", `${path}/actions/remove_from_resources`, { remove_from: [SELECTED] });
    expect(await fromOutside("b")).toBe(true);
    await call("DELETE", path);
  });

  test("a partition parts servers on both networks, and not from the clients", async () => {
    await context.lab.control("partition", ["a", "b"], true);
    expect(await paths("a", "c")).toEqual([false, false]);
    expect(await paths("c", "b")).toEqual([false, false]);
    expect(await paths("a", "b")).toEqual([true, true]);
    expect(await fromOutside("a")).toBe(true);
    await context.lab.control("partition", ["a", "b"], false);
    expect(await paths("a", "c")).toEqual([true, true]);
  });

  test("a hung server is listed as running, and a reset cures it but not a partition", async () => {
    await context.lab.control("hang", "a");
    expect([...(await paths("b", "a")), await fromOutside("a")]).toEqual([false, false, false]);
    expect((await call("GET", `/servers/${servers.a.id}`)).server.status).toBe("running");
    await context.lab.control("partition", ["a"], true);
    await context.lab.power("a", "reset");
    await eventually("a to answer", () => fromOutside("a"));
    expect(await reaches("b", publicOf("a"))).toBe(false);
  });

  test("calls are recorded with who made them", async () => {
    const { HCLOUD_ENDPOINT, HCLOUD_TOKEN } = context.lab.environment;
    const curl = `curl -sf -A probe/1 -H 'Authorization: Bearer ${HCLOUD_TOKEN}' ${HCLOUD_ENDPOINT}/server_types`;
    await context.lab.onServer("b", curl);
    expect((await context.lab.control("apiCallers")).at(-1)).toEqual({
      call: "GET /v1/server_types",
      source: publicOf("b"),
      userAgent: "probe/1",
      time: expect.any(Number),
    });
  });

  testAgainstOpenApi(context);
});
