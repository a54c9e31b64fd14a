import { CONFIG, DATA, dead, node, remember, SILENT, urlOf } from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, STATE } from "./world/host";
import { notes, RESTART, rolling, UPGRADE } from "./world/rolling";

const HASH = "k3s.io/encryption-config-hash";
const UNSETTLED = `${STATE}/k3s/token-unsettled`;

describe("the server token", () => {
  /** k3s has started with `old`, and has `held` in its file. */
  function rotating({ plan = RESTART, held = "old", wanted = "new" } = {}) {
    const scenario = rolling({ a: plan, b: plan, c: plan });
    const { host, cluster } = scenario;
    const config = (token) => JSON.stringify({ token });
    remember(host, {
      staged: "staged",
      "revisions/staged/config.yaml": config(wanted),
      "revisions/active/config.yaml": config("old"),
    });
    host
      .write(UNSETTLED, config("old") + config("new"))
      .write(CONFIG, config("old"))
      .write(`${DATA}/server/token`, `K10abc::server:${held}\n`);
    const sent = [];
    cluster.onSupervisor = (token, newToken) => {
      if (token !== "old") return "401";
      if (newToken) sent.push(newToken);
      return newToken ? "200" : "405";
    };
    return { ...scenario, sent, harm: () => [...sent, ...scenario.harm()] };
  }

  test("is changed after a snapshot and before any restart, and is in no argument", async () => {
    const { host, cluster, run, sent } = rotating();
    await passes(run());
    expect([sent, cluster.changes()]).toEqual([
      ["new"],
      ["etcd-snapshot save", "start b", "start c", "start a"],
    ]);
    const order = host
      .called(/etcd-snapshot|--request PUT|request=start/)
      .map((call) => /snapshot|token|start/.exec(call)[0]);
    expect(order.slice(0, 3)).toEqual(["snapshot", "token", "start"]);
    expect(host.called(/\b(old|new)\b/)).toEqual([]);
  });

  test("a second run takes no snapshot, which k3s would refuse, and logs in with the token that k3s started with", async () => {
    const { cluster, run, sent } = rotating({ held: "new" });
    await passes(run());
    expect([sent, cluster.changes()]).toEqual([["new"], ["start b", "start c", "start a"]]);
  });

  test("a spec that is put back halfway puts the token back", async () => {
    const { host, run, sent } = rotating({ plan: {}, held: "new", wanted: "old" });
    await passes(run());
    expect([sent, host.has(UNSETTLED)]).toEqual([["old"], false]);
  });

  test("a cluster that has had one token is not asked", async () => {
    const { host, run, sent } = rotating();
    host.remove(UNSETTLED);
    await passes(run());
    expect(sent).toEqual([]);
  });

  test.each([
    [
      "a control plane is down",
      ({ cluster }) => (cluster.servers[urlOf("c")] = SILENT),
      "c is down, so the server token is not rotated",
    ],
    ["one is leaving", ({ cluster }) => cluster.nodes.push(node("d", { notes })), "d is leaving"],
    [
      "their keys for Secrets differ",
      ({ cluster }) => cluster.nodes.forEach(({ metadata }) => (metadata.annotations[HASH] = metadata.name)),
      "the same keys for Secrets",
    ],
    [
      "k3s accepts no token",
      ({ cluster }) => (cluster.onSupervisor = () => "401"),
      "accepts a token that this host has",
    ],
    [
      "k3s refuses the change",
      ({ cluster }) => (cluster.onSupervisor = (_, next) => (next ? "500" : "405")),
      "did not change the server token (HTTP 500)",
    ],
    [
      "there is no snapshot",
      ({ host }) => host.spoil("k3s etcd-snapshot", failure()),
      "the server token is as it was",
    ],
  ])("stays, and nothing restarts, if %s", async (_, spoil, message) => {
    const scenario = rotating();
    spoil(scenario);
    await refuses(scenario.run(), message);
    expect(scenario.harm()).toEqual([]);
  });

  test("does not change together with k3s's version", async () => {
    const { run, harm } = rotating({ plan: UPGRADE });
    await refuses(run(), "k3s.version and the server token both change");
    expect(harm()).toEqual([]);
  });

  stopsWithoutAnswer(["curl v1-k3s/token", "curl --request PUT", "curl db/info"], rotating);
});

describe("the key for Secrets", () => {
  const NEXT = { prepare: "prepare", rotate: "rotate", reencrypt: "reencrypt_finished" };

  function rotating(record, stage = "start") {
    const scenario = rolling({ a: {}, b: {}, c: {}, w1: {} }, { encryptionKeyGeneration: 2 });
    const { host, cluster } = scenario;
    const state = {
      enable: true,
      stage,
      activekey: ["start", "prepare"].includes(stage) ? "AES-CBC first" : "AES-CBC second",
    };
    const events = [];
    cluster.configMaps["hetzner-k3s-encryption"] = record;
    cluster.onEncrypt = (verb) => {
      if (verb === "status") return JSON.stringify(state);
      events.push(verb);
      Object.assign(
        state,
        { stage: NEXT[verb] },
        verb === "rotate" && { activekey: `AES-CBC after ${state.activekey}` },
      );
      return "";
    };
    cluster.onRequest = ({ metadata }, _, __, run) => {
      events.push(metadata.name);
      metadata.annotations["hetzner-k3s/restarted"] = run;
    };
    host.mostCalls = 400;
    return { ...scenario, state, events, harm: () => events };
  }
  const ROUND = ["b", "c", "a"];

  test("goes through k3s's three stages after a snapshot, and every control plane restarts after each", async () => {
    const { cluster, run, events } = rotating({ generation: "1" }, "reencrypt_finished");
    await passes(run());
    expect(events).toEqual(["prepare", ...ROUND, "rotate", ...ROUND, "reencrypt", ...ROUND]);
    expect(cluster.changes()[0]).toBe("etcd-snapshot save");
    expect(cluster.configMaps["hetzner-k3s-encryption"]).toEqual({ generation: "2", replacing: "" });
  });

  test.each([
    ["rotate", [...ROUND, "reencrypt", ...ROUND]],
    ["reencrypt_finished", ROUND],
  ])("a run that was killed at %s restarts all before it goes on", async (stage, expected) => {
    const { run, events } = rotating({ generation: "0", replacing: "AES-CBC first" }, stage);
    await passes(run());
    expect(events).toEqual(expected);
  });

  test("one that is done is not repeated, and then a control plane may be down", async () => {
    const { cluster, run, events } = rotating({ generation: "2" });
    cluster.nodes[2] = dead("c", { notes });
    await passes(run());
    expect([events, cluster.changes()]).toEqual([[], []]);
  });

  const failing =
    (call) =>
    ({ host }) =>
      host.spoil(call, failure());
  const inRequest = (act) => (scenario) => {
    const { onRequest } = scenario.cluster;
    scenario.cluster.onRequest = (...args) => (onRequest(...args), act(scenario, ...args));
  };
  const stuck = ({ cluster, state }) => {
    const { onEncrypt } = cluster;
    cluster.onEncrypt = (verb) =>
      onEncrypt(verb) + (verb === "reencrypt" ? ((state.stage = "reencrypt_active"), "") : "");
  };
  const budgetWith = (ready) => (cluster) => {
    cluster.poddisruptionbudgets = [
      {
        metadata: { name: "web", namespace: "shop" },
        spec: { selector: { matchLabels: { app: "web" } } },
        status: { desiredHealthy: 1 },
      },
    ];
    cluster.pods = [
      {
        metadata: { name: "web", namespace: "shop", uid: "1" },
        spec: { nodeName: "b" },
        status: { phase: "Running", conditions: [{ type: "Ready", status: ready }] },
      },
    ];
  };
  const unready = (scenario) => {
    budgetWith("True")(scenario.cluster);
    inRequest(({ cluster }) => budgetWith("False")(cluster))(scenario);
  };

  test.each([
    [
      "a control plane is down",
      ({ cluster }) => (cluster.servers[urlOf("c")] = SILENT),
      "c is down, so the key for Secrets",
      0,
    ],
    [
      "its record cannot be read",
      failing("k3s get configmap hetzner-k3s-encryption"),
      "the generation of the key for Secrets is known",
      0,
    ],
    [
      "its record is rubbish",
      ({ cluster }) => (cluster.configMaps["hetzner-k3s-encryption"] = { generation: "x" }),
      "the generation of the key for Secrets is known",
      0,
    ],
    ["its record cannot be written", failing("k3s encryption.json"), "is recorded", 0],
    ["there is no snapshot", failing("k3s etcd-snapshot"), "the key for Secrets is as it was", 0],
    ["k3s encrypts nothing", ({ state }) => (state.enable = false), "which key encrypts Secrets", 0],
    ["a stage fails", failing("k3s secrets-encrypt prepare"), "`k3s secrets-encrypt prepare` failed", 0],
    [
      "the budgets cannot be listed",
      failing("k3s poddisruptionbudgets"),
      "the disruption budgets are listed",
      1,
    ],
    ["a node cannot be asked", failing("k3s request=restart"), "b is asked to restart", 1],
    [
      "it does not come back",
      inRequest((_, { metadata }) => delete metadata.annotations["hetzner-k3s/restarted"]),
      "b is back",
      2,
    ],
    [
      "it reports a failure",
      inRequest(
        (_, { metadata }, ...words) => (metadata.annotations["hetzner-k3s/failure"] = `${words[2]} no`),
      ),
      "half rotated",
      2,
    ],
    ["its pods do not", unready, "the pods on b", 2],
    [
      "one goes down in between",
      inRequest(({ cluster }) => (cluster.servers[urlOf("b")] = SILENT)),
      "keeps its quorum while c is away",
      2,
    ],
    [
      "they end up with different keys",
      inRequest((_, { metadata }) => (metadata.annotations[HASH] = metadata.name)),
      "the same keys for Secrets",
      4,
    ],
    ["the Secrets are not rewritten", stuck, "every Secret is encrypted with the new key", 9],
  ])("it stops if %s", async (_, spoil, message, done) => {
    const scenario = rotating();
    spoil(scenario);
    await refuses(scenario.run(), message);
    expect(scenario.events).toHaveLength(done);
  });
});
