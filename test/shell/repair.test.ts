import {
  ask,
  bought,
  configMap,
  inProject,
  lease,
  LOOP,
  onCloud,
  published,
  secondsAgo,
  server,
  timeAgo,
  UPDATE,
} from "./world/autoscaled";
import { localVolume } from "./world/cluster";
import { passes, stopsWithoutAnswer } from "./world/expect";
import { Host } from "./world/host";

const SETTINGS = { ...published(), repair: { afterSeconds: 300 } };
const WORK = `/run/${LOOP}`;
const SEEN = `${WORK}/seen.json`;

const down = (repair, more) => ({ ready: "Unknown", notes: repair ? { repair } : {}, ...more });
const healthy = (count) => Array.from({ length: count }, (_, at) => onCloud(`w${at}`, 100 + at));
const longSeen = (nodes) => Object.fromEntries(nodes.map(({ metadata }) => [metadata.name, secondsAgo(301)]));

/** `nodes` have been down for long enough. The first is on `machine`. */
function repairing(nodes = [bought(1, down())], machine = server(1)) {
  const { host, cluster, cloud } = inProject([...nodes, ...healthy(2)], machine ? [machine] : []);
  host.write(`${WORK}/settings`, JSON.stringify(SETTINGS));
  const age = () => host.write(SEEN, JSON.stringify(longSeen(nodes)));
  age();
  const env = { NODE_NAME: "a", TIMEOUT: "400" };
  const run = () => host.script("autoscale/repair.sh", [host.path(`${WORK}/settings`)], { env });
  const outcome = () => ({
    stage: cluster.note(nodes[0].metadata.name, "repair"),
    actions: cloud.actions,
    events: cluster.find("events").map(({ involvedObject, reason }) => `${involvedObject.name} ${reason}`),
  });
  return { host, cluster, cloud, age, run, outcome, harm: () => cloud.actions };
}

const NOTHING = { stage: undefined, actions: [], events: [] };
const GAVE_UP = { stage: "gave-up", actions: [], events: ["burst-1 RepairGaveUp"] };

async function outcomeOf({ run, outcome }) {
  await passes(run());
  return outcome();
}

test("a server is reset once and then replaced, each only after the wait by its own watch", async () => {
  const scenario = repairing();
  const { host, cluster, age } = scenario;
  cluster.nodes[0].status.conditions[0].lastTransitionTime = timeAgo(86400);
  cluster.put(lease(UPDATE, { age: 601 }));
  host.remove(SEEN);
  expect(await outcomeOf(scenario)).toEqual(NOTHING);
  expect(JSON.parse(host.read(SEEN))["burst-1"]).toBeGreaterThan(secondsAgo(60));

  age();
  await outcomeOf(scenario);
  const reset = {
    stage: "restarted",
    actions: ["POST /servers/1/actions/reset"],
    events: ["burst-1 RepairReset"],
  };
  expect(await outcomeOf(scenario)).toEqual(reset);

  age();
  expect(await outcomeOf(scenario)).toEqual({
    stage: "replaced",
    actions: [...reset.actions, "DELETE /servers/1"],
    events: [...reset.events, "burst-1 RepairReplaced"],
  });
  expect(host.calls.join()).not.toContain("hush");
});

test.each([
  [
    "a server that is off is powered on",
    down(),
    { status: "off" },
    { stage: "restarted", actions: ["POST /servers/1/actions/poweron"], events: ["burst-1 RepairPoweredOn"] },
  ],
  ["a server on which Hetzner is at work is left to it", down(), { status: "migrating" }, NOTHING],
  [
    "a server in no node group is not deleted, whatever its Node says",
    down("restarted"),
    { labels: { "hcloud/node-group": undefined } },
    GAVE_UP,
  ],
  [
    "a Robot server is reported",
    down(undefined, { spec: { providerID: "hrobot://1" } }),
    {},
    { stage: "reported", actions: [], events: ["burst-1 RepairSkipped"] },
  ],
])("%s", async (_, state, machine, expected) => {
  expect(await outcomeOf(repairing([bought(1, state)], server(1, machine)))).toEqual(expected);
});

test.each([
  ["of another name", server(1, { name: "database" })],
  ["with another cluster's labels", server(1, { labels: { "hetzner-k3s/cluster": "other" } })],
  ["with a control plane's labels", server(1, { labels: { "hetzner-k3s/role": "control-plane" } })],
  ["that is not in the project", null],
])("it touches no server %s", async (_, machine) => {
  expect(await outcomeOf(repairing(undefined, machine))).toEqual(GAVE_UP);
});

test("it gives up on a server that Hetzner refuses to delete", async () => {
  const scenario = repairing([bought(1, down("restarted"))]);
  scenario.cloud.locked = true;
  expect(await outcomeOf(scenario)).toEqual({
    stage: "gave-up",
    actions: ["DELETE /servers/1"],
    events: ["burst-1 RepairFailed"],
  });
});

test.each([
  ["an update holds its Lease", lease(UPDATE)],
  [
    "a host changes its set-up",
    configMap("hetzner-k3s-setup", {
      maxUnavailable: "1",
      w0: JSON.stringify({ at: secondsAgo(5), failed: false }),
    }),
  ],
])("it waits while %s, and starts its watch again", async (_, object) => {
  const scenario = repairing();
  scenario.cluster.put(object);
  expect([await outcomeOf(scenario), scenario.host.has(SEEN)]).toEqual([NOTHING, false]);
});

test("an outage restarts nothing, and is one event", async () => {
  const scenario = repairing([bought(1, down()), bought(2, down())]);
  await outcomeOf(scenario);
  expect(await outcomeOf(scenario)).toEqual({ ...NOTHING, events: ["a RepairPaused"] });
  expect(scenario.host.read(SEEN)).toBe("{}");
});

test("nothing happens to a Node that has changed since it was judged", async () => {
  const { cluster, cloud, run, outcome } = repairing();
  cloud.afterRequest = () => (cluster.nodes[0].metadata.resourceVersion = "2");
  expect([(await run()).status, outcome()]).toEqual([70, NOTHING]);
});

describe("before it deletes a server", () => {
  const scenario = () => repairing([bought(1, down("restarted"))]);
  const questions = ["k3s get leases", "k3s get configmaps", "k3s get persistentvolumes"];
  stopsWithoutAnswer(questions, scenario, ["answers nothing", "answers other JSON"]);
  stopsWithoutAnswer(["k3s get nodes", "curl /servers/1"], scenario, ["fails"]);
});

describe("the decision", () => {
  const inRegion = (one) => {
    one.metadata.labels["topology.kubernetes.io/region"] = "hel1";
    return one;
  };
  const back = (seconds) => {
    const one = bought(1, { notes: { repair: "restarted" } });
    one.status.conditions[0].lastTransitionTime = timeAgo(seconds);
    return one;
  };
  const two = () => [bought(1, down()), bought(2, down())];
  const restarted = [bought(1, down("restarted"))];

  test.each([
    ["two of ten", two(), {}, "restart burst-1"],
    ["two of nine, which is over a fifth", two(), { others: 7 }, "outage"],
    ["a whole location", two().map(inRegion), {}, "outage"],
    ["the only node of a location", [inRegion(bought(1, down()))], {}, "restart burst-1"],
    [
      "a node while another has its turn",
      [bought(1, down()), bought(2, down("restarted"))],
      { seen: { "burst-1": 0 } },
      "none",
    ],
    [
      "a node beside one that it gave up on",
      [bought(1, down("gave-up")), bought(2, down())],
      {},
      "restart burst-2",
    ],
    ["a cordoned node", [bought(1, down(undefined, { spec: { unschedulable: true } }))], {}, "none"],
    [
      "a node that is still joining",
      [bought(1, { ready: "False", notes: { "active-revision": undefined } })],
      {},
      "none",
    ],
    ["a node that waits for the user's CNI", [bought(1, { ready: "False" })], { awaitReady: false }, "none"],
    ["a control plane that is down", [onCloud("b", 1, down())], {}, "report b"],
    ["a control plane that it has reported", [onCloud("b", 1, down("reported"))], {}, "none"],
    ["a fixed worker after its restart", [onCloud("fixed", 1, down("restarted"))], {}, "give_up fixed"],
    ["a node with a local volume", restarted, { volumes: [localVolume("burst-1")] }, "give_up burst-1"],
    [
      "a node whose volumes may go",
      restarted,
      { volumes: [localVolume("burst-1")], discardLocalVolumes: ["burst"] },
      "replace burst-1",
    ],
    ["a node that has just come back", [back(60)], {}, "none"],
    ["a node that has been back for an hour", [back(3601)], {}, "forget burst-1"],
  ])(
    "for %s",
    async (_, nodes, { others = 8, seen = longSeen(nodes), volumes = [], ...settings }, expected) => {
      const [{ outage, action, name }] = await ask(new Host(), "repair::decision", {
        nodes: [...nodes, ...healthy(others)],
        settings: { ...SETTINGS, ...settings },
        inputs: [seen, { items: volumes }],
      });
      expect(outage ? "outage" : action ? `${action} ${name}` : "none").toBe(expected);
    },
  );
});
