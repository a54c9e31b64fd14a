import { ADMIT } from "../../components/k3s/steps";
import { sharedSettings } from "../../components/plan/k3s/shared-settings";
import {
  Cluster,
  CLUSTER,
  CONFIG,
  coordinator,
  dead,
  localVolume,
  node,
  remember,
  SILENT,
  urlOf,
  VERSION,
} from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host, STATE } from "./world/host";

/** Names that begin with r are Robot servers. */
function admit(host, wanted, changes = {}) {
  const marks = (name) => ({ host: `host of ${name}`, ...(name.startsWith("r") && { robot: true }) });
  const nodes = Object.fromEntries(wanted.map((name) => [name, marks(name)]));
  return host.step(ADMIT, {
    settings: { ...CLUSTER, role: "server", version: VERSION, ...changes },
    input: { nodes },
  });
}

function admitting(nodes, wanted, changes) {
  const { host, cluster } = coordinator(nodes);
  return { host, cluster, run: () => admit(host, wanted, changes), harm: () => cluster.changes() };
}

async function refusesUntouched({ run, harm }, message) {
  await refuses(run(), message);
  expect(harm()).toEqual([]);
}

const earlier = { labels: { host: "another" } };

test("a new host reports that it holds nothing, and one that has run reports what it holds", async () => {
  const blank = new Host();
  new Cluster(blank, []);
  expect(await passes(admit(blank, ["a"]))).toMatchObject({ datastore: false, founded: false, restores: [] });

  const { host, run } = admitting(["a"], ["a"]);
  remember(host, { restores: "\nr1\nr2" }).write(`${STATE}/k3s/founded`);
  expect(await passes(run())).toMatchObject({ datastore: true, founded: true, restores: ["r1", "r2"] });
});

test("a cluster that is about to be restored is asked nothing", async () => {
  const { host, run } = admitting(["a"], ["a"], { restore: { id: "r1" } });
  await passes(run());
  expect(host.called(/^k3s/)).toEqual([]);
});

test.each(["activating", "failed"])("workers are checked though the coordinator's k3s is %s", (state) => {
  const scenario = admitting(["a", node("w1", earlier)], ["w1"], { role: "agent" });
  scenario.host.units.k3s = state;
  return refusesUntouched(scenario, "a running one is never displaced");
});

describe("a name that the cluster has already", () => {
  test.each([
    ["another cluster's label", { labels: { cluster: "other", host: "another" } }],
    ["another owner", { notes: { owner: "autoscaler" }, ...earlier }],
  ])("is refused if its Node has %s", (_, marks) =>
    refusesUntouched(
      admitting(["a", dead("w1", marks)], ["w1"], { role: "agent" }),
      "the cluster already has w1, which this stack did not create",
    ),
  );

  test("is not taken from a host that runs, as when one spec is used for two stacks", () =>
    refusesUntouched(
      admitting(["a", node("w1", earlier)], ["w1"], { role: "agent" }),
      "the earlier host of w1 is down; a running one is never displaced",
    ));

  test("is freed if its earlier host is down, and kept if it is the same host", async () => {
    const { run, harm } = admitting(["a", dead("w1", earlier), dead("w2")], ["w1", "w2"], { role: "agent" });
    await passes(run());
    expect(harm()).toEqual(["delete node w1", "delete secret w1.node-password.k3s"]);
  });

  stopsWithoutAnswer(
    ["systemctl show k3s", "k3s get nodes", "jq admit::foreign", "jq admit::namesakes", "jq cluster::down"],
    () => admitting(["a", dead("w1", earlier)], ["w1"], { role: "agent" }),
  );
});

test("a retired host that is wanted again may register, and an earlier host of a wanted name still may not", async () => {
  const { run, cluster } = admitting(["a"], ["w1", "w2"], { role: "agent" });
  cluster.retired = ["w1/host of w1", "w2/another", "w3/host of w3"];
  await passes(run());
  expect(cluster.retired).toEqual(["w2/another", "w3/host of w3"]);
});

describe("a control plane that is no longer wanted", () => {
  const replacing = (old) => admitting(["a", "b", old], ["a", "b", "d"]);

  test("leaves etcd first if it is dead, and is left for the last step if it lives", async () => {
    const [gone, living] = [replacing(dead("c")), replacing("c")];
    await Promise.all([passes(gone.run()), passes(living.run())]);
    expect([gone.cluster.members, living.cluster.members]).toEqual([
      ["a", "b"],
      ["a", "b", "c"],
    ]);
  });

  test("is waited for while it is silent and its Node looks well", () => {
    const scenario = replacing("c");
    scenario.cluster.servers[urlOf("c")] = SILENT;
    return refusesUntouched(scenario, "c either answers or is known to be down");
  });

  test("stays if it is protected", () =>
    refusesUntouched(replacing(dead("c", { notes: { protected: "true" } })), "the cluster is protected"));

  test("stays if it holds a local volume", () => {
    const scenario = replacing(dead("c"));
    scenario.cluster.persistentvolumes = [localVolume("c")];
    return refusesUntouched(scenario, "the volumes disk");
  });

  stopsWithoutAnswer(
    ["curl /db/info", "jq admit::departing_control_planes", "jq etcd::unsettled", "jq cluster::down"],
    () => replacing(dead("c")),
  );
});

describe("the CCM, which may know a Robot server by its earlier name", () => {
  function adding(nodes, wanted, role = "agent") {
    const scenario = admitting(["a", dead("b"), ...nodes], wanted, { role });
    scenario.cluster.pods = ["a", "b"].map((nodeName) => ({
      metadata: { name: `ccm-${nodeName}` },
      spec: { nodeName },
      status: { phase: "Running" },
    }));
    return scenario;
  }

  test.each([
    ["worker", ["r1"], "agent"],
    ["control plane", ["a", "b", "r"], "server"],
  ])("is restarted before one joins as a %s, where its node is up", async (_, wanted, role) => {
    const { run, harm } = adding([], wanted, role);
    await passes(run());
    expect(harm()).toEqual(["delete pod ccm-a"]);
  });

  test("is left alone for one that has joined, and for a Cloud server", async () => {
    const { run, harm } = adding(["r1"], ["r1", "w1"]);
    await passes(run());
    expect(harm()).toEqual([]);
  });

  test("stops the update if it cannot be restarted", async () => {
    const { host, run } = adding([], ["r1"]);
    host.spoil("k3s delete pod", failure());
    await refuses(run(), "the CCM has restarted, so that it knows r1");
  });

  stopsWithoutAnswer(["k3s get pods", "jq admit::new_robot_servers"], () => adding([], ["r1"]));
});

describe("settings that nodes share", () => {
  const RUNNING = { "service-cidr": "10.43.0.0/16,fd00:43::/112", disable: ["traefik"] };

  function changing(old, now, wanted = ["a"], role = "server") {
    const shared = sharedSettings(role === "server" ? "controlPlane" : "worker", { ...RUNNING, ...now });
    const scenario = admitting(["a", "w1", dead("w3", earlier)], wanted, { role, shared });
    scenario.host.write(CONFIG, JSON.stringify({ ...RUNNING, ...old }));
    return scenario;
  }

  test.each([
    [{}, { "cluster-domain": "shop.internal" }, "cluster-domain (now k3s's default)"],
    [{ "cluster-dns": "10.43.0.53" }, {}, "cluster-dns (now 10.43.0.53)"],
    [
      { "cluster-cidr": "10.128.0.0/12" },
      { "cluster-cidr": "10.0.0.0/8" },
      "cluster-cidr (now 10.128.0.0/12)",
    ],
  ])("k3s cannot go from %j to %j", (old, now, named) =>
    refusesUntouched(changing(old, now), `k3s cannot change ${named} in a running cluster`),
  );

  test.each([
    [{}, { "cluster-domain": "cluster.local", "cluster-dns": ["10.43.0.10", "fd00:43::a"] }],
    [{ "embedded-registry": false, "supervisor-metrics": "True" }, { "supervisor-metrics": true }],
    [{}, { disable: ["traefik", "local-storage"] }],
  ])("%j and %j are the same to a new control plane", (old, now) =>
    passes(changing(old, now, ["a", "b"]).run()),
  );

  test.each([
    ["server", { disable: ["servicelb"] }, ["a"], "b"],
    ["agent", { "embedded-registry": true }, ["w1"], "w2"],
    ["agent", { "kube-apiserver-arg": ["v=2", "tls-min-version=VersionTLS13"] }, ["w1"], "w3"],
  ])(
    "a new %s does not join in the update that brings %j, which passes without it",
    async (role, now, old, added) => {
      await refusesUntouched(
        changing({}, now, [...old, added], role),
        `${added} would join while the control planes`,
      );
      await passes(changing({}, now, old, role).run());
    },
  );

  stopsWithoutAnswer(["jq shared::fixed_changes", "jq shared::all_changes", "jq admit::newcomers"], () =>
    changing({}, {}, ["w3"], "agent"),
  );
});

describe("versions", () => {
  test.each([
    ["v1.34.2+k3s1", "would be a downgrade"],
    ["v1.34.3-rc1+k3s1", "would be a downgrade"],
    ["v1.36.0+k3s1", "skips a minor version"],
  ])("%s is refused: it %s", (version, message) =>
    refusesUntouched(admitting(["a"], ["a"], { version }), message),
  );

  test.each(["v1.34.10+k3s1", "v1.35.0+k3s1"])("%s follows v1.34.3", (version) =>
    passes(admitting(["a"], ["a"], { version }).run()),
  );

  const upgrading = (from, version) => {
    const scenario = admitting(["a"], ["a"], { version });
    remember(scenario.host, { "ran-version": from });
    return scenario;
  };

  test.each([
    ["v1.33.7+k3s1", "v1.34.3+k3s1", "v1.33.7+k3s3 or a later v1.33"],
    ["v1.33.4+k3s1", "v1.34.10+k3s1", "v1.33.7+k3s3 or a later v1.33"],
    ["v1.36.1+k3s1", "v1.37.0+k3s1", "v1.36.2+k3s1 or a later v1.36"],
  ])("etcd cannot go from %s to %s, and the release to pass through is named", (from, to, through) =>
    refusesUntouched(upgrading(from, to), `Upgrade to ${through} first`),
  );

  test.each([
    ["v1.33.7+k3s3", "v1.34.3+k3s1"],
    ["v1.33.10+k3s1", "v1.34.3+k3s1"],
    ["v1.36.2+k3s1", "v1.37.0+k3s1"],
    ["v1.36.0+k3s1", "v1.36.1+k3s1"],
  ])("etcd can go from %s to %s", (from, to) => passes(upgrading(from, to).run()));

  test("a new worker may not be ahead of the control planes, and one that has joined may be upgraded", async () => {
    const changes = { role: "agent", version: "v1.35.0+k3s1" };
    await refusesUntouched(
      admitting(["a"], ["w1"], changes),
      "w1 would join with k3s v1.35.0+k3s1, ahead of",
    );
    await passes(admitting(["a", "w1"], ["w1"], changes).run());
  });

  test.each([
    ["holds rubbish", "rubbish\n", "is no version of k3s"],
    ["is empty", "", "ran-version is damaged"],
  ])("a record of the last version that %s stops the step", (_, content, message) => {
    const scenario = admitting(["a"], ["a"]);
    scenario.host.write(`${STATE}/k3s/ran-version`, content);
    return refusesUntouched(scenario, message);
  });

  stopsWithoutAnswer(["jq cluster::absent", "jq admit::oldest_version"], () =>
    admitting(["a"], ["w1"], { role: "agent" }),
  );
});

test("no control plane joins in the update that rotates the token", async () => {
  await refusesUntouched(
    admitting(["a"], ["a", "b"], { tokenGeneration: 1 }),
    "b would join while the control planes have yet to change their token",
  );
  await passes(admitting(["a"], ["a"], { tokenGeneration: 1 }).run());
  const later = admitting(["a"], ["a", "b"], { tokenGeneration: 1 });
  remember(later.host, { active: "now", "revisions/now/token-generation": 1 });
  await passes(later.run());
});

test("the token is not rotated while k3s is down on a control plane, which is otherwise left to be repaired", async () => {
  const [rotating, plain] = [admitting(["a"], ["a"], { tokenGeneration: 1 }), admitting(["a"], ["a"])];
  for (const { host } of [rotating, plain]) host.units = {};
  await refusesUntouched(rotating, "k3s is down here, so the server token is not rotated");
  await passes(plain.run());
});
