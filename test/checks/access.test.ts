import { EventEmitter } from "node:events";
import net from "node:net";
import { runChecks } from "../../components/checks/run";
import { formatProblem } from "../../components/plan/base/problems";
import { planCluster } from "../../components/plan/plan";
import { BEHIND_GATEWAY, PEER_KEYS, POOL, spec } from "../plan/specs";
import { answerInProcess, newWorld, TOKEN } from "./world";

const OURS = { "hetzner-k3s/cluster": "shop" };
const peers = { a: { publicKey: PEER_KEYS[0] }, b: { publicKey: PEER_KEYS[1] } };
const closed = (more) => ({ access: { ssh: [], api: [], peers, ...more } });
const planOf = (changes) => planCluster(spec(changes), "default");
const [{ address: A }] = planOf(closed()).peers;

afterEach(() => jest.restoreAllMocks());

/** `built` is the spec whose servers exist. This machine reaches the tunnel's far end from `source`, if at all. */
async function check(changes, built, source, { stage = "update", firewalls = [] } = {}) {
  const plan = built && planOf(built);
  const names = plan ? [...plan.nodes, ...(plan.gateway ? [{ ...plan.gateway, role: "gateway" }] : [])] : [];
  const servers = names.map(({ name, role }) => ({
    name,
    status: "running",
    labels: { ...OURS, "hetzner-k3s/role": role },
  }));
  answerInProcess(newWorld({ servers, firewalls }));
  const dialled = [];
  jest.spyOn(net, "connect").mockImplementation(({ host, port }) => {
    dialled.push(`${host}:${port}`);
    const socket = Object.assign(new EventEmitter(), { localAddress: source, destroy: () => undefined });
    setImmediate(() => socket.emit(source ? "connect" : "timeout"));
    return socket;
  });
  const sources = { stage, cloud: { token: TOKEN }, servers: async () => servers, robot: async () => [] };
  const { results, narrowed } = await runChecks(planOf(changes), sources);
  const { findings } = results.find((result) => result.check === "access");
  return { dialled, narrowed, said: findings.map((one) => `${one.severity} ${formatProblem(one)}`).join() };
}

test.each([
  [
    "a first update",
    closed(),
    undefined,
    "access.ssh: the list is empty, and a new cluster has no WireGuard tunnel",
  ],
  [
    "one that closes only the API",
    closed({ ssh: ["192.0.2.1"] }),
    undefined,
    "access.api: the list is empty, and a new cluster",
  ],
  [
    "a coordinator that is new",
    { ...closed(), controlPlanes: { a: POOL, main: POOL } },
    {},
    "coordinator: shop-a-",
  ],
  [
    "a new gateway",
    { ...BEHIND_GATEWAY, ...closed(), gateway: { ...POOL, generation: 1 } },
    BEHIND_GATEWAY,
    "access.ssh: the list is empty, and the gateway",
  ],
])("%s is refused in a preview too", async (_, changes, built, start) => {
  expect((await check(changes, built, A, { stage: "preview" })).said).toMatch(new RegExp(`^error ${start}`));
});

test.each([
  ["a peer that stays", closed(), A, /^$/],
  ["a machine that another one routes into the tunnel", closed(), "172.31.255.254", /^$/],
  ["a machine without the tunnel", closed(), undefined, /^error access.ssh: .* would be locked out/],
  [
    "the peer that is removed",
    closed({ peers: { b: peers.b } }),
    A,
    /^error access.peers: this machine is the peer at/,
  ],
  [
    "the same with the check skipped",
    { ...closed({ peers: { b: peers.b } }), checks: { skip: ["access"] } },
    A,
    /^$/,
  ],
])("an update from %s", async (_, changes, source, said) => {
  expect((await check(changes, {}, source)).said).toMatch(said);
});

test.each([
  ["WireGuard for peers", /^error access.peers: the last peer is removed/],
  ["ICMP", /^$/],
])("with no range and no peer, where the firewall has a rule for %s", async (description, said) => {
  const firewalls = [{ name: "ours", labels: OURS, rules: [{ description, source_ips: ["0.0.0.0/0"] }] }];
  expect((await check(closed({ peers: {} }), {}, A, { firewalls })).said).toMatch(said);
});

test("a preview, which may run elsewhere, only warns", async () => {
  const { said, dialled } = await check({ ...BEHIND_GATEWAY, ...closed() }, BEHIND_GATEWAY, undefined, {
    stage: "preview",
  });
  expect([said.split(" ")[0], dialled]).toEqual(["warning", ["10.0.128.1:22"]]);
});

test.each([
  [["192.0.2.0/24"], ["192.0.2.1"], []],
  [["192.0.2.1"], ["192.0.2.2"], ["ssh", "api"]],
])(
  "with the lists %j and %j, those that lose a range are %j, and nothing is dialled",
  async (ssh, api, narrowed) => {
    const rules = [
      { description: "SSH", source_ips: ["192.0.2.1/32", "192.0.2.2/32"] },
      { description: "Kubernetes API", source_ips: ["192.0.2.1/32"] },
    ];
    const firewalls = [
      { name: "ours", labels: OURS, rules },
      { name: "theirs", labels: {}, rules: [{ ...rules[0], source_ips: ["0.0.0.0/0"] }] },
    ];
    expect(await check({ access: { ssh, api } }, {}, A, { stage: "preview", firewalls })).toEqual({
      narrowed,
      dialled: [],
      said: "",
    });
  },
);
