import { FORWARD } from "../../components/gateway/steps";
import { TUNNEL_UP } from "../../components/mesh/steps";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host, STATE } from "./world/host";
import { keyOf, MEMBER, member } from "./world/mesh";

const CONFIG = "/etc/wireguard/wg-access.conf";
const LIMITS = "/etc/ssh/sshd_config.d/00-hetzner-k3s.conf";
const HAPROXY = "/etc/haproxy/haproxy.cfg";

const peer = (number, ports) => ({
  publicKey: keyOf(number),
  address: `10.44.0.${number}`,
  tcpPorts: [],
  udpPorts: [],
  ...ports,
});
const accessFor = (peers) => ({
  ...{ interface: "wg-access", port: 51821, mtu: 1280, address: "10.44.0.1/16", target: "10.0.0.1/32" },
  ...{ tcpPorts: ["22", "6443"], peers },
});
const machine = () => member().fake({ nft: () => "", sysctl: () => "", haproxy: () => "" });
const peersOf = (host) => host.read(CONFIG).match(/(?<=^# )\w+$/gm);
const rulesOf = (host, table, pattern) =>
  host
    .read(`${STATE}/${table}.nft`)
    .split("\n")
    .filter((line) => pattern.test(line));

describe("the peers' tunnel", () => {
  const up = (host, peers) =>
    host.step(TUNNEL_UP, { settings: { ...MEMBER, access: peers && accessFor(peers) } });

  test("has its rules before it comes up, and gives each peer only its own address and ports", async () => {
    const host = machine();
    const result = await passes(
      up(host, { a: peer(7, { tcpPorts: ["80-90"], udpPorts: ["53"] }), b: peer(8) }),
    );
    expect(result.accessKey).toBe(keyOf(1));
    expect(host.called(/^nft --file|start wg-quick@wg-access/).map((call) => call.split(" ")[0])).toEqual([
      "nft",
      "systemctl",
    ]);
    expect(host.read(CONFIG).match(/AllowedIPs.*/g)).toEqual([
      "AllowedIPs = 10.44.0.7/32",
      "AllowedIPs = 10.44.0.8/32",
    ]);
    expect(rulesOf(host, "access", /dport|drop/)).toEqual([
      "ip daddr != 10.0.0.1/32 drop",
      "tcp dport 22 accept",
      "tcp dport 6443 accept",
      "ip saddr 10.44.0.7 tcp dport 80-90 accept",
      "ip saddr 10.44.0.7 udp dport 53 accept",
      "drop",
      'oifname "wg-access" ct state new drop',
    ]);
  });

  test("loses a peer with no restart, also if the rest of the step fails", async () => {
    const host = machine();
    await passes(up(host, { a: peer(7), b: peer(8) }));
    host.calls.length = 0;
    await refuses(
      up(host.spoil("systemctl start hetzner-k3s-mesh", failure()), { a: peer(7) }),
      "the tunnel wg0 is up",
    );
    expect([
      peersOf(host),
      host.called(/wg-access/).filter((call) => /^wg |stop|restart/.test(call)),
    ]).toEqual([["a"], [`wg syncconf wg-access ${CONFIG}.sync`]]);
    expect(host.called(/genkey|ssh\.service/)).toEqual([]);
  });

  test("goes with the last peer, and so does its key", async () => {
    const host = machine();
    await passes(up(host, { a: peer(7) }));
    expect(await passes(up(host))).toEqual({ publicKey: keyOf(1) });
    expect([
      host.units["wg-quick@wg-access"],
      host.has("/etc/wireguard/wg-access.key"),
      host.has(CONFIG),
    ]).toEqual([undefined, false, false]);
  });

  test.each([[{ a: peer(7) }], [undefined]])(
    "leaves another's interface of that name alone, with the peers %j",
    async (peers) => {
      const host = machine().write(CONFIG, "theirs");
      await (peers
        ? refuses(up(host, peers), "the interface wg-access belongs to something else")
        : passes(up(host)));
      expect([host.read(CONFIG), host.called(/wg-access/)]).toEqual(["theirs", []]);
    },
  );

  test("that does not start fails the step", () =>
    refuses(
      up(machine().spoil("systemctl start wg-quick@wg-access", failure()), { a: peer(7) }),
      "the tunnel wg-access is up",
    ));

  stopsWithoutAnswer(
    ["nft --file", "jq rules"],
    () => {
      const host = machine();
      return {
        host,
        run: () => up(host, { a: peer(7) }),
        harm: () => host.called(/start wg-quick@wg-access/),
      };
    },
    ["fails"],
  );
});

describe("the gateway", () => {
  const SERVERS = ["b", "a"].map((name, index) => ({ name, address: `10.0.0.${index + 5}` }));
  const forward = (host, changes) =>
    host.step(FORWARD, {
      settings: { interface: "lan", range: "10.0.0.0/16", apiPort: 6443, apiServers: [], ...changes },
    });
  const gateway = () => machine().spoil("systemctl reload-or-restart", "");

  test("forwards only for its Network, and only once its rules are in force", async () => {
    const host = machine();
    expect(await passes(forward(host))).toEqual({});
    expect(host.called(/^(nft|sysctl|haproxy)/).map((call) => call.split(" ")[0])).toEqual(["nft", "sysctl"]);
    expect(rulesOf(host, "gateway", /policy drop|iifname/)).toEqual([
      "type filter hook forward priority filter; policy drop;",
      'iifname "lan" ip saddr 10.0.0.0/16 oifname != "lan" ip daddr != 169.254.0.0/16 accept',
    ]);
    expect(host.read(LIMITS)).toMatch(/^MaxStartups 300:/);
  });

  test("prefers the first control plane, and stops serving the API when none is left", async () => {
    const host = gateway();
    await passes(forward(host, { apiServers: SERVERS }));
    expect(host.read(HAPROXY).match(/(?<=^ {2}server ).*/gm)).toEqual([
      "b 10.0.0.5:6443",
      "a 10.0.0.6:6443 backup",
    ]);
    await passes(forward(host));
    expect(host.called(/disable.*haproxy/)).toHaveLength(1);
  });

  test("keeps HAProxy as it is if that refuses the new configuration", async () => {
    const host = machine().write(HAPROXY, "earlier").spoil("haproxy", failure());
    await refuses(forward(host, { apiServers: SERVERS }), "HAProxy refuses its new configuration");
    expect([host.read(HAPROXY), host.called(/^systemctl.*haproxy/)]).toEqual(["earlier", []]);
  });
});

describe("a server without a public address", () => {
  /** DHCP answers after `late` attempts at the route. */
  function booting(late) {
    const host = new Host().write("/etc/resolv.conf", "nameserver 10.0.2.3\n");
    return host.fake({
      ip: ([first]) => (first === "route" && host.called(/replace/).length < late ? failure() : ""),
    });
  }
  const boot = (host) => host.script("cloud/egress.sh", ["10.0.0.1", "192.0.2.53", "192.0.2.54"]);

  test("gets a default route at every boot, and its resolvers at the first", async () => {
    const host = booting(1);
    await passes(boot(host));
    expect(host.read("/etc/resolv.conf")).toBe("nameserver 192.0.2.53\nnameserver 192.0.2.54");
    await passes(boot(host.write("/etc/resolv.conf", "their own")));
    expect([
      host.read("/etc/resolv.conf"),
      host.called(/^ip route replace default via 10.0.0.1$/).length,
    ]).toEqual(["their own", 3]);
  });

  test("tells systemd-resolved, where that runs", async () => {
    const host = booting(0).mkdir("/run/systemd/resolve");
    await passes(boot(host));
    expect([
      host.read("/etc/systemd/resolved.conf.d/hetzner-k3s.conf"),
      host.read("/etc/resolv.conf"),
    ]).toEqual(["[Resolve]\nDNS=192.0.2.53 192.0.2.54", "nameserver 10.0.2.3"]);
  });

  test("gives up on a router that never appears, so that cloud-init ends", () =>
    refuses(boot(booting(Infinity)), "the Network's router 10.0.0.1 is on no link"));
});
