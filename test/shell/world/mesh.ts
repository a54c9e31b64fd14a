import { Host, STATE } from "./host";

export const MESH = `${STATE}/mesh/wg0`;
export const CONFIG = "/etc/wireguard/wg0.conf";

export const keyOf = (number) => Buffer.alloc(32, number).toString("base64");

export function peer(number, changes) {
  return {
    publicKey: keyOf(number),
    endpoint: `192.0.2.${number}:51820`,
    addresses: [`10.0.0.${number}/32`],
    hub: false,
    ...changes,
  };
}

/** The settings of the tunnel on `a`. */
export const MEMBER = {
  interface: "wg0",
  addresses: ["10.0.0.1/10"],
  cidrs: ["10.0.0.0/10"],
  endpoint: "192.0.2.1:51820",
  port: 51820,
  rosterPort: 51821,
  mtu: 1420,
  hub: false,
};

/** A host that has WireGuard's programs. */
export function member() {
  return new Host().fake({
    wg: ([verb]) => ({ genkey: "private\n", pubkey: `${keyOf(1)}\n`, syncconf: "" })[verb],
    ip: () => "",
    curl: () => undefined,
    "wg-quick": () => undefined,
  });
}

export const listOf = (host) => JSON.parse(host.read(`${MESH}/public/roster.json`)).members;

/** The hub `a`, whose list has itself and `members`. `theirs` is what the other hubs serve. */
export function hub(members, theirs) {
  const host = member();
  const all = { a: peer(1, { hub: true }), ...members };
  const list = Object.fromEntries(
    Object.entries(all).map(([name, entry]) => [name, { version: 1, ...entry }]),
  );
  host
    .write(`${MESH}/public/roster.json`, JSON.stringify({ members: list }))
    .write(`${MESH}/hubs`, theirs ? "10.0.0.2\n" : "\n");
  host
    .write(`${MESH}/self.json`, JSON.stringify({ name: "a", ...MEMBER }))
    .write(`${MESH}/environment`, "ROSTER_PORT=51821\n");
  host.write("/etc/wireguard/wg0.key", "private\n").mkdir("/sys/class/net/wg0");
  return host.fake({
    curl(args) {
      if (theirs === undefined) return "304";
      const after = (flag) => args[args.indexOf(flag) + 1];
      host.write(after("--output"), theirs).write(after("--etag-save"), "tag");
      return "200";
    },
  });
}
