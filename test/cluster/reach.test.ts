import { parse } from "yaml";
import { Cluster } from "../../components/index";
import { plannedNames } from "../../components/plan/live/names";
import { planCluster } from "../../components/plan/plan";
import { ifKnown } from "../../components/pulumi/known";
import { newWorld } from "../checks/world";
import { preview, unwrap } from "../mocks";
import { BEHIND_GATEWAY, HIDDEN, HOST, PEER_KEYS, POOL, spec } from "../plan/specs";
import { previewBetween, reviewOf } from "../review/previews";
import { ACCESS_KEY } from "../steps";

const EGRESS = "192.0.2.110";
const laptop = { publicKey: PEER_KEYS[0] };
const OPEN = { ssh: ["192.0.2.1"], api: ["192.0.2.1"], nodePorts: [], peers: { laptop } };
const CLOSED = { access: { ...OPEN, ssh: [], api: [] }, checks: { skip: ["access"] } };
const THREE = { controlPlanes: { main: { ...POOL, count: 3 } } };
const argsOf = (changes) => spec({ hcloudToken: "t".repeat(64), ...changes });
const planOf = (changes) => planCluster(argsOf(changes), "default");

const outputsOf = ({ type, inputs }) =>
  type.endsWith(":PrimaryIp") ? { ipAddress: EGRESS, location: inputs.location } : {};
const build = (changes, options) =>
  preview(() => new Cluster("shop", argsOf(changes)), { outputsOf, ...options });
const connectionOf = (resources, pattern) =>
  unwrap(resources.find(({ name }) => pattern.test(name)).inputs.connection);

/** The steps that an update would run, by their names. */
async function stepsBetween(before, after) {
  const { steps } = await previewBetween(before, after);
  return steps
    .filter(({ op, urn }) => op !== "same" && urn.includes("command:remote"))
    .map(({ urn }) => urn.split("::").at(-1));
}

describe("behind a gateway", () => {
  const changes = { ...BEHIND_GATEWAY, controlPlanes: { main: HIDDEN } };

  test("servers have no public address and no firewall, and every step goes through it with both keys pinned", async () => {
    const { resources, result } = await build(changes);
    const servers = resources.filter(
      ({ type, name }) => type.endsWith(":Server") && !name.includes("gateway"),
    );
    expect(servers.map(({ inputs }) => [inputs.publicNets, inputs.firewallIds])).toEqual(
      Array(2).fill([[{ ipv4Enabled: false, ipv6Enabled: false }], []]),
    );
    expect(parse(unwrap(servers[0].inputs.userData)).write_files[0].content).toContain(
      "set -- '10.0.0.1' '185.12.64.1' '185.12.64.2'",
    );
    const steps = resources.filter(
      ({ type, name }) => type.startsWith("command:remote") && !name.includes("gateway"),
    );
    for (const { inputs } of steps) {
      const pinned = expect.stringMatching(/^(ssh|ecdsa)-/);
      expect(unwrap(inputs.connection)).toMatchObject({
        host: expect.stringMatching(/^10\./),
        hostKey: pinned,
        proxy: { hostKey: pinned },
      });
    }
    expect(steps.length).toBeGreaterThan(10);
    expect(parse(await ifKnown(result.kubeconfig)).clusters[0].cluster.server).toBe(`https://${EGRESS}:6443`);
  });

  test("no server depends on the gateway's, which is deleted first", async () => {
    const { resources } = await build(changes);
    const servers = resources.filter(({ type }) => type.endsWith(":Server"));
    expect(
      servers
        .flatMap(({ dependencies }) => dependencies)
        .filter((urn) => /Server::|Command::shop-gateway/.test(urn)),
    ).toEqual([]);
  });
});

test.each([
  [
    "a closed private cluster",
    { ...BEHIND_GATEWAY, ...CLOSED, workers: { burst: { ...HIDDEN, autoscale: { max: 2 } } } },
  ],
  ["a closed mesh", CLOSED],
])("every object that %s names at Hetzner is among those whose names are checked", async (_, changes) => {
  const made = (await build(changes)).resources.filter(
    ({ type, inputs }) => type.startsWith("hcloud:") && inputs.name,
  );
  expect(made.map(({ inputs }) => inputs.name).sort()).toEqual(
    Object.values(plannedNames(planOf(changes)))
      .flat()
      .sort(),
  );
});

test("a foreign host does not fall back on Hetzner's resolvers, which would not answer it", async () => {
  const { resources } = await build({ hosts: { gpu: HOST } });
  const joins = resources
    .filter(({ name }) => name.includes("workers-join"))
    .sort((a, b) => a.name.localeCompare(b.name));
  expect(joins.map(({ inputs }) => inputs.create.includes("185.12.64.1"))).toEqual([true, false]);
});

describe("with peers", () => {
  test("a closed mesh's firewalls let the coordinator in themselves, since the provider would take a selected one off again", async () => {
    const labels = { "hetzner-k3s/cluster": "shop" };
    const servers = planOf(THREE).nodes.map(({ name }, index) => ({
      name,
      labels,
      status: "running",
      ipv4Address: `203.0.113.${index + 7}`,
    }));
    const { resources } = await build({ ...THREE, ...CLOSED }, { world: newWorld({ servers }) });
    const firewalls = resources.filter(({ type }) => type.endsWith(":Firewall")).map(({ inputs }) => inputs);
    expect(
      firewalls.map(({ applyTos, rules }) => [applyTos, rules.find(({ port }) => port === "22").sourceIps]),
    ).toEqual(Array(2).fill([undefined, ["203.0.113.7/32"]]));
  });

  test("a closed mesh is entered at the coordinator's node IP, but for that one's own first contact", async () => {
    const { resources, result } = await build({ ...THREE, ...CLOSED });
    const [entrance] = planOf(THREE).nodes[0].nodeIps;
    expect(
      [/main-\w+-1-contact/, /main-\w+-2-contact/, /workers-join/, /retire/].map(
        (name) => connectionOf(resources, name).proxy?.host,
      ),
    ).toEqual([undefined, entrance, entrance, entrance]);
    expect(parse(await ifKnown(result.kubeconfig)).clusters[0].cluster.server).toBe(
      `https://${entrance}:6443`,
    );
    const config = await ifKnown(result.peers.laptop.config);
    expect(config.match(/^(PublicKey|AllowedIPs|PrivateKey).*/gm).slice(0, 2)).toEqual([
      `PublicKey = ${ACCESS_KEY}`,
      `AllowedIPs = ${entrance}/32`,
    ]);
    expect(config.match(/\[Peer\]/g)).toHaveLength(3);
  });

  test.each([
    ["closing a mesh", { ...THREE, access: OPEN }, { ...THREE, ...CLOSED }],
    ["closing a private cluster", { ...BEHIND_GATEWAY, access: OPEN }, { ...BEHIND_GATEWAY, ...CLOSED }],
    [
      "another jump host",
      { ...THREE, ...CLOSED },
      { ...THREE, ...CLOSED, coordinator: planOf(THREE).nodes[1].name },
    ],
  ])("%s runs only steps that act on the whole cluster, or on the gateway", async (_, before, after) => {
    const run = await stepsBetween(before, after);
    expect(run).toContain("shop-workers-retire");
    expect(run.filter((name) => /shop-(main|eu)-/.test(name))).toEqual([]);
  });

  test("a step whose way may change is replaced when it does run, and by a new host too", async () => {
    const { resources } = await preview(
      (opts) => new Cluster("shop", argsOf({ ...THREE, access: OPEN }), opts),
    );
    const ignoring = resources.filter(
      ({ type, ignoreChanges }) =>
        type === "command:remote:Command" &&
        ignoreChanges.includes("connection") &&
        !ignoreChanges.includes("stdin"),
    );
    expect(ignoring.length).toBeGreaterThan(10);
    for (const { inputs, opts } of ignoring)
      expect([inputs.triggers.length > 0, opts.replaceOnChanges]).toEqual([
        true,
        expect.arrayContaining(["create", "update", "stdin"]),
      ]);
  });
});

describe("review", () => {
  const dangersBetween = async (before, after) =>
    reviewOf(await previewBetween(before, after)).dangers.map(({ title, text }) => `${title}: ${text}`);
  const having = (peers) => ({ access: { ...OPEN, peers } });

  test.each([
    [
      "a first peer",
      having({}),
      having({ laptop }),
      `New access: the peer \`laptop\` with the key \`${laptop.publicKey}\` reaches SSH and the API`,
    ],
    [
      "another key",
      having({ laptop }),
      having({ laptop: { publicKey: PEER_KEYS[1] } }),
      "New access: the peer `laptop` with the key",
    ],
    [
      "another port",
      having({ laptop }),
      having({ laptop: { ...laptop, udpPorts: [53] } }),
      "New access: the peer `laptop` reaches `udp/53` too",
    ],
    [
      "a peer on a gateway",
      { ...BEHIND_GATEWAY, ...having({}) },
      { ...BEHIND_GATEWAY, ...having({ laptop }) },
      "New access: the peer `laptop` with",
    ],
    ["a foreign host", {}, { hosts: { gpu: HOST } }, "New access: the foreign host `shop-host-gpu` joins"],
  ])("reports %s", async (_, before, after, start) => {
    expect((await dangersBetween(before, after)).map((text) => text.slice(0, start.length))).toEqual([start]);
  });

  test.each([
    ["a renamed peer", having({ laptop }), having({ other: laptop })],
    ["a removed one", having({ laptop }), having({})],
    ["closing", having({ laptop }), CLOSED],
  ])("finds no danger in %s", async (_, before, after) => {
    expect(await dangersBetween(before, after)).toEqual([]);
  });
});
