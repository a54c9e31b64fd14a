import { statSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { hardenedFiles } from "../../components/plan/k3s/hardening";
import { runtime } from "../../components/host/bundle";
import {
  ca,
  CONFIG,
  DATA,
  ENTRY,
  node,
  REFUSED,
  remember,
  sha256,
  SILENT,
  urlOf,
  VERSION,
} from "./world/cluster";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, FAULTS, STATE } from "./world/host";
import { blank, INPUT, join, joined, restartsOf } from "./world/install";
import { FAKE_TEXT } from "./world/programs";

async function refusesUnstarted(host, running, message) {
  await refuses(running, message);
  expect(restartsOf(host)).toEqual([]);
}

test("a worker joins the first control plane that answers, and its Node records what it runs and whose it is", async () => {
  const { host, cluster } = blank("w1");
  const { revision, upgrade } = await passes(join(host, {}, { servers: [urlOf("x"), urlOf("b")] }));
  expect(upgrade).toBe(false);
  expect(JSON.parse(host.read(ENTRY))).toEqual({ server: urlOf("b") });
  expect(["active-revision", "owner", "runtime"].map((key) => cluster.note("w1", key))).toEqual([
    revision,
    "stack",
    runtime().id,
  ]);
  expect(host.units).toEqual({ "k3s-agent": "active", "hetzner-k3s-update.timer": "active" });
  expect(statSync(host.path(CONFIG)).mode & 0o777).toBe(0o600);
  expect(host.calls.join()).not.toContain("hush");
});

describe("a node that runs", () => {
  test("is not restarted for the same revision, whoever owns it", async () => {
    const { host, cluster, revision } = await joined("w1");
    expect(await passes(join(host, { owner: "autoscaler" }))).toMatchObject({ revision });
    expect(restartsOf(host)).toEqual([]);
    expect(cluster.note("w1", "owner")).toBe("autoscaler");
  });

  test("has a new revision staged, and left to the rolling update", async () => {
    const { host, revision } = await joined("w1");
    const config = host.read(CONFIG);
    const staged = await passes(join(host, { version: "v1.35.0+k3s1", config: { debug: true } }));
    expect(staged).toMatchObject({ revision: expect.not.stringMatching(revision), upgrade: true });
    expect([restartsOf(host), host.read(CONFIG), host.units["hetzner-k3s-activate"]]).toEqual([
      [],
      config,
      "active",
    ]);
  });

  test.each([
    ["the same revision", {}],
    ["a new revision, which is still left to the rolling update", { config: { debug: true } }],
  ])("and whose Node was deleted is restarted, with %s", async (_, changes) => {
    const { host, cluster } = await joined("w1");
    const config = host.read(CONFIG);
    cluster.nodes = [];
    host.onStart = (unit) => unit === "k3s-agent" && cluster.nodes.push(node("w1"));
    await passes(join(host, changes));
    expect([restartsOf(host), host.read(CONFIG)]).toEqual([
      ["systemctl restart --no-block k3s-agent"],
      config,
    ]);
  });

  test("and cannot register again stops the update", async () => {
    const { host, cluster } = await joined("w1");
    cluster.nodes = [];
    await refuses(join(host, { config: { debug: true } }), "its Node has registered again");
  });

  test.each(Object.keys(FAULTS))("is not restarted if the question for its Node %s", async (fault) => {
    const { host } = await joined("w1");
    await passes(join(host.spoil("k3s get node", FAULTS[fault]), { config: { debug: true } }));
    expect(restartsOf(host)).toEqual([]);
  });

  stopsWithoutAnswer(
    ["systemctl show k3s-agent"],
    async () => {
      const { host } = await joined("w1");
      return { host, run: () => join(host, { config: { debug: true } }), harm: () => restartsOf(host) };
    },
    ["fails", "answers rubbish"],
  );
});

test("a worker's revision changes with what it fetches from the control planes, and not when it is first told of that", async () => {
  const { host, revision } = await joined("w1");
  const staged = async (fetched) => (await passes(join(host, { fetched }))).revision;
  // As on a host that an earlier release set up.
  host.remove(`${STATE}/k3s/first-fetched`);
  expect(await staged("aaaa")).toBe(revision);
  expect(new Set([revision, await staged("bbbb"), await staged(undefined)]).size).toBe(3);
  expect(await staged("aaaa")).toBe(revision);
});

describe("a control plane", () => {
  test("whose datastore was emptied does not start with no cluster to join", async () => {
    const { host } = await joined("a");
    host.remove(`${DATA}/server/db`).units = {};
    await refusesUnstarted(host, join(host, {}, { servers: [] }), "A cluster is never bootstrapped twice");
  });

  test("that has its data starts again without one", async () => {
    const { host } = await joined("a");
    host.units = {};
    await passes(join(host, {}, { servers: [] }));
    expect(host.units.k3s).toBe("active");
  });

  test.each([
    ["another cluster", ca("other"), `the one at ${urlOf("c")} hold different clusters`],
    ["no answer", SILENT, "shows whether it holds a cluster"],
    ["rubbish", "<html>", "shows whether it holds a cluster"],
  ])("that finds %s at another control plane of its spec stops the update", async (_, answer, message) => {
    const { host, cluster } = blank("a");
    cluster.servers[urlOf("c")] = answer;
    await refuses(join(host, {}, { servers: [urlOf("b"), urlOf("c")] }), message);
  });

  test("passes over one on which no k3s runs yet", async () => {
    const { host, cluster } = blank("a");
    cluster.servers[urlOf("c")] = REFUSED;
    await passes(join(host, {}, { servers: [urlOf("b"), urlOf("c")] }));
  });

  test("has not joined until it votes in etcd", async () => {
    const { host, cluster } = blank("a");
    cluster.node("a").status.conditions.pop();
    expect((await refuses(join(host), "its Node has joined")).stderr).toContain(
      "it is not a voting member of etcd",
    );
  });
});

test("a worker that no control plane answers does not start", async () => {
  const { host } = blank("w1");
  await refusesUnstarted(
    host,
    join(host, {}, { servers: [urlOf("x")] }),
    "waiting until a control plane answers",
  );
});

test("a worker has not joined until it is Ready", async () => {
  const { host, cluster } = blank("w1");
  cluster.nodes = [node("w1", { ready: "False" })];
  expect((await refuses(join(host), "its Node has joined")).stderr).toContain(
    "it is not Ready (as the test says)",
  );
});

describe("before it takes a revision for proven", () => {
  const scenario = () => {
    const { host } = blank("w1");
    return { host, run: () => join(host), harm: () => (host.has(`${STATE}/k3s/proven`) ? ["proven"] : []) };
  };
  stopsWithoutAnswer(["k3s get node"], scenario);
  stopsWithoutAnswer(["systemctl is-active", "curl /healthz", "k3s annotate"], scenario, ["fails"]);
});

describe("a host is refused", () => {
  test.each([
    [
      "with another k3s",
      (host) => host.mkdir(`${DATA}/agent`),
      {},
      "a k3s that was installed by other means",
    ],
    [
      "in another role",
      (host) => remember(host, { role: "server" }),
      {},
      "runs k3s as server, and cannot change its role",
    ],
    [
      "with a later k3s",
      (host) => remember(host, { role: "agent", "ran-version": "v1.35.0+k3s1" }),
      {},
      "would be a downgrade",
    ],
    [
      "with too small an MTU",
      (host) => host.write("/sys/class/net/wg-mesh/mtu", "1300\n"),
      { smallestMtu: 1350 },
      "has an MTU of 1300",
    ],
    ["of another architecture", (host) => host.spoil("dpkg", "riscv64\n"), {}, "this host is riscv64"],
  ])("%s", (_, arrange, changes, message) => {
    const { host } = blank("w1");
    arrange(host);
    return refusesUnstarted(host, join(host, changes), message);
  });
});

describe("the k3s binary", () => {
  const BINARY = `${STATE}/k3s/bin/${VERSION}`;
  const prefetched = `${STATE}/prefetched/${sha256(`https://mirror.test/${VERSION}/k3s\n`).slice(0, 16)}`;

  test.each([
    [
      "is not the one that the mirror lists",
      ({ cluster }) => (cluster.binary = "other"),
      {},
      "and was not installed",
    ],
    [
      "is not the one that the spec names",
      () => undefined,
      { sha256: { amd64: "0".repeat(64) } },
      "and was not installed",
    ],
    [
      "cannot be downloaded",
      ({ host }) => host.spoil(`curl ${VERSION}/k3s`, failure()),
      {},
      "could not download",
    ],
    [
      "is still being prefetched",
      ({ host }) => (host.units["hetzner-k3s-prefetch"] = "active"),
      {},
      "began at first contact has ended",
    ],
  ])("is not installed if it %s", async (_, arrange, changes, message) => {
    const made = blank("w1");
    arrange(made);
    await refuses(join(made.host, changes), message);
    expect(made.host.has(BINARY)).toBe(false);
  });

  test("that is there already is checked against the spec's sum", async () => {
    const { host } = blank("w1");
    await refusesUnstarted(
      host,
      join(host.write(BINARY, FAKE_TEXT), { sha256: { amd64: "0".repeat(64) } }),
      "on this host does not have the SHA-256 sum",
    );
  });

  test("that was prefetched is not downloaded again", async () => {
    const { host } = blank("w1");
    await passes(join(host.write(prefetched, FAKE_TEXT), { sha256: { amd64: sha256(FAKE_TEXT) } }));
    expect(host.called(/mirror.test/)).toEqual([]);
  });
});

test("a file that was there before comes back when its replacement leaves the spec, and a changed mode applies", async () => {
  const { host } = blank("w1");
  host.write("/etc/motd", "theirs");
  const start = (modes) => {
    host.units = {};
    const files = { "/etc/motd": "ours $(id)", "/etc/a b": "new" };
    return passes(join(host, { files: modes }, { input: { ...INPUT, files } }));
  };
  await start({ "/etc/motd": "0644", "/etc/a b": "0644" });
  expect(host.read("/etc/motd")).toBe("ours $(id)");
  await start({ "/etc/a b": "0600" });
  expect([host.read("/etc/motd"), statSync(host.path("/etc/a b")).mode & 0o777]).toEqual(["theirs", 0o600]);
});

test("a setting's manifest is emptied when it goes, so that k3s deletes its objects; a user's is only removed", async () => {
  const { host } = blank("a");
  const [ours, theirs] = ["traefik-config", "database"].map(
    (name) => `${DATA}/server/manifests/${name}.yaml`,
  );
  const input = { ...INPUT, files: { [ours]: "kind: HelmChartConfig", [theirs]: "kind: Namespace" } };
  await passes(join(host, { files: { [ours]: "600", [theirs]: "600" } }, { input }));
  host.units = {};
  await passes(join(host));
  expect([host.read(ours), host.has(theirs)]).toEqual([expect.stringMatching(/^#.*$/), false]);
});

test("when hardening goes, its manifest keeps the ServiceAccounts that it changed, and nothing else", async () => {
  const { host } = blank("a");
  const file = `${DATA}/server/manifests/hardening.yaml`;
  const { content } = hardenedFiles()[file];
  await passes(join(host, { files: { [file]: "600" } }, { input: { ...INPUT, files: { [file]: content } } }));
  host.units = {};
  await passes(join(host));
  const objects = (text) => parseAllDocuments(text).map((one) => one.toJS());
  const accounts = objects(content).filter(({ kind }) => kind === "ServiceAccount");
  expect(accounts).toHaveLength(3);
  expect(objects(host.read(file))).toEqual(
    accounts.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })),
  );
});

test("a token that was staged is remembered after the spec is put back, since etcd's data may need it by then", async () => {
  const { host } = await joined("a");
  const file = `${STATE}/k3s/token-unsettled`;
  expect(host.has(file)).toBe(false);
  await passes(join(host, {}, { input: { files: {}, config: { token: "next" } } }));
  for (let run = 0; run < 2; run++) await passes(join(host));
  expect(host.read(file)).toBe('{"token":"hush"}\n{"token":"next"}');
});
