import { ADMIT_PEERS, PRUNE_PEERS, TUNNEL_UP } from "../../components/mesh/steps";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure } from "./world/host";
import { CONFIG, hub, keyOf, listOf, MEMBER, member, MESH, peer } from "./world/mesh";

const settings = { interface: "wg0" };

const peersOf = (host) => [...host.read(CONFIG).matchAll(/^# (\S+)$/gm)].map(([, name]) => name);

describe("a tunnel", () => {
  const up = (host, changes, once = {}) =>
    host.step(TUNNEL_UP, { settings: { ...MEMBER, ...changes }, once });

  test("comes up with the hubs as its peers, and keeps its key", async () => {
    const host = member();
    const once = { generation: 0, hubs: { b: peer(2, { hub: true }) } };
    expect(await passes(up(host, {}, once))).toEqual({ publicKey: keyOf(1) });
    await passes(up(host, { mtu: 1400 }));
    expect([peersOf(host), host.called(/^wg genkey/).length, host.units["wg-quick@wg0"]]).toEqual([
      ["b"],
      1,
      "active",
    ]);
    expect(host.called(/(stop|restart) wg-quick/)).toEqual([]);
  });

  test("takes other hubs only with a new generation", async () => {
    const host = member();
    await passes(up(host, {}, { generation: 0, hubs: { b: peer(2, { hub: true }) } }));
    await passes(up(host, {}, { generation: 1, hubs: { c: peer(3, { hub: true }) } }));
    expect(peersOf(host)).toEqual(["c"]);
  });

  test("is not renumbered, as it would be by a second stack on the same host", () =>
    refuses(up(hub({}), { addresses: ["10.0.0.9/10"] }), "cannot be renamed or renumbered"));

  test("does not take another's interface", async () => {
    const host = member().write(CONFIG, "theirs");
    await refuses(up(host), "the interface wg0 belongs to something else");
    expect(host.read(CONFIG)).toBe("theirs");
  });

  test("that does not start fails the step", () =>
    refuses(up(member().spoil("systemctl start", failure())), "the tunnel wg0 is up"));

  test("needs its programs", () =>
    refuses(
      up(
        member()
          .remove("/usr/bin/wg-quick")
          .fake({ "apt-get": () => failure() }),
      ),
      "apt installs wireguard-tools",
    ));
});

describe("admitting", () => {
  const admit = (host, members, owner) =>
    host.step(ADMIT_PEERS, { settings: { ...settings, owner }, input: { members } });

  test("adds a peer with its owner, removes nobody, and restarts nothing", async () => {
    const host = hub({ w1: peer(11) });
    await passes(admit(host, { w2: peer(12) }));
    expect([peersOf(host), listOf(host).w2.owner]).toEqual([["w1", "w2"], "stack"]);
    expect(host.calls).toEqual([`wg syncconf wg0 ${CONFIG}.sync`]);
  });

  test.each([
    [
      "an address that is taken",
      { w2: peer(12, { addresses: ["10.0.0.11/32"] }) },
      undefined,
      "w1 and w2 would both have 10.0.0.11/32",
    ],
    [
      "a key that is taken",
      { w2: peer(12, { publicKey: keyOf(11) }) },
      undefined,
      "w1 and w2 would both have",
    ],
    [
      "the name of another owner's peer",
      { w1: peer(12) },
      "autoscaler",
      "the mesh already has w1, which another owner admitted",
    ],
  ])("refuses %s", async (_, members, owner, message) => {
    const host = hub({ w1: peer(11) });
    await refuses(admit(host, members, owner), message);
    expect(host.called(/^wg/)).toEqual([]);
  });

  test("knows what only another hub has seen", () =>
    refuses(
      admit(hub({}, JSON.stringify({ members: { w1: { ...peer(11), version: 2 } } })), { w2: peer(11) }),
      "would both have",
    ));

  test("passes over a hub that is down", () =>
    passes(admit(hub({}, "{}").spoil("curl", failure()), { w1: peer(11) })));

  test.each(["<html>", "", "{}"])("stops if a hub serves %j", async (theirs) => {
    const host = hub({}, theirs || "\n");
    await refuses(admit(host, { w1: peer(11) }), /failed/);
    expect(Object.keys(listOf(host))).toEqual(["a"]);
  });

  stopsWithoutAnswer(["jq of_others", "jq clashes"], () => {
    const host = hub({});
    return { host, run: () => admit(host, { w1: peer(11) }), harm: () => host.called(/^wg/) };
  });
});

describe("pruning", () => {
  const prune = (host, wanted, owner) =>
    host.step(PRUNE_PEERS, { settings: { ...settings, owner }, input: { wanted, admitted: [] } });
  const mixed = () =>
    hub({
      w1: peer(11),
      w2: peer(12, { owner: "stack" }),
      w3: peer(13, { owner: "autoscaler" }),
      w4: peer(14),
    });

  test.each([
    ["the stack revokes its own peers and those with no owner", ["a", "w4"], undefined, ["w3", "w4"]],
    ["another owner revokes only its own", [], "autoscaler", ["w1", "w2", "w4"]],
  ])("%s", async (_, wanted, owner, left) => {
    const host = mixed();
    await passes(prune(host, wanted, owner));
    expect(peersOf(host)).toEqual(left);
  });

  test("with an empty list revokes nobody", async () => {
    const host = mixed();
    await refuses(prune(host, []), "lacks this hub itself, so no key was revoked");
    expect(host.called(/^wg/)).toEqual([]);
  });
});

test("the follower takes later entries, and an earlier list brings no revoked peer back", async () => {
  const theirs = { w1: { ...peer(11), version: 1 }, w2: { ...peer(12), version: 1 } };
  const host = hub({ w1: { version: 2, revoked: true } }, JSON.stringify({ members: theirs })).spoil(
    "sleep",
    failure(),
  );
  await host.script("mesh/follow.sh", ["wg0"], { env: { RANGE: "10.0.0.0/10" } });
  expect(peersOf(host)).toEqual(["w2"]);
  expect(host.calls).toContain("ip route replace unreachable 10.0.0.0/10 metric 4096");
});

describe("a member behind NAT", () => {
  const roaming = peer(11, { endpoint: undefined });
  const admit = (host, members) => passes(host.step(ADMIT_PEERS, { settings, input: { members } }));
  const prune = (host, wanted) =>
    passes(host.step(PRUNE_PEERS, { settings, input: { wanted, admitted: [] } }));

  test("has no endpoint on the others, and looks revoked to a runtime that would write a broken one", async () => {
    const host = hub({});
    await admit(host, { home: roaming });
    expect([peersOf(host), host.read(CONFIG).includes("Endpoint")]).toEqual([["home"], false]);
    const { home } = listOf(host);
    expect(Object.keys(home).sort()).toEqual(["revoked", "roaming", "version"]);
    await admit(host, { home: roaming });
    expect(listOf(host).home).toEqual(home);
  });

  test("keeps its address from others, and is revoked like them", async () => {
    const host = hub({});
    await admit(host, { home: roaming });
    await refuses(
      host.step(ADMIT_PEERS, { settings, input: { members: { w1: peer(11) } } }),
      "home and w1 would both have",
    );
    await prune(host, ["a", "home"]);
    expect(peersOf(host)).toEqual(["home"]);
    await prune(host, ["a"]);
    expect([peersOf(host), listOf(host).home.roaming]).toEqual([[], undefined]);
  });

  test("keeps a path open to each peer, until it is no longer behind NAT", async () => {
    const host = member();
    const once = { generation: 0, hubs: { b: peer(2, { hub: true, addresses: ["10.0.0.2"] }) } };
    const state = () => [host.read(CONFIG).match(/PersistentKeepalive.*/g), host.read(`${MESH}/greet`)];
    await passes(host.step(TUNNEL_UP, { settings: { ...MEMBER, endpoint: undefined, keepalive: 25 }, once }));
    expect(state()).toEqual([["PersistentKeepalive = 25"], "10.0.0.2"]);
    await passes(host.step(TUNNEL_UP, { settings: MEMBER }));
    expect(state()).toEqual([["PersistentKeepalive = 0"], ""]);
  });
});
