import { ADMIT_PEERS, ROTATE_KEYS, TUNNEL_UP } from "../../components/mesh/steps";
import { passes, refuses } from "./world/expect";
import { failure } from "./world/host";
import { CONFIG, hub, keyOf, listOf, MEMBER, MESH, peer } from "./world/mesh";

const KEY = "/etc/wireguard/wg0.key";
const settings = { interface: "wg0" };
const next = (number) => keyOf(100 + number);
const pending = (number, more) => peer(number, { nextKey: next(number), keyGeneration: 1, ...more });

/** The addresses of each peer in the configuration, by its key. */
function routes(host) {
  const peers = host.read(CONFIG).split("[Peer]").slice(1);
  return Object.fromEntries(
    peers.map((text) => [/PublicKey = (.*)/.exec(text)[1], /AllowedIPs = (.*)/.exec(text)?.[1]]),
  );
}

/** The fakes get no standard input, so here a private key is its own public one. */
function withKeys(host, wg = () => undefined) {
  host
    .write(KEY, `${keyOf(1)}\n`)
    .fake({ wg: (args) => (args[0] === "genkey" ? `${next(1)}\n` : (wg(args) ?? "")) });
  return host.write(
    "/usr/local/bin/wg",
    `#!/bin/sh\n[ "$1" = pubkey ] && exec cat\nexec ${host.path("/usr/bin/wg")} "$@"\n`,
    0o755,
  );
}

describe("a member's next key", () => {
  const up = (host, keyGeneration, once = {}) =>
    passes(host.step(TUNNEL_UP, { settings: { ...MEMBER, keyGeneration }, once }));

  test("is made once, is not used yet, and is dropped when the generation is put back", async () => {
    const host = withKeys(hub({}));
    for (const keyGeneration of [1, 2])
      expect(await up(host, keyGeneration)).toEqual({
        publicKey: next(1),
        previousKey: keyOf(1),
        keyGeneration,
      });
    expect([host.called(/genkey/).length, host.read(CONFIG)]).toEqual([
      1,
      expect.stringContaining(`PrivateKey = ${keyOf(1)}`),
    ]);
    expect([await up(host, undefined), host.has(`${KEY}.next`)]).toEqual([{ publicKey: keyOf(1) }, false]);
  });

  test("is used at once after a restore, while a hub that has not switched keeps its key", async () => {
    const host = withKeys(hub({ b: peer(2, { hub: true }) })).write(`${MESH}/generation`, "0\n");
    const hubs = { b: peer(2, { hub: true, publicKey: next(2), previousKey: keyOf(2) }) };
    expect(await up(host, 1, { generation: 5, hubs })).toEqual({ publicKey: next(1), keyGeneration: 1 });
    expect(routes(host)).toEqual({ [keyOf(2)]: "10.0.0.2/32", [next(2)]: undefined });
  });
});

describe("admitting", () => {
  const rotated = (number, more) =>
    peer(number, { publicKey: next(number), previousKey: keyOf(number), keyGeneration: 1, ...more });
  const admit = (host, members, owner) =>
    host.step(ADMIT_PEERS, { settings: { ...settings, owner }, input: { members } });

  test("lists the next key as a peer without addresses", async () => {
    const host = hub({ w1: peer(11) });
    await passes(admit(host, { w1: rotated(11) }));
    expect(routes(host)).toEqual({ [keyOf(11)]: "10.0.0.11/32", [next(11)]: undefined });
  });

  test("never brings back the old key of a member that has switched, or that this hub does not know", async () => {
    const host = hub({ w1: peer(11, { publicKey: next(11) }) });
    await passes(admit(host, { w1: rotated(11), w2: rotated(12) }));
    expect(routes(host)).toEqual({ [next(11)]: "10.0.0.11/32", [next(12)]: "10.0.0.12/32" });
  });

  test("refuses a newcomer of the stack while a hub has yet to switch, and takes the autoscaler's", async () => {
    const host = hub({ b: pending(2, { hub: true }), w1: peer(11) });
    await refuses(
      admit(host, { w1: rotated(11), w2: peer(12) }),
      /^w2 would join while the hubs' keys are being rotated/,
    );
    expect(listOf(host).w2).toBeUndefined();
    await passes(admit(host, { w3: peer(13) }, "autoscaler"));
  });
});

test("the follower gives a member's addresses to its next key at that key's first handshake, and not before", async () => {
  const shaken = `${keyOf(11)}\t5\n${next(11)}\t7\n${keyOf(12)}\t5\n${next(12)}\t0\n`;
  const host = withKeys(hub({ w1: pending(11), w2: pending(12) }), ([verb]) =>
    verb === "show" ? shaken : undefined,
  );
  host.write(`${MESH}/awaited`, `${next(11)}\n${next(12)}\n`).spoil("sleep", failure());
  await host.script("mesh/follow.sh", ["wg0"], { env: { RANGE: "10.0.0.0/10" } });
  expect(routes(host)).toEqual({
    [next(11)]: "10.0.0.11/32",
    [keyOf(12)]: "10.0.0.12/32",
    [next(12)]: undefined,
  });
});

describe("the rotation", () => {
  /** Each member answers unless it is `silent`, and switches when told unless it is `deaf`. */
  function rotating({ silent = [], deaf = [], more = {} } = {}) {
    const numbers = { b: 2, w1: 11, w2: 12 };
    // Greetings are real packets, so they stay on this machine.
    const local = (number, changes) => pending(number, { addresses: [`127.0.0.${number}`], ...changes });
    const members = {
      a: local(1, { hub: true }),
      b: local(2, { hub: true }),
      w1: local(11),
      w2: local(12, { endpoint: undefined }),
      ...more,
    };
    const told = [];
    let bytes = 0;
    const host = withKeys(hub(members), ([verb]) => {
      const heard = Object.keys(numbers).filter((name) => !silent.includes(name));
      if (verb === "show")
        return heard
          .flatMap((name) => [keyOf, next].map((key) => `${key(numbers[name])}\t${++bytes}\t1\n`))
          .join("");
      const [name] = Object.entries(listOf(host)).find(([, entry]) => (entry.roaming ?? entry).switch) ?? [];
      if (name && !told.includes(name)) told.push(name);
      if (numbers[name] && !deaf.includes(name)) host.write(`${MESH}/switched`, `${next(numbers[name])}\n`);
    });
    host.write(`${KEY}.next`, `${next(1)}\n`).write(`${MESH}/next-key-generation`, "1\n");
    return {
      host,
      told,
      silent,
      run: () =>
        host.step(ROTATE_KEYS, { settings: { ...settings, keyGeneration: 1 }, input: { admitted: [] } }),
    };
  }

  test("goes member by member, the hubs last and this one last of all, and leaves only the new keys", async () => {
    const { host, told, run } = rotating();
    await passes(run());
    expect(told).toEqual(["w1", "w2", "b", "a"]);
    expect([host.read(KEY), Object.keys(routes(host))]).toEqual([next(1), [next(2), next(11), next(12)]]);
  });

  test("once it is through, a member that is down is no obstacle", async () => {
    const { run, silent } = rotating();
    await passes(run());
    silent.push("w1");
    await passes(run());
  });

  test.each([
    ["does not answer", { silent: ["w2"] }, "No key changes while one is down", []],
    [
      "has made no next key",
      { more: { w3: peer(13, { addresses: ["127.0.0.13"] }) } },
      "w3 has generated no new key",
      [],
    ],
    ["does not switch", { deaf: ["w1"] }, "w1 uses its new key", ["w1"]],
  ])("no hub switches if a member %s", async (_, faults, message, expected) => {
    const { host, told, run } = rotating(faults);
    await refuses(run(), message);
    expect([told, host.read(KEY)]).toEqual([expected, keyOf(1)]);
  });
});
