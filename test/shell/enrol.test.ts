import { FIRST_CONTACT } from "../../components/cloud/steps";
import { JOIN, ROLLING_UPDATE } from "../../components/k3s/steps";
import { LINK } from "../../components/link/steps";
import { ADMIT_PEERS, TUNNEL_UP } from "../../components/mesh/steps";
import { k3sConfig } from "../../components/plan/k3s/config";
import { callOf } from "../steps";
import { remember, sha256, VERSION } from "./world/cluster";
import { passes } from "./world/expect";
import {
  ask,
  GROUP,
  nameOf,
  nodeOf,
  OWN_KEY,
  SELF,
  server,
  SETTINGS,
  TOKEN,
  WORK,
  World,
} from "./world/hetzner";
import { failure } from "./world/host";
import { keyOf } from "./world/mesh";

const NAME = nameOf(7);
const HOST = sha256("7").slice(0, 16);
const KEY_LABEL = "k-kw38e_11wWXBxovvVBEEjZuti5fYY2tx72judf4Q5_k";
const itsNode = (more) => nodeOf(7, { number: 2, notes: { "active-revision": "new" }, ...more });

/** The server 7, whose Node registers when k3s is installed. */
function bought(marks = {}, node = itsNode()) {
  const world = new World({ servers: [server(7, { number: 2, ...marks })] });
  world.onStep = (script) => script === "k3s/join.sh" && world.cluster.nodes.push(node);
  return world;
}

/** Another control plane has made first contact, and has run a step. */
function halfWay(marks = {}, node = itsNode()) {
  return Object.assign(bought({ "host-key": KEY_LABEL, ...marks }, node), { hostKeys: [OWN_KEY] });
}

/** It is given the server as it was before any join had labelled it. */
function enrol(world, options) {
  return world.task("enrol.sh", { input: JSON.stringify(server(7, { number: 2 })), ...options });
}

const marksOf = ({ servers: [{ labels }] }) => labels;

describe("a join", () => {
  test("stores the host key before the next step, admits the peer, and has no secret in an argument", async () => {
    const world = bought();
    world.failures = { [NAME]: "{}" };
    await passes(enrol(world));
    expect(world.log).toEqual([
      "GET 7",
      "cloud/first-contact.sh",
      "PUT 7",
      "mesh/up.sh",
      "k3s/join.sh",
      "PUT 7",
    ]);
    expect(marksOf(world)).toEqual(server(7, { number: 2, "host-key": KEY_LABEL, joined: true }).labels);
    expect(world.peers[`${GROUP}-2`]).toMatchObject({
      ...{ publicKey: keyOf(9), endpoint: "203.0.113.7:51820", addresses: ["10.0.1.2"] },
      ...{ hub: false, owner: "autoscaler" },
    });
    expect(world.cluster.note(NAME, "settings")).toBe("the-digest");
    expect([world.events, world.failures]).toEqual([["Joined: Its server has joined the cluster"], {}]);
    expect(world.host.called(new RegExp(`${TOKEN}|the-private-key|the-join-token`))).toEqual([]);
  });

  test("of a server that has served takes it off the list of retired workers, with no second first contact", async () => {
    const world = halfWay({ joined: true });
    remember(world.host, { "ran-version": VERSION });
    world.cluster.retired = [`${NAME}/${HOST}`, "other/host"];
    await passes(enrol(world));
    expect(world.log).toEqual(["GET 7", "mesh/up.sh", "k3s/join.sh"]);
    expect(world.cluster.retired).toEqual(["other/host"]);
  });

  test("that another began is taken over, and is not done until the Node has its planned address", async () => {
    const world = halfWay({}, itsNode({ number: 3 }));
    await passes(enrol(world));
    expect(world.log).toEqual(["GET 7", "mesh/up.sh", "k3s/join.sh", "GET 7"]);
    expect(world.events).toEqual([expect.stringMatching(/^FailedToJoin: its InternalIP is \["10.0.1.3"\]/)]);
  });

  test("does not begin under settings that have been replaced", async () => {
    const world = halfWay();
    await passes(enrol(world, { current: "settings-2" }));
    expect([world.log, world.events, world.host.has(`${WORK}/due`)]).toEqual([["GET 7"], [], true]);
  });

  test.each([
    ["cloud/first-contact.sh", { hostKey: "ssh-rsa AAAA" }, "its Ed25519 host key", bought],
    ["mesh/up.sh", { publicKey: `${keyOf(9)}\nAllowedIPs = 0.0.0.0/0` }, "its WireGuard key", halfWay],
  ])("stops if %s prints no proper key", async (script, result, words, make) => {
    const world = make();
    world.steps[script] = result;
    const running = enrol(world);
    await passes(running);
    // Once in the attempt's output and once as the event. No later step has been tried, and complained.
    expect((await running).stderr.trimEnd().split("\n")).toEqual(
      Array(2).fill(expect.stringContaining(words)),
    );
    expect(world.log).toEqual(["GET 7", script, "GET 7"]);
    expect(world.events).toEqual([`FailedToJoin: ${NAME} did not print ${words}`]);
    expect(Object.keys(world.peers)).toEqual([SELF]);
  });

  test.each([
    ["k3s patch node", "its Node has its labels and taints"],
    ["k3s annotate node", "records its settings"],
  ])("is not done if `%s` fails", async (call, words) => {
    const world = halfWay();
    world.host.spoil(call, failure());
    await passes(enrol(world));
    expect(world.events).toEqual([expect.stringMatching(`^FailedToJoin: gave up .*${words}`)]);
    expect(marksOf(world)).not.toHaveProperty(["hetzner-k3s/joined"]);
  });
});

describe("a server that cannot join", () => {
  const unreachable = () => Object.assign(bought({ age: 1000 }), { hostKeys: ["another"] });

  test("is sent nothing if it has another host key, and is deleted when its time is up", async () => {
    const world = unreachable();
    await passes(enrol(world));
    expect(world.log).toEqual(["GET 7", "GET 7", "DELETE 7"]);
    expect(world.events).toEqual([
      expect.stringMatching(/^FailedToJoin: gave up .* answers on SSH .*; Host key verification failed/),
      expect.stringMatching(/^ServerDeleted/),
    ]);
    expect(JSON.parse(world.failures[NAME])).toMatchObject({ group: GROUP, gaveUp: true, on: SELF });
  });

  test("is kept if another control plane has joined it meanwhile", async () => {
    const world = unreachable();
    world.intercept = () => void (world.log.length > 1 && (marksOf(world)["hetzner-k3s/joined"] = "true"));
    await passes(enrol(world));
    expect(world.log).toEqual(["GET 7", "GET 7"]);
  });

  test.each([
    ["the Nodes cannot be listed", ({ host }) => host.spoil("k3s get nodes", failure())],
    [
      "Hetzner does not say how it is labelled",
      (world) => (world.intercept = () => world.log[1] && [200, {}]),
    ],
  ])("is kept if %s", async (_, spoil) => {
    const world = unreachable();
    spoil(world);
    expect([(await enrol(world)).status, world.log]).toEqual([70, ["GET 7", "GET 7"]]);
  });

  test("is hopeless only after provisionSeconds, and never if it has joined, is Ready, or is a stranger", () => {
    const late = (id, marks) => server(id, { age: 1000, ...marks });
    const servers = [
      ...[late(1), late(2), server(3, { age: 880 }), late(4, { joined: true }), late(5)],
      ...[late(6, { cluster: "other" }), late(7, { group: "shop-old" })],
    ];
    const view = { settings: SETTINGS, nodes: [nodeOf(2, { ready: "False" }), nodeOf(5)] };
    const query = "$servers[] | servers::checked | . as $one | select($view | servers::hopeless($one)).id";
    expect(ask(query, { servers, view })).toEqual(["1", "2"]);
  });

  test("has a reason that holds none of the set-up script's output", () => {
    const said = "the set-up script ended with 1, and runs again in the next update.";
    const output = [
      "db-1: secret",
      "ssh: Could not resolve hostname secret",
      "--- its last errors",
      "Jan  1 secret",
      "",
    ];
    const log = `${GROUP}-2: ${said} Its output ends: \n${output.join("\n")}`;
    expect(ask("records::reason($log)", { log })).toEqual([said]);
  });
});

describe("the steps of a server, from what a Cluster publishes", () => {
  const own = { "kube-proxy-arg": ["metrics-bind-address=<public-ipv4>"], "node-label": ["own=label"] };
  const attached = { network: 42, ip: "10.0.255.9", mac_address: "86:00:00:00:00:09" };
  const dualStack = { ipFamilies: ["ipv4", "ipv6"] };

  /** The loop's settings, and the plan. Pulumi is loaded here, since no other test needs it. */
  async function publish(network, k3sConfig) {
    const { Cluster } = await import("../../components/index");
    const { planCluster } = await import("../../components/plan/plan");
    const { preview, unwrap } = await import("../mocks");
    const { POOL, spec } = await import("../plan/specs");
    // Some of these specs have warnings.
    jest.spyOn(console, "warn").mockImplementation(() => undefined);
    const burst = {
      ...POOL,
      autoscale: { min: 0, max: 3 },
      taints: ["a=b:NoSchedule"],
      setupScript: "true",
      k3sConfig,
    };
    const given = spec({ network, workers: { burst } });
    const { resources } = await preview(
      (opts) => new Cluster("shop", { ...given, hcloudToken: "t".repeat(64) }, opts),
      { outputsOf: () => ({ ipv6Address: "2001:db8:1::1" }) },
    );
    const { create, stdin } = resources.find(({ name }) => name.endsWith("-publish")).inputs;
    const { settings, input } = callOf({ create: unwrap(create), stdin: unwrap(stdin) });
    const plan = planCluster(given, "shop");
    const [{ group }] = plan.autoscaled;
    const groups = { [group]: { ...settings.groups[group], ...input.groups[group] } };
    return { plan, settings: { ...settings, ...input, groups } };
  }

  test.each([
    ["a dual-stack mesh", dualStack, own],
    ["a mesh whose addresses the CCM owns", { addressOwner: "hcloud" }, own],
    [
      "a private network, with a secret among the kubelet's arguments",
      { mode: "private" },
      { ...own, "kubelet-arg": ["some-token=<node-name>"] },
    ],
  ])("fit their definitions and give the planned config.yaml on %s", async (_, network, overrides) => {
    const { plan, settings } = await publish(network, overrides);
    const [{ group, template, addresses }] = plan.autoscaled;
    const { mesh, link } = settings;
    const one = {
      ...server(7, { group, number: 2 }),
      private_net: [{ ...attached, network: Number(link?.network) }],
    };
    const hub = { publicKey: keyOf(1), endpoint: "192.0.2.1:51820", addresses: ["10.0.0.1"], hub: true };
    const lines = ask(
      `calls::of($one; $settings; $peers; $self; $host)
        | calls::first_contact, calls::${mesh ? "tunnel" : "link"}, calls::k3s, calls::expectation($joined), calls::admission($key)?`,
      {
        ...{ one, settings, self: plan.coordinator, host: HOST, key: { publicKey: keyOf(9) } },
        peers: { members: { hub: { ...hub, version: 1, owner: "stack" } } },
        joined: { revision: "0123456789abcdef", nonce: "once", upgrade: false },
      },
    );
    const calls = [0, 2, 4].map((at) => callOf({ create: lines[at], stdin: lines[at + 1] }));
    expect(calls.map(({ step }) => step)).toEqual([FIRST_CONTACT, mesh ? TUNNEL_UP : LINK, JOIN]);
    for (const call of calls)
      for (const part of ["settings", "input", "once"]) call.step[part].strict().parse(call[part]);
    if (mesh) ADMIT_PEERS.input.strict().parse(JSON.parse(lines[7]));

    const nodeIps = mesh ? addresses[1] : [attached.ip];
    const externalIps = ["203.0.113.7", "2001:db8:7::1"].slice(0, nodeIps.length);
    const facts = {
      ...template,
      name: NAME,
      hostDigest: HOST,
      nodeIps,
      externalIps,
      providerId: "hcloud://7",
    };
    const [, first, join] = calls;
    const config = { ...join.settings.config, ...join.input.config };
    expect(config).toEqual({
      ...k3sConfig(plan.cluster, facts, template.overrides),
      token: expect.any(String),
    });
    expect(config).toMatchObject({ "kube-proxy-arg": own["kube-proxy-arg"] });
    expect(first.input).toEqual({ script: "true" });
    expect(
      mesh ? first.settings.addresses.map((cidr) => cidr.split("/")[0]) : [first.settings.address],
    ).toEqual(nodeIps);
    expect(ROLLING_UPDATE.input.shape.nodes.valueType.parse(JSON.parse(lines[6]).nodes[NAME])).toMatchObject({
      ...{ externalIps, providerId: "hcloud://7" },
      internalIps: plan.cluster.publicKubelet ? [] : nodeIps,
    });
  });
});
