import { Cluster, CONFIG, node, remember, VERSION } from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host, STATE } from "./world/host";
import { restartsOf } from "./world/install";
import { FAKE_TEXT } from "./world/programs";

const LOOPING = 99;

/** A node that runs the revision `old`, has staged `new`, and has been asked for `request`. */
function staged(name, request = "start new run-1", version = VERSION) {
  const host = new Host(name);
  const role = name.length === 1 ? "server" : "agent";
  remember(host, {
    role,
    staged: "new",
    active: "old",
    proven: "old",
    "ran-version": VERSION,
    "reboot-wanted": 0,
    rebooted: 0,
  });
  for (const [revision, ofK3s] of Object.entries({ old: VERSION, new: version })) {
    const files = { version: ofK3s, "config.yaml": revision, files: "", certificates: "" };
    for (const [file, content] of Object.entries(files))
      remember(host, { [`revisions/${revision}/${file}`]: content });
    host.write(`${STATE}/k3s/bin/${ofK3s}`, FAKE_TEXT);
  }
  host.write(CONFIG, "old").units = { k3s: "active", "k3s-agent": "active" };
  const cluster = new Cluster(host, [node(name, { notes: { request } })]);
  const run = (TZ = "UTC") =>
    host.script("k3s/activate.sh", [], { env: { NODE_NAME: name, TIMEOUT: 400, AWAIT_READY: true, TZ } });
  return { host, cluster, run };
}

/** k3s exits whenever it is started on the new revision. The service then waits for another request, until the test ends it. */
function failing(...args) {
  const scenario = staged(...args);
  const { host, cluster } = scenario;
  host.onStart = (unit) => host.read(CONFIG) === "new" && (host.units[unit] = "activating");
  host.fake({
    sleep: () => (cluster.note(host.name, "failure") || host.called(/^sleep/).length > 9 ? failure() : ""),
  });
  return scenario;
}

test("when asked, it starts the staged revision, forgets the old one, and ends", async () => {
  const { host, cluster, run } = staged("w1");
  await passes(run());
  expect([
    host.read(CONFIG),
    cluster.note("w1", "active-revision"),
    host.has(`${STATE}/k3s/revisions/old`),
  ]).toEqual(["new", "new", false]);
  expect(host.calls.at(-1)).toBe("systemctl disable --quiet hetzner-k3s-activate");
});

test.each([
  ["nothing", ""],
  ["another revision", "start other run-1"],
  ["a reboot that is not due", "reboot 0 run-1"],
  ["a reboot of another generation", "reboot 7 run-1"],
  ["rubbish", "<html>"],
])("asked for %s, it restarts nothing", async (_, request) => {
  const { host, run } = staged("w1", request);
  host.spoil("sleep", failure());
  expect((await run()).status).toBe(LOOPING);
  expect([...restartsOf(host), ...host.called(/reboot$/)]).toEqual([]);
});

describe("a revision that does not come up", () => {
  test("is rolled back, once, and the Node says so", async () => {
    const { host, cluster, run } = failing("w1");
    await run();
    expect(host.read(CONFIG)).toBe("old");
    expect(cluster.note("w1", "failure")).toMatch(
      /^run-1 k3s did not come up. It is back on its previous binary/,
    );
  });

  test("is rolled back before the deadline if k3s keeps exiting", async () => {
    const { host, run } = failing("w1");
    host.restarts = 3;
    await run();
    expect([host.read(CONFIG), host.called(/NRestarts/).length]).toEqual(["old", 1]);
  });

  test("is not taken for proven when its rollback was cut short with the earlier files in place", async () => {
    const { host, cluster, run } = failing("w1");
    const fails = host.onStart;
    host.onStart = (unit) => (fails(unit), host.spoil("systemctl stop k3s-agent", failure()));
    await run();
    expect([host.read(CONFIG), host.read(`${STATE}/k3s/active`)]).toEqual(["old", "new"]);
    // systemd has started k3s again meanwhile, on those files.
    Object.assign(host, { onStart: undefined, units: { "k3s-agent": "active" } }).mend();
    await run();
    expect([host.read(`${STATE}/k3s/proven`), host.has(`${STATE}/k3s/revisions/old`)]).toEqual(["old", true]);
    expect(cluster.note("w1", "failure")).toMatch(/^run-1 .* back on its previous binary/);
  });

  test("may come up when it is asked for again, even if the service is then restarted", async () => {
    const { host, cluster, run } = failing("w1");
    await run();
    host.onStart = undefined;
    host.fake({ sleep: () => "" });
    cluster.node("w1").metadata.annotations["hetzner-k3s/request"] = "start new run-2";
    host.spoil("systemctl is-active", failure()).spoil("systemctl NRestarts", failure());
    await run();
    expect(host.read(`${STATE}/k3s/active`)).toBe("new");
    host.mend();
    await passes(run());
    expect([host.read(CONFIG), cluster.note("w1", "active-revision")]).toEqual(["new", "new"]);
  });

  test("stays on a control plane that has gone to the next minor version", async () => {
    const { host, cluster, run } = failing("a", undefined, "v1.35.0+k3s1");
    await run();
    expect([host.read(CONFIG), cluster.note("a", "failure")]).toEqual([
      "new",
      expect.stringContaining("It stays on the new version"),
    ]);
  });

  test.each([
    ["in UTC", "UTC"],
    ["during summer time", "AEST-10AEDT,M10.1.0,M4.1.0/3"],
  ])("is not hidden by what the Node reported before the restart, %s", async (_, zone) => {
    const { host, cluster, run } = failing("w1");
    host.onStart = undefined;
    cluster.node("w1").status.conditions[0].lastHeartbeatTime = "2026-01-01T09:59:59Z";
    await run(zone);
    expect(host.read(CONFIG)).toBe("old");
  });

  test("is not hidden by a systemd that does not say when k3s started", async () => {
    const { host, cluster, run } = failing("w1");
    host.onStart = undefined;
    cluster.node("w1").status.conditions[0].lastHeartbeatTime = "2999-01-01T00:00:00Z";
    host.spoil("systemctl ExecMainStartTimestamp", "\n");
    await run();
    expect(host.read(CONFIG)).toBe("old");
  });

  test.each([
    ["systemctl NRestarts", "many\n", "did not say how often k3s-agent has restarted"],
    ["k3s hetzner-k3s/failure", failure(), "its Node records the failure"],
  ])("has the service start again if `%s` gives no answer", async (call, answer, message) => {
    const { host, run } = failing("w1");
    host.spoil(call, answer);
    await refuses(run(), message);
  });
});

stopsWithoutAnswer(
  ["systemctl stop k3s-agent"],
  () => {
    const { host, run } = staged("w1");
    return { host, run, harm: () => host.called(/^systemctl start/) };
  },
  ["fails"],
);

describe("a reboot", () => {
  function rebooting() {
    const scenario = staged("w1", "reboot 1 run-1");
    remember(scenario.host, { staged: "old", "reboot-wanted": 1 });
    return scenario;
  }

  test("is done once, and recorded only after the boot", async () => {
    const { host, cluster, run } = rebooting();
    await run();
    await run();
    expect([host.called(/systemctl reboot/).length, cluster.note("w1", "reboot-generation")]).toEqual([
      1,
      undefined,
    ]);
    host.write("/proc/sys/kernel/random/boot_id", "second-boot\n");
    await passes(run());
    expect([host.called(/systemctl reboot/).length, cluster.note("w1", "reboot-generation")]).toEqual([
      1,
      "1",
    ]);
  });

  test("is not recorded while the node is not back", async () => {
    const { host, run } = rebooting();
    remember(host, { rebooting: "earlier-boot" }).units = {};
    await refuses(run(), "the node is back after its reboot");
    expect(host.read(`${STATE}/k3s/rebooted`)).toBe("0");
  });
});

describe("while the key for Secrets is rotated", () => {
  function rotating(request) {
    const scenario = staged("a", request);
    remember(scenario.host, { staged: "old", "encryption-wanted": 2 });
    scenario.host.onStart = () =>
      (scenario.cluster.configMaps["hetzner-k3s-encryption"] = { generation: "2" });
    return scenario;
  }

  test("a control plane restarts when asked, says so, and ends once the rotation is on record", async () => {
    const { host, cluster, run } = rotating("restart - run-1");
    await passes(run());
    expect([restartsOf(host).length, cluster.note("a", "restarted")]).toEqual([2, "run-1"]);
  });

  test("it does not end while the API gives no answer", async () => {
    const { host, run } = rotating("");
    host.spoil("k3s get configmap", failure()).spoil("sleep", failure());
    expect([(await run()).status, restartsOf(host)]).toEqual([LOOPING, []]);
  });

  test("a restart that cannot be reported fails", () => {
    const { host, run } = rotating("restart - run-1");
    host.spoil("k3s restarted=", failure());
    return refuses(run(), "its Node records the restart");
  });
});
