import { LINK } from "../../components/link/steps";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host, STATE } from "./world/host";

const NETWORK = { range: "10.0.0.0/16", mtu: 1400 };
const CLOUD = {
  ...NETWORK,
  address: "10.0.0.5",
  gateway: "10.0.0.1",
  mac: "86:00:00:00:00:01",
  interface: "private0",
};
const ROBOT = { ...NETWORK, address: "10.0.1.5", gateway: "10.0.1.1", vlan: 4000, subnet: "10.0.1.0/24" };

/** `held` is the address on a VLAN interface that the host has already. */
function machine(held) {
  const vlan = { ifname: "theirs", linkinfo: { info_kind: "vlan", info_data: { id: 4000 } } };
  const host = new Host().fake({
    ip(args) {
      const line = args.join(" ");
      const filter = args.includes("to") ? args.at(-1).replace(/0\/24$/, "") : "";
      if (line === "-json route show default") return '[{"dev": "eth0"}]';
      if (line === "-details -json link show")
        return JSON.stringify([{ ifname: "eth0" }, ...(held ? [vlan] : [])]);
      if (line.startsWith("-4 -json address"))
        return JSON.stringify(held.startsWith(filter) ? [{ addr_info: [{ local: held }] }] : []);
      return line.startsWith("-oneline") && held ? `inet ${held}` : "";
    },
  });
  return held ? host.mkdir("/sys/class/net/theirs") : host;
}

const changesOn = (host) => host.called(/^ip (link|address|route) /);

test("a Cloud server's interface is found by its MAC address, and gets its name, address and route", async () => {
  const host = machine().write("/sys/class/net/enp7s0/address", `${CLOUD.mac}\n`);
  expect(await passes(host.step(LINK, { settings: CLOUD }))).toEqual({
    interface: "private0",
    address: "10.0.0.5",
  });
  expect(changesOn(host).slice(2)).toEqual([
    "ip link set dev enp7s0 name private0",
    "ip link set dev private0 mtu 1400 up",
    "ip address add 10.0.0.5/32 dev private0",
    "ip route replace 10.0.0.0/16 via 10.0.0.1 dev private0 onlink",
  ]);
});

test("one without a public address gets its default route back after the renaming", async () => {
  const host = machine().write("/sys/class/net/enp7s0/address", `${CLOUD.mac}\n`);
  await passes(host.step(LINK, { settings: { ...CLOUD, egress: true } }));
  expect(changesOn(host).at(-1)).toBe("ip route replace default via 10.0.0.1 dev private0 onlink");
});

describe("where netplan has the interface", () => {
  const FILE = "/etc/netplan/90-hetzner-k3s.yaml";

  function ubuntu(ids) {
    const host = machine().write("/sys/class/net/enp7s0/address", `${CLOUD.mac}\n`);
    for (const [id, mac] of Object.entries({ eth0: "96:00:00:00:00:02", ...ids }))
      host.write(`/run/systemd/network/10-netplan-${id}.network`, `[Match]\nPermanentMACAddress=${mac}\n`);
    return host.fake({ netplan: () => "", networkctl: () => "" });
  }

  test.each([
    ["priv1", { priv1: CLOUD.mac }],
    ["00-hetzner-k3s", {}],
  ])("it is told the same name, address, route and MTU under the ID %s, once", async (id, ids) => {
    const host = ubuntu(ids);
    await passes(host.step(LINK, { settings: CLOUD }));
    await passes(host.step(LINK, { settings: CLOUD }));
    expect(JSON.parse(host.read(FILE)).network.ethernets).toEqual({
      [id]: {
        match: { macaddress: CLOUD.mac },
        "set-name": "private0",
        optional: true,
        dhcp4: false,
        mtu: 1400,
        addresses: ["10.0.0.5/32"],
        routes: [{ to: "10.0.0.0/16", via: "10.0.0.1", "on-link": true }],
      },
    });
    expect(host.called(/^net/)).toEqual(["netplan generate", "networkctl reload"]);
  });

  test("it is told the default route of a server without a public address", async () => {
    const host = ubuntu();
    await passes(host.step(LINK, { settings: { ...CLOUD, egress: true } }));
    const { routes } = JSON.parse(host.read(FILE)).network.ethernets["00-hetzner-k3s"];
    expect(routes.map(({ to }) => to)).toEqual(["10.0.0.0/16", "0.0.0.0/0"]);
  });

  test("no file that it refuses is left for the next boot", async () => {
    const host = ubuntu().spoil("netplan", failure());
    await refuses(host.step(LINK, { settings: CLOUD }), "netplan refuses the private interface");
    expect(host.has(FILE)).toBe(false);
  });
});

test("no other interface is touched if that one does not appear, in the step or at boot", async () => {
  const host = machine().write("/sys/class/net/eth0/address", "96:00:00:00:00:02\n");
  await refuses(host.step(LINK, { settings: CLOUD }), "private0 has its address");
  await refuses(host.script("link/up.sh"), `no interface with the MAC address ${CLOUD.mac}`);
  expect(changesOn(host)).toEqual([]);
});

test("a Robot server gets a VLAN interface", async () => {
  const host = machine();
  expect(await passes(host.step(LINK, { settings: ROBOT }))).toEqual({
    interface: "eth0.4000",
    address: "10.0.1.5",
  });
  expect(changesOn(host)[0]).toBe("ip link add link eth0 name eth0.4000 type vlan id 4000");
});

test("one that has it keeps it, with its address", async () => {
  const settings = { ...ROBOT, keepAddress: true };
  expect(await passes(machine("10.0.1.9").step(LINK, { settings }))).toEqual({
    interface: "theirs",
    address: "10.0.1.9",
  });
});

test.each([
  ["another address than the spec's", () => machine("10.0.1.9"), false, "and the spec says 10.0.1.5"],
  ["an address outside the vSwitch", () => machine("192.168.0.9"), true, "outside the vSwitch's 10.0.1.0/24"],
  ["no default route", () => machine().spoil("ip route show", "[]"), false, "no IPv4 default route"],
])("one with %s is refused", async (_, make, keepAddress, message) => {
  const host = make();
  await refuses(host.step(LINK, { settings: { ...ROBOT, keepAddress } }), message);
  expect(changesOn(host)).toEqual([]);
});

stopsWithoutAnswer(["ip route show", "ip link show", "ip -4 -json address"], () => {
  const host = machine("10.0.1.5");
  return {
    host,
    run: () => host.step(LINK, { settings: ROBOT }),
    harm: () => (host.has(`${STATE}/link`) ? ["a link"] : []),
  };
});

test("no second address is added if the question for the first fails", async () => {
  const host = machine("10.0.1.5").spoil("ip -oneline", failure());
  await refuses(host.step(LINK, { settings: ROBOT }), "theirs has its address");
  expect(host.called(/address add/)).toEqual([]);
});
