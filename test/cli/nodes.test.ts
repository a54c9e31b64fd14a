import { rebootCommand } from "../../components/cli/nodes/reboot-command";
import { replaceCommand } from "../../components/cli/nodes/replace-command";
import { pulumiJson } from "../../components/cli/pulumi-json";
import { restoreCommand } from "../../components/cli/snapshots/commands";
import { openCluster } from "../../components/cli/stack/cluster";
import { findNode } from "../../components/cli/stack/nodes";
import { runPulumi } from "../../components/cli/stack/pulumi";
import { CloudApi } from "../../components/cloud/api";
import { deriveClientKey, deriveToken } from "../../components/host/keys";
import { execute, runStep, StepFailed, tryLogin, Unreachable } from "../../components/host/ssh";
import { DRAIN_NODE, SNAPSHOTS } from "../../components/k3s/tasks";
import { sha256 } from "../../components/plan/base/values";
import { BEHIND_GATEWAY, PEER_KEYS, POOL, report, ROBOT, spec } from "../plan/specs";
import { HOST_KEY } from "../steps";
import { resourcesOf, SECRET } from "./state";

jest.mock("../../components/cli/pulumi-json");
jest.mock("../../components/cli/stack/pulumi", () => ({
  ...jest.requireActual("../../components/cli/stack/pulumi"),
  runPulumi: jest.fn(),
}));
jest.mock("../../components/host/ssh", () => ({
  ...jest.requireActual("../../components/host/ssh"),
  ...{ execute: jest.fn(), runStep: jest.fn(), tryLogin: jest.fn() },
}));

const THREE = { controlPlanes: { main: { ...POOL, count: 3 } } };
const [FIRST, SECOND, THIRD, WORKER] = report(spec(THREE)).nodes.map(({ name }) => name);

/** `done` gets all that changes something. */
function stack(changes, { silent = [], dead = silent, servers = [], inConfig = true, files = {} } = {}) {
  const [done, printed] = [[], []];
  const config = inConfig ? { "project:cluster": { objectValue: spec(changes) } } : {};
  pulumiJson.mockImplementation(async ([verb]) => ({
    value: verb === "config" ? config : { deployment: { resources: resourcesOf(changes) } },
  }));
  runPulumi.mockImplementation(async (args) => done.push(args.join(" ").replace(/urn:\S+::/, "URN of ")));
  tryLogin.mockImplementation(async ({ address }) => (silent.includes(address) ? "refused" : "in"));
  const reach = ({ address }) =>
    silent.includes(address) ? Promise.reject(new Unreachable("no answer")) : undefined;
  execute.mockImplementation(
    async (target, command) =>
      reach(target) ?? (command.includes("reboot") && done.push(`reboot ${target.address}`), "active\n"),
  );
  runStep.mockImplementation(async (target, on, step, { node, dryRun }) => {
    await reach(target);
    if (step === SNAPSHOTS) return { folder: "/snapshots", files: files[on] ?? [] };
    if (step === DRAIN_NODE && !dryRun) done.push(`drain ${node}`);
    return { alive: !dead.includes(node), bootId: "1" };
  });
  const list = async (_, { name }) => servers.filter((server) => (name ?? server.name) === server.name);
  jest
    .spyOn(CloudApi, "fromEnvironment")
    .mockReturnValue({ list, change: async (...words) => done.push(words.join(" ")) });
  jest.spyOn(console, "log").mockImplementation((text) => printed.push(text));
  jest.spyOn(console, "error").mockImplementation(() => undefined);
  return { done, printed };
}
afterEach(() => (process.exitCode = 0));

const yes = { yes: true };
const running = (name, more) => ({
  id: 7,
  name,
  status: "running",
  labels: {},
  public_net: {},
  private_net: [],
  ...more,
});
const SKIP = ["config set-all --path --plaintext project:cluster.workers.eu.skip[0]=1", "up --yes"];

describe("replace", () => {
  test.each([
    ["lives", {}, SKIP],
    ["reports, and does not answer on SSH", { silent: [WORKER], dead: [] }, SKIP],
    ["answers on SSH, and does not report", { dead: [WORKER] }, SKIP],
    [
      "does neither",
      { silent: [WORKER], servers: [running(WORKER)] },
      [`up --replace URN of ${WORKER} --yes`],
    ],
    ["has lost its server", { silent: [WORKER] }, [`refresh --target URN of ${WORKER} --yes`, "up --yes"]],
  ])("a worker that %s", async (_, world, expected) => {
    const { done } = stack(THREE, world);
    await replaceCommand(WORKER, yes);
    expect(done).toEqual(expected);
  });

  test("the only control plane takes two updates, and stops being named as the coordinator", async () => {
    const { done } = stack({ coordinator: FIRST });
    await replaceCommand(FIRST, yes);
    expect(
      done.map((line) => line.replace(/config set-all --path |--plaintext project:cluster\./g, "")),
    ).toEqual([
      ...["controlPlanes.main.count=2", "up --yes"],
      ...["controlPlanes.main.count=1 controlPlanes.main.skip[0]=1 coordinator=main", "up --yes"],
    ]);
  });

  test("for a spec in a program it prints the edit, with the numbers that are skipped already", async () => {
    const { done, printed } = stack({ workers: { eu: { ...POOL, skip: [5] } } }, { inConfig: false });
    await replaceCommand(WORKER, { ...yes, discardLocalVolumes: true });
    expect([done, process.exitCode]).toEqual([[], 1]);
    expect(printed[0]).toContain(
      `  workers.eu.skip: [5,1]\n  maintenance.discardLocalVolumes: ["${WORKER}"]`,
    );
  });

  test("after an update that fails it runs nothing more, and says what is left", async () => {
    const { printed } = stack({});
    runPulumi.mockResolvedValueOnce(true).mockResolvedValueOnce(false);
    await replaceCommand(FIRST, { ...yes, json: true });
    expect(JSON.parse(printed[0])).toMatchObject({
      done: false,
      left: ["pulumi up --yes", expect.stringContaining("skip[0]=1"), "pulumi up --yes"],
    });
  });

  test("an autoscaled node is drained before its server is deleted", async () => {
    const changes = { workers: { eu: { ...POOL, autoscale: { max: 2 } } } };
    const labels = { "hcloud/node-group": report(spec(changes)).autoscaledPools[0].nodeGroup };
    const { done } = stack(changes, { servers: [running("burst-1", { labels }), running("stray")] });
    await expect(replaceCommand("stray", yes)).rejects.toThrow('has no node "stray"');
    await expect(replaceCommand("burst-1", {})).rejects.toThrow("confirm with --yes");
    await replaceCommand("burst-1", yes);
    expect(done).toEqual(["drain burst-1", "DELETE /servers/7"]);
  });

  test.each([
    [
      "without a terminal or --yes",
      THREE,
      { silent: [WORKER], servers: [running(WORKER)] },
      WORKER,
      {},
      "confirm with --yes",
    ],
    ["if no control plane answers", {}, { silent: [FIRST, WORKER] }, WORKER, yes, "No control plane runs"],
    [
      "for one of two control planes that is dead",
      { controlPlanes: { main: { ...POOL, count: 2 } } },
      { silent: [SECOND] },
      SECOND,
      yes,
      "fewer than three",
    ],
    [
      "for a Robot server",
      { robot: { servers: { metal: ROBOT } } },
      {},
      "shop-robot-321",
      yes,
      "take robot.servers.metal out",
    ],
    ["for a mistyped name", THREE, {}, `${WORKER}1`, yes, `Did you mean "${WORKER}"?`],
  ])("nothing is changed %s", async (_, changes, world, node, options, message) => {
    const { done } = stack(changes, world);
    await expect(replaceCommand(node, options)).rejects.toThrow(message);
    expect(done).toEqual([]);
  });
});

test.each([replaceCommand, rebootCommand])(
  "%p changes nothing if the guards on the control plane refuse",
  async (command) => {
    const { done } = stack(THREE);
    runStep.mockRejectedValue(new StepFailed("etcd would lose its quorum"));
    await expect(command(SECOND, yes)).rejects.toThrow("etcd would lose its quorum");
    expect(done).toEqual([]);
  },
);

describe("reboot", () => {
  test.each([
    ["a live node", WORKER, {}, [`drain ${WORKER}`, `reboot ${WORKER}`]],
    [
      "one that hangs",
      WORKER,
      { silent: [WORKER], servers: [running(WORKER)] },
      [`drain ${WORKER}`, "POST /servers/7/actions/reset"],
    ],
  ])("%s", async (_, node, world, expected) => {
    const { done } = stack(THREE, world);
    await rebootCommand(node, yes);
    expect(done).toEqual(expected);
  });

  test("the only control plane, which does not answer, is reset only by force", async () => {
    const { done } = stack({}, { silent: [FIRST], servers: [running(FIRST)] });
    await expect(rebootCommand(FIRST, yes)).rejects.toThrow("No control plane runs");
    runStep.mockResolvedValue({});
    await rebootCommand(FIRST, { ...yes, force: true });
    expect(done).toEqual(["POST /servers/7/actions/reset"]);
  });

  test("a control plane that is off is powered on, which takes no API", async () => {
    const silent = [FIRST];
    const { done } = stack({}, { silent, servers: [running(FIRST, { status: "off" })] });
    runStep.mockResolvedValue({});
    await rebootCommand(FIRST, yes);
    expect(done).toEqual(["POST /servers/7/actions/poweron"]);
  });

  test.each([
    [
      "a node that runs is never reset",
      { silent: [WORKER], dead: [], servers: [running(WORKER)] },
      yes,
      "runs, and does not answer on SSH",
    ],
    ["nothing is drained before the question", {}, {}, "confirm with --yes"],
  ])("%s", async (_, world, options, message) => {
    const { done } = stack(THREE, world);
    await expect(rebootCommand(WORKER, options)).rejects.toThrow(message);
    expect(done).toEqual([]);
  });
});

describe("the way to a node", () => {
  const wayTo = async (changes, pick) => {
    stack(changes);
    const cluster = await openCluster({});
    return (await findNode(cluster, pick(cluster.inventory))).target;
  };
  const worker = ({ groups }) => groups[1].nodes[0];

  test("has its own host key, and the current key besides the one that its step remembers", async () => {
    const target = await wayTo({ maintenance: { sshKeyGeneration: 1 } }, worker);
    expect(target).toMatchObject({ hostKey: HOST_KEY, privateKey: "first key", bastion: undefined });
    expect(target.otherKeys[0]).toBe(deriveClientKey(SECRET, 1).privateKey);
  });

  test("leads through the gateway, or in a closed mesh through the coordinator's tunnel", async () => {
    expect((await wayTo(BEHIND_GATEWAY, worker)).bastion.address).toMatch(/^shop-gateway/);
    const closed = { access: { ssh: [], api: [], peers: { me: { publicKey: PEER_KEYS[0] } } } };
    expect((await wayTo(closed, worker)).bastion.address).toBe(report(spec()).nodes[0].internalIps[0]);
  });
});

describe("the guide to a restore", () => {
  const file = (name, time, generation) => ({
    name,
    time,
    bytes: 1,
    tokenHash: sha256(deriveToken(SECRET, "server", generation)).slice(0, 12),
  });
  const rotated = { ...THREE, maintenance: { tokenGeneration: 1 } };
  const files = { [FIRST]: [file("new", 2, 1)], [SECOND]: [file("old", 1, 0)] };
  async function guide(changes, world, name, options) {
    const { done, printed } = stack(changes, { files, ...world });
    jest.spyOn(Date, "now").mockReturnValue(1_000_007 * 60_000);
    await restoreCommand(name, { json: true, ...options });
    expect(done).toEqual([]);
    return JSON.parse(printed[0]);
  }

  test("takes the newest, or the one that is named with its token and the control plane that has it", async () => {
    expect((await guide(rotated)).restore).toEqual({ snapshot: "new", generation: 7 });
    expect(await guide(rotated, {}, "old")).toMatchObject({
      restore: { snapshot: "old", tokenGeneration: 0 },
      coordinator: SECOND,
    });
    await expect(guide(rotated, {}, "olb")).rejects.toThrow('Did you mean "old"?');
  });

  test("replaces an earlier restore, under a new generation", async () => {
    const { restore, commands } = await guide({ ...rotated, restore: { survivor: true } });
    expect([restore, commands[0]]).toEqual([
      { snapshot: "new", generation: 7 },
      "pulumi config rm --path project:cluster.restore",
    ]);
  });

  test("refreshes only the servers that Hetzner no longer has", async () => {
    const world = { silent: [FIRST, THIRD], servers: [running(SECOND), running(THIRD)] };
    const { commands, warnings, restore } = await guide(THREE, world, undefined, { survivor: SECOND });
    expect([restore, commands[0].match(/shop-main\S+\d/g), warnings[1]]).toEqual([
      { survivor: true, generation: 7 },
      [FIRST],
      expect.stringContaining(`${THIRD} does not answer`),
    ]);
    await expect(guide(THREE, world, undefined, { survivor: THIRD })).rejects.toThrow("does not answer");
  });
});
