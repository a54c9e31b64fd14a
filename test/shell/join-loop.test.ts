import { refuses } from "./world/expect";
import { ENV, SELF, SETTINGS, WORK, World } from "./world/hetzner";
import { failure, STATE } from "./world/host";
import { ENVIRONMENT, unpackRuntime } from "./world/programs";

const OTHER = "shop-main-2";
const runtime = unpackRuntime("stubbed", {
  "autoscale/reconcile.sh": 'task reconcile "$1"\n',
  "autoscale/repair.sh": 'task repair "$1"\n',
});

/** Time passes only in `sleep`, by as much as the test says, and after the tasks have ended. */
const CLOCK = `source ${ENVIRONMENT}
unset SECONDS
SECONDS=1000
sleep() { local passed; wait; passed=$(command sleep "$@") || exit 99; SECONDS=$((SECONDS + passed)); }
`;

/**
 * Runs the loop. Each of `pauses` stands between two rounds: seconds, or a function that changes the world and returns them.
 * `holders` has the Lease's holder after each round, and `started` each task with its time.
 */
function loop(world, pauses) {
  const { host } = world;
  const [holders, started] = [[], []];
  let now = 0;
  host.write("/clock", CLOCK).fake({
    true: () => "",
    task([name, settings]) {
      started.push(`${name} at ${now}`);
      return world.onTask?.(JSON.parse(host.read(settings))) ?? "";
    },
    sleep() {
      const pause = pauses[holders.push(world.lease?.spec.holderIdentity) - 1];
      if (pause === undefined) return failure();
      const seconds = typeof pause === "number" ? pause : pause();
      now += seconds;
      return `${seconds}`;
    },
  });
  const env = { ...ENV, BASH_ENV: host.path("/clock") };
  return host.script("autoscale/loop.sh", [], { runtime, env }).then((run) => ({ ...run, holders, started }));
}

/** A pause in which `change` happens. */
const during = (seconds, change) => () => {
  change();
  return seconds;
};

describe("the Lease", () => {
  test("is taken over only once it has stood still for its duration", async () => {
    const world = new World();
    world.hold(OTHER);
    const { holders, started } = await loop(world, [during(29, () => world.hold(OTHER)), 29, 1]);
    expect(holders).toEqual([OTHER, OTHER, OTHER, SELF]);
    expect(started).toEqual(["reconcile at 59"]);
  });

  test("stays with a restore that has paused the loop", async () => {
    const world = new World();
    world.hold("restore", 31536000);
    expect(await loop(world, [86400])).toMatchObject({ holders: ["restore", "restore"], started: [] });
  });

  test("goes to one of two that claim it at once", async () => {
    const world = new World();
    world.hold("shop-main-3");
    world.beforeClaim = () => world.hold(OTHER);
    expect(await loop(world, [30])).toMatchObject({ holders: ["shop-main-3", OTHER], started: [] });
  });

  test.each([
    ["is leaving", (world) => world.publish({ ...SETTINGS, controlPlanes: [OTHER] })],
    ["is being restored", (world) => world.host.write(`${STATE}/k3s/restoring`)],
    ["has no settings yet", (world) => (world.secret = undefined)],
  ])("is not claimed by a control plane that %s", async (_, change) => {
    const world = new World();
    change(world);
    expect(await loop(world, [])).toMatchObject({ status: 99, holders: [undefined], started: [] });
  });

  test.each([
    ["another holds it", (world) => world.hold("restore", 31536000)],
    ["it is to leave", (world) => world.publish({ ...SETTINGS, controlPlanes: [OTHER] })],
  ])("is given up at once when %s", async (_, change) => {
    const world = new World();
    const running = loop(world, [during(2, () => change(world))]);
    await refuses(running, "the Lease is no longer this control plane's");
  });

  test("is given up ten seconds before it lapses if it cannot be renewed, however long the API takes", async () => {
    const world = new World({ settings: { ...SETTINGS, repair: { afterSeconds: 300 } } });
    const limits = [];
    const cutOff = () =>
      world.host.spoil("k3s replace", failure("etcdserver: request timed out")).fake({
        timeout([seconds]) {
          limits.push(seconds);
          return { status: "real" };
        },
      });
    const running = loop(world, [during(9, cutOff), during(11, () => expect(limits).toEqual(["11", "11"]))]);
    const { started } = await refuses(running, /not been renewed for 20 s: etcdserver: request timed out/);
    expect(started.sort()).toEqual(["reconcile at 0", "repair at 0"]);
  });
});

describe("its holder", () => {
  test("asks Hetzner once a minute, and more often for a while after the autoscaler has acted", async () => {
    const world = new World();
    world.status = "";
    const buy = during(1, () => (world.status = "cloudProviderTarget: 1"));
    const { started } = await loop(world, [59, 1, buy, 9, 1, 110, 10]);
    expect(started).toEqual([0, 60, 61, 71, 181].map((time) => `reconcile at ${time}`));
  });

  test("calls new settings settled only when no join holds earlier ones", async () => {
    const world = new World();
    const [settled, given] = [[], []];
    const note = () => settled.push(world.lease.metadata.annotations["hetzner-k3s/settled"]);
    let joining = true;
    world.onTask = ({ connectSeconds }) => given.push(connectSeconds) && "";
    world.host.fake({ flock: (args) => (joining && args.includes("rm") ? failure() : { status: "real" }) });
    await loop(world, [
      during(2, () => note() && world.publish({ ...SETTINGS, connectSeconds: 7 })),
      during(2, () => note() && (joining = false)),
    ]);
    note();
    expect(settled).toEqual(["uid-1", "", `uid-${world.secret.metadata.resourceVersion}`]);
    expect(given).toEqual([100, 7]);
    expect(world.host.has(`${WORK}/settings-uid-1`)).toBe(false);
  });

  test("deletes the Lease once an idle loop has cleared up, and works again if that is reverted", async () => {
    const world = new World({ settings: { cluster: "shop", groups: {} } });
    const { holders, started } = await loop(world, [
      2,
      during(2, () => world.host.write(`${WORK}/cleared`)),
      100,
      during(30, () => world.publish(SETTINGS)),
    ]);
    expect(holders).toEqual([SELF, SELF, undefined, undefined, SELF]);
    expect(started).toEqual(["reconcile at 0", "reconcile at 134"]);
  });
});
