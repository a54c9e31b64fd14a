import { runChecks } from "../../components/checks/run";
import { formatProblem } from "../../components/plan/base/problems";
import { mapValues } from "../../components/plan/base/values";
import { planCluster } from "../../components/plan/plan";
import { RobotError } from "../../components/robot/transport";
import { POOL, ROBOT, spec } from "../plan/specs";
import { answerInProcess, newWorld, READ_ONLY_TOKEN, s3Error, SUM, TOKEN, WRONG_TOKEN } from "./world";

const BACKUPS = { endpoint: "s3.example.com", bucket: "etcd", accessKey: "access", secretKey: "secret" };
const OURS = { "hetzner-k3s/cluster": "shop" };
const SOLD_OUT = { ...POOL, serverType: "cax11" };
const METAL = {
  server_number: 321,
  server_name: "",
  server_ip: "198.51.100.1",
  product: "AX42",
  status: "ready",
};
const withRobot = { robot: { servers: { metal: ROBOT } } };

let world;
beforeEach(() => answerInProcess((world = newWorld())));

const planOf = (changes) => planCluster(spec(changes), "default");

function build(changes) {
  world.servers = planOf(changes).pools.flatMap(({ role, nodes }) =>
    nodes.map(({ name }) => ({ name, status: "running", labels: { ...OURS, "hetzner-k3s/role": role } })),
  );
}

function when(pattern, answer) {
  const earlier = world.intercept;
  world.intercept = (url, method, ...rest) =>
    pattern.test(`${method} ${url.href}`) ? answer : earlier(url, method, ...rest);
}

async function run(changes, sources) {
  const { results, newServers } = await runChecks(planOf(changes), {
    stage: "alone",
    cloud: { token: TOKEN },
    servers: async () => world.labelled("hetzner-k3s/cluster=shop"),
    robot: async () => [METAL],
    bucketKeys: BACKUPS,
    ...sources,
  });
  const lines = results.flatMap(({ findings }) =>
    findings.map((one) => `${one.severity} ${formatProblem(one)}`),
  );
  return {
    lines,
    newServers,
    status: Object.fromEntries(results.map(({ check, status }) => [check, status])),
  };
}

async function expectFound(changes, sources, ...starts) {
  const { lines } = await run(changes, sources);
  expect(lines.map((line, index) => line.slice(0, starts[index]?.length))).toEqual(starts);
}

test("a spec that can be built passes, and the only write is one that Hetzner must refuse", async () => {
  const { status, newServers } = await run({ backups: BACKUPS, ...withRobot });
  expect(status).toEqual({ ...mapValues(status, () => "passed"), access: "needless" });
  expect(newServers).toHaveLength(2);
  expect(world.requests.filter((request) => !/^(GET|HEAD) /.test(request))).toEqual(["POST /v1/ssh_keys"]);
});

describe("with everything wrong", () => {
  const changes = {
    workers: { a: SOLD_OUT, b: { ...POOL, image: "debian-9" }, c: { ...POOL, serverType: "cx32" } },
    backups: BACKUPS,
  };
  beforeEach(() => {
    world.firewalls = [{ name: "shop-workers", labels: {} }];
    when(/\/k3s$/, [404, ""]);
    when(/list-type/, s3Error(403, "SignatureDoesNotMatch"));
  });
  const cloud = { token: READ_ONLY_TOKEN };

  test("all of it is reported at once", () =>
    expectFound(
      { ...changes, ...withRobot },
      { cloud, robot: async () => [] },
      "error hcloudToken: the token is read-only",
      "error workers.c.serverType: Hetzner has no server type",
      'error workers.a.serverType: "cax11" is sold out',
      "error workers.b.image",
      'error name: the project already has the firewall "shop-workers"',
      "error k3s.version: https://github.com/k3s-io/k3s/releases/download/v1.36.5%2Bk3s1/k3s was not found",
      "error backups.secretKey",
      "error robot.servers.metal.serverNumber: the Robot account has no server 321",
    ));

  test("a cluster that exists is not blocked", async () => {
    build(changes);
    await expectFound(changes, { cloud }, "warning backups.secretKey");
  });

  test("the spec can skip each check, which then asks nothing", async () => {
    const skip = ["token", "types", "stock", "images", "limit", "names", "download", "backups"];
    await expectFound({ ...changes, checks: { skip } }, { cloud });
    expect(world.requests).toEqual(["GET /v1/locations"]);
  });
});

test("only the pool that grows is refused for its stock, and it can be tried anyway", async () => {
  build({ workers: { a: SOLD_OUT, b: SOLD_OUT } });
  const workers = { a: SOLD_OUT, b: { ...SOLD_OUT, count: 2 } };
  await expectFound({ workers }, {}, "error workers.b.serverType");
  await expectFound({ workers, checks: { skip: ["stock"] } }, {});
});

describe("an autoscaled pool", () => {
  const burst = (changes = {}, min = 0, max = 2) => ({
    workers: { burst: { serverType: "cx23", location: "fsn1", autoscale: { min, max }, ...changes } },
  });
  const groupOf = (changes) => planOf(changes).autoscaled[0].group;
  function buildEmpty(changes) {
    build(changes);
    world.placement_groups = [{ name: `${groupOf(changes)}-spread`, labels: OURS }];
  }
  const member = (changes, name, labels = OURS) => ({
    name,
    status: "running",
    labels: { ...labels, "hcloud/node-group": groupOf(changes) },
  });

  test.each([
    ["an unknown type", burst({ serverType: "cx32" }), "workers.burst.serverType: Hetzner has no"],
    ["an image that is gone", burst({ image: "debian-9" }), "workers.burst.image"],
    [
      "no stock for its min",
      burst({ serverType: "cax11" }, 1),
      'workers.burst.serverType: "cax11" is sold out',
    ],
  ])("with %s is refused while it is new, and only then", async (_, changes, start) => {
    await expectFound(changes, {}, `error ${start}`);
    buildEmpty(changes);
    await expectFound(changes, {}, `warning ${start}`);
  });

  test("that starts at zero may be sold out", async () => {
    const { lines } = await run(burst({ serverType: "cax11" }));
    expect(lines).toEqual([expect.stringMatching(/^warning .*sold out(?!.*checks.skip)/)]);
  });

  test("needs the k3s of its own architecture", async () => {
    answerInProcess((world = newWorld({ everythingInStock: true })));
    const changes = burst({ serverType: "cax11" });
    when(/k3s-arm64$/, [404, ""]);
    await expectFound(changes, {}, "error k3s.version");
    buildEmpty(changes);
    await expectFound(changes, {}, "warning k3s.version");
  });

  test("does not block a running cluster when Hetzner does not say whether it exists", async () => {
    const changes = burst({ serverType: "cx32" });
    build(changes);
    when(/placement_groups/, [403, ""]);
    await expectFound(changes, {}, "warning workers.burst.serverType");
  });

  test.each([
    [0, 4, []],
    [0, 5, ["warning workers: autoscaling may take the project to 6 servers"]],
    [5, 9, ["warning workers: the project will hold 6 servers"]],
  ])(
    "of %d to %d counts against the account's limit, and so do its servers, once",
    async (min, max, starts) => {
      const changes = burst({}, min, max);
      await expectFound(changes, {}, ...starts);
      buildEmpty(changes);
      world.servers.push(member(changes, "a"), member(changes, "b"));
      await expectFound(changes, {}, ...starts);
      expect((await run(changes)).newServers).toEqual([]);
    },
  );

  test("does not take in the servers of others", async () => {
    const strangers = [
      member(burst(), "theirs", { "hetzner-k3s/cluster": "other" }),
      member(burst(), "bare", {}),
    ];
    world.servers = strangers;
    expect((await run(burst())).lines).toEqual([
      expect.stringMatching(/^error workers.burst: .*delete them: "theirs", "bare"/),
    ]);
    buildEmpty(burst());
    world.servers.push(...strangers);
    await expectFound(burst(), {}, "warning workers.burst: servers that are not this cluster's");
  });

  test("needs two more names", async () => {
    world.firewalls = [{ name: "shop-join", labels: {} }];
    await expectFound({}, {});
    world.placement_groups = [{ name: `${groupOf(burst())}-spread`, labels: {} }];
    expect((await run(burst())).lines).toEqual([
      expect.stringMatching(
        /^error name: .*firewall "shop-join", the placement-group "shop-burst-\w+-spread"/,
      ),
    ]);
  });

  test("taints the control planes as a first worker does, and once", async () => {
    build({ workers: {} });
    await expectFound(burst(), {}, "warning scheduleOnControlPlanes");
    buildEmpty(burst());
    for (const next of [burst(), burst({ serverType: "cx33" }), {}]) await expectFound(next, {});
  });
});

test("the guard for control planes cannot be skipped", async () => {
  build({});
  await expectFound({ controlPlanes: { other: POOL } }, {}, "error controlPlanes: every control plane");
  expect(() => planOf({ checks: { skip: ["nodes"] } })).toThrow("checks.skip");
});

test("with no route to anything, each check warns and none blocks", async () => {
  when(/./, null);
  const robot = () => Promise.reject(new RobotError(0, "", "no answer"));
  const { lines, status } = await run({ backups: BACKUPS, ...withRobot }, { robot });
  expect(status).toEqual({ ...mapValues(status, () => "unchecked"), access: "needless" });
  expect(lines.map((line) => line.split(":")[0])).toEqual(
    ["hcloudToken", "k3s.mirror", "backups.endpoint", "robot"].map((path) => `unchecked ${path}`),
  );
});

test.each([
  ["server_types", [500, ""], ["types", "stock", "images"]],
  ["server_types", [200, { server_types: [{ name: "cx23" }] }], ["types", "stock", "images"]],
  ["server_types", [200, { server_types: [] }], ["types", "stock", "images"]],
  ["images", [429, ""], ["images"]],
  ["firewalls", [200, "<html>"], ["names"]],
  ["POST .*ssh_keys", [503, ""], ["token"]],
])("the answer to %s, %j, leaves only %j unchecked", async (request, answer, checks) => {
  when(new RegExp(request), answer);
  const { status } = await run({});
  expect(Object.entries(status).filter(([, one]) => !["passed", "needless"].includes(one))).toEqual(
    checks.map((check) => [check, "unchecked"]),
  );
});

test.each([
  [WRONG_TOKEN, {}, ["error hcloudToken: Hetzner refuses the token"]],
  [TOKEN.slice(32), {}, ["error hcloudToken: the token has 32 characters"]],
  [`${TOKEN}\n`, {}, []],
  [undefined, {}, ["unchecked hcloudToken"]],
  [READ_ONLY_TOKEN, { stage: "update" }, ["error hcloudToken: the token is read-only"]],
  [READ_ONLY_TOKEN, { stage: "preview" }, ["warning hcloudToken: the token is read-only"]],
  [READ_ONLY_TOKEN, { stage: "preview", readOnly: true }, []],
])("token %#", (token, sources, expected) => expectFound({}, { cloud: { token }, ...sources }, ...expected));

describe("images", () => {
  const using = (image) => ({ workers: { eu: { ...POOL, image } } });

  test("the default one is checked too, by `deprecation` and not by the field that it replaced", async () => {
    const image = world.images.find(({ name }) => name === "debian-12");
    image.deprecated = "2020-01-01T00:00:00Z";
    await expectFound({ workers: {} }, {});
    image.deprecation = { unavailable_after: "2999-01-01T00:00:00Z" };
    await expectFound({ workers: {} }, {}, 'warning controlPlanes.main.image: "debian-12" is deprecated');
    image.deprecation = { unavailable_after: "2020-04-01T00:00:00Z" };
    await expectFound(
      { workers: {} },
      {},
      'error controlPlanes.main.image: "debian-12" has been unavailable for new servers since 2020-04-01',
    );
  });

  test("a snapshot is found by its ID", async () => {
    world.images.push({ id: 7, name: null, architecture: "x86", status: "available", deprecation: null });
    await expectFound(using("7"), {});
    await expectFound(using("8"), {}, 'error workers.eu.image: Hetzner has no image "8"');
  });
});

test("servers of other clusters count against a new account's limit", async () => {
  world.servers = ["a", "b", "c", "d"].map((name) => ({ name, labels: {} }));
  await expectFound({}, {}, "warning workers: the project will hold 6 servers");
});

describe("names", () => {
  test("a namesake beside the cluster's own objects may be an imported one, and only warns", async () => {
    world.load_balancers = [{ name: "shop-lb-web", labels: {} }];
    const changes = { loadBalancers: { web: { location: "fsn1" } }, scheduleOnControlPlanes: false };
    await expectFound(changes, {}, "error name");
    build({ workers: {} });
    await expectFound(changes, {}, "warning name");
  });

  test.each([
    ["shop", OURS, "ssh-ed25519 AAAA comment", []],
    ["shop", OURS, undefined, []],
    ["shop", OURS, "ssh-ed25519 BBBB", ['error name: the project has a cluster "shop"']],
    ["shop", OURS, null, ['warning name: the project has a cluster "shop"']],
    ["store", {}, "ssh-ed25519 AAAA", ['error secret: the project\'s SSH key "store"']],
    ["store", {}, "ssh-ed25519 BBBB", []],
  ])("the SSH key %s %j, in a stack whose key is %s", (name, labels, publicKey, expected) => {
    world.ssh_keys = [{ name, labels, public_key: "ssh-ed25519 AAAA" }];
    return expectFound({}, { publicKey }, ...expected);
  });
});

describe("the download", () => {
  test.each([
    [/HEAD/, [405, ""], {}, []],
    [/HEAD/, [404, ""], {}, []],
    [/k3s$/, [403, ""], {}, ["unchecked k3s.mirror"]],
    [/sha256sum/, [404, ""], {}, ["error k3s.sha256.amd64"]],
    [/sha256sum/, [200, "<html>"], {}, ["warning k3s.sha256.amd64"]],
    [/sha256sum/, [404, ""], { amd64: SUM }, []],
    [/nothing/, undefined, { amd64: "6".repeat(64) }, ["warning k3s.sha256.amd64"]],
    [/arm64/, [404, ""], {}, []],
  ])("where %s gives %j, with the sums %j", (request, answer, sha256, expected) => {
    when(request, answer);
    return expectFound({ k3s: { sha256 } }, {}, ...expected);
  });

  test("Arm servers need their own binary, in the Cloud and in Robot", async () => {
    when(/arm64/, [404, ""]);
    await expectFound({ workers: { eu: SOLD_OUT }, checks: { skip: ["stock"] } }, {}, "error k3s.version");
    await expectFound(
      withRobot,
      { robot: async () => [{ ...METAL, product: "RX170" }] },
      "error k3s.version",
    );
  });
});

describe("the bucket", () => {
  test.each([
    [s3Error(403, "InvalidAccessKeyId"), "alone", "error backups.accessKey"],
    [s3Error(403, "SignatureDoesNotMatch"), "preview", "error backups.secretKey"],
    [s3Error(404, "NoSuchBucket"), "alone", "error backups.bucket"],
    [s3Error(404, "NoSuchBucket"), "preview", "warning backups.bucket"],
    [s3Error(400, "AuthorizationHeaderMalformed"), "update", "warning backups.region"],
    [s3Error(403, "AccessDenied"), "update", "warning backups.accessKey"],
    [s3Error(403, "RequestTimeTooSkewed"), "update", "unchecked backups.endpoint"],
    [[200, "<html>"], "update", "unchecked backups.endpoint"],
  ])("answer %#", (answer, stage, expected) => {
    when(/list-type/, answer);
    return expectFound({ backups: BACKUPS }, { stage }, expected);
  });

  test("an update waits for one that the same program is making", async () => {
    const answers = [s3Error(404, "NoSuchBucket")];
    world.intercept = ({ pathname }) => (pathname === "/etcd" ? answers.pop() : undefined);
    await expectFound({ backups: BACKUPS }, { stage: "update" });
    expect(answers).toEqual([]);
  });

  test("keys that are unknown, or need a session token, are not sent", async () => {
    await expectFound({ backups: BACKUPS }, { bucketKeys: undefined }, "unchecked backups:");
    const k3s = { controlPlaneConfig: { "etcd-s3-session-token": "token" } };
    await expectFound({ backups: BACKUPS, k3s }, {}, "unchecked backups:");
    expect(world.requests).not.toContain("GET /etcd");
  });

  test("a key that no header can hold is not echoed", async () => {
    const { lines } = await run(
      { backups: BACKUPS },
      { bucketKeys: { accessKey: "top\nsecret", secretKey: "s" } },
    );
    expect(lines).toEqual([expect.not.stringContaining("secret")]);
  });
});

test("a running cluster's first worker is warned of, unless the spec decides where pods run", async () => {
  build({ workers: {} });
  const workers = { eu: POOL };
  await expectFound({ workers }, {}, "warning scheduleOnControlPlanes: adding the first worker taints");
  await expectFound({ workers, scheduleOnControlPlanes: false }, {});
  build({ workers });
  await expectFound({ workers: { eu: { ...POOL, count: 2 } } }, {});
});
