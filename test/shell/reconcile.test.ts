import { localVolume } from "./world/cluster";
import { passes, refuses } from "./world/expect";
import { ask, GROUP, nameOf, nodeOf, SELF, server, SETTINGS, TOKEN, WORK, World } from "./world/hetzner";
import { unpackRuntime } from "./world/programs";

const runtime = unpackRuntime("stubbed", { "autoscale/enrol.sh": 'enrol "$(cat)"\n' });
const down = (id, more) => nodeOf(id, { ready: "Unknown", ...more });
const joined = (id) => server(id, { number: id, joined: true });

function reconcile(world) {
  world.enrolled = [];
  world.host.fake({ enrol: ([text]) => world.enrolled.push(JSON.parse(text)) && "" });
  return world.task("reconcile.sh", { runtime });
}

/** A query of the view that has these Nodes. */
const askAbout = (nodes, query, { settings = SETTINGS, inputs = [], ...values } = {}) =>
  ask(
    `cluster::of([{items: $nodes}]; $settings; {nodes: {}}; ""; []) | ${query}`,
    { nodes, settings, ...values },
    ...inputs,
  );

describe("a round", () => {
  test("costs one request, and changes nothing, while all is well", async () => {
    const world = new World({ servers: [joined(1)], nodes: [nodeOf(1)], peers: [1] });
    await passes(reconcile(world));
    expect([world.log, world.enrolled]).toEqual([["GET page 1"], []]);
    expect(world.host.called(/^k3s/).filter((call) => !call.includes(" get "))).toEqual([]);
    expect(world.host.called(new RegExp(TOKEN))).toEqual([]);
    expect(world.host.has(`${WORK}/cleared`)).toBe(false);
  });

  test("numbers and joins the new servers of every page, and clears up after one that is gone", async () => {
    const world = new World({
      servers: [joined(1), server(7, { cluster: "other" }), server(8), server(9, { number: 3 })],
      nodes: [nodeOf(1), down(2)],
      peers: [1, 2, 3],
    });
    world.pageSize = 2;
    await passes(reconcile(world));
    expect(world.log).toEqual(["GET page 1", "GET page 2", "PUT 8", "GET 2"]);
    expect(world.enrolled.map(({ id, labels }) => [id, labels["hetzner-k3s/number"]]).sort()).toEqual([
      [8, "4"],
      [9, "3"],
    ]);
    expect(world.servers[2].labels).toEqual(server(8, { number: 4 }).labels);
    expect(world.cluster.changes()).toEqual([
      `delete node ${nameOf(2)}`,
      `delete secret ${nameOf(2)}.node-password.k3s`,
    ]);
    expect(Object.keys(world.peers).sort()).toEqual([`${GROUP}-1`, `${GROUP}-3`, SELF]);
  });

  test("keeps the Node and the peer of a server that is not listed but exists", async () => {
    const servers = [server(1, { cluster: "mislabelled" })];
    const world = new World({ servers, nodes: [down(1)], peers: [1] });
    await passes(reconcile(world));
    expect([world.log, world.cluster.changes()]).toEqual([["GET page 1", "GET 1"], []]);
    expect(world.peers).toHaveProperty([`${GROUP}-1`]);
  });

  test.each([
    ["a 404 that is not Hetzner's", [404, "<html>Not Found</html>"], "404"],
    ["a rate limit", [429, { error: { code: "rate_limit_exceeded" } }], "429 rate_limit_exceeded"],
  ])("takes no server for gone after %s", async (_, answer, words) => {
    const world = new World({ nodes: [down(1)] });
    world.intercept = (request) => (request === "GET 1" ? answer : undefined);
    await refuses(reconcile(world), `the Cloud API failed on GET /servers/1: ${words}`);
    expect(world.cluster.changes()).toEqual([]);
  });

  test("stops if the list shifts between its pages", async () => {
    const world = new World({ servers: [1, 2, 3].map((number) => server(number, { number })), peers: [3] });
    world.pageSize = 2;
    world.intercept = (request) => void (request === "GET page 2" && world.servers.shift());
    const { status, stderr } = await reconcile(world);
    expect([status, stderr]).toEqual([70, expect.stringContaining("changed while they were listed")]);
    expect(world.peers).toHaveProperty([`${GROUP}-3`]);
  });

  test("joins no server that was deleted before it got its number", async () => {
    const world = new World({ servers: [server(1)] });
    world.intercept = (request) => void (request === "PUT 1" && world.servers.pop());
    await refuses(reconcile(world), "the server 1 has been deleted");
    expect(world.enrolled).toEqual([]);
  });

  test("protects volumes even without a token", async () => {
    const world = new World({ nodes: [nodeOf(1)] });
    Object.assign(world, { token: undefined }).cluster.persistentvolumes = [localVolume(nameOf(1))];
    await refuses(reconcile(world), "the Secret kube-system/hcloud has no token");
    expect([world.log, world.cluster.note(nameOf(1), "held")]).toEqual([[], "true"]);
  });

  test("with no group asks Hetzner nothing, and has cleared up only when no Node is left", async () => {
    const settings = { cluster: "shop", mesh: SETTINGS.mesh, groups: {} };
    const world = new World({ settings, nodes: [down(1)], peers: [1] });
    const state = () => [Object.keys(world.peers).sort(), world.host.has(`${WORK}/cleared`)];
    await passes(reconcile(world));
    expect(state()).toEqual([[`${GROUP}-1`, SELF], false]);
    world.cluster.nodes = [];
    await passes(reconcile(world));
    expect([state(), world.log]).toEqual([[[SELF], true], []]);
  });
});

describe("the queries", () => {
  const toJoin = (servers, nodes = [], settings = SETTINGS) =>
    askAbout(nodes, 'servers::to_join($servers) | "\\(.id) \\(.number)"', { servers, settings });

  test("admit no server of another cluster or an unknown group, and none that is being deleted", () => {
    const strangers = [{ cluster: "other" }, { group: "shop-old" }, { status: "deleting" }];
    const servers = [...strangers, {}].map((marks, at) => server(at + 1, marks));
    expect(toJoin(servers, [], { ...SETTINGS, mesh: null })).toEqual(["4 null"]);
  });

  test("give out no number that a server or a Node has, and let the rest wait", () => {
    const servers = [server(5, { number: 1, status: "deleting" }), server(6), server(7), server(8)];
    expect(toJoin(servers, [nodeOf(3)])).toEqual(["6 2", "7 4"]);
  });

  test("join a server again if its Node is missing, as after a restore", () => {
    expect(toJoin([joined(1), joined(2)], [nodeOf(1)])).toEqual(["2 null"]);
  });

  test("suspect only this cluster's autoscaled Nodes that are down and not listed", () => {
    const nodes = [
      ...[down(1), down(2), nodeOf(3), nodeOf(4, { ready: "False" })],
      ...[down(5, { labels: { cluster: "other" } }), down(6, { labels: { "node-group": undefined } })],
    ];
    const servers = [joined(1)];
    expect(askAbout(nodes, "servers::without_server($servers)", { servers })).toEqual([`${nameOf(2)} 2`]);
  });

  test("revoke only the peers that have neither a server nor a Node", () => {
    const peers = [1, 2, 3].map((at) => [
      `${GROUP}-${at}`,
      { owner: "autoscaler", addresses: [`10.0.1.${at}`] },
    ]);
    const given = { servers: [server(1, { number: 1 })], inputs: [{ members: Object.fromEntries(peers) }] };
    const [pruning] = askAbout([down(2)], "servers::peers_to_keep($servers)", given);
    expect(JSON.parse(pruning).wanted).toEqual([`${GROUP}-1`, `${GROUP}-2`]);
  });

  test.each([{}, { servers: [] }, { servers: [{ id: 1 }], meta: { pagination: { total_entries: 1 } } }])(
    "do not take %j for a list of servers",
    (page) => {
      const query = "servers::next_page($page), servers::listed([$page]; $settings)";
      expect(() => ask(query, { page, settings: SETTINGS })).toThrow("jq: error");
    },
  );

  test("hold a node while it has a volume, and release only their own hold, and not during an update", () => {
    const disabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
    const nodes = [nodeOf(1), nodeOf(2, { notes: { held: "true" } }), nodeOf(3), nodeOf(4), nodeOf(5)];
    for (const { metadata } of nodes.slice(1, 4)) metadata.annotations[disabled] = "true";
    const patch = (id, value) =>
      `${nameOf(id)} ${JSON.stringify({ metadata: { annotations: { [disabled]: value, "hetzner-k3s/held": value } } })}`;
    const patches = (updating) =>
      askAbout(nodes, `volumes::patches(${updating})`, {
        settings: { ...SETTINGS, discardLocalVolumes: [nameOf(5)] },
        inputs: [{ items: [1, 4, 5].map((id) => localVolume(nameOf(id))) }],
      });
    expect(patches(false)).toEqual([patch(1, "true"), patch(2, null)]);
    expect(patches(true)).toEqual([patch(1, "true")]);
  });

  test("forget the failure of a server that is gone after an hour, or when its group has other settings", () => {
    const record = (age, digest = "the-digest") =>
      JSON.stringify({ group: GROUP, digest, at: Date.now() / 1000 - age });
    const data = {
      recent: record(60),
      old: record(4000),
      fixed: record(60, "earlier"),
      [nameOf(1)]: record(4000),
    };
    const list = { items: [{ metadata: { name: "failures" }, data }] };
    const values = { list, servers: [server(1)], settings: SETTINGS };
    const [patch] = ask("records::outdated($list; $servers; $settings)", values);
    expect(JSON.parse(patch)).toEqual({ data: { old: null, fixed: null } });
  });
});
