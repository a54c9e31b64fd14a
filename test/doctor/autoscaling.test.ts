import {
  ccm,
  cloudServer,
  examine,
  meshNode,
  NO_NODE_CONTROLLER,
  NOW,
  project,
  service,
  summary,
} from "./fixtures";

const secondsAgo = (seconds) => new Date(NOW - seconds * 1000).toISOString();
const GROUP = { "hcloud/node-group": "shop-burst-1a2b3" };

describe("a server that failed to join", () => {
  const findingFor = (record) =>
    examine({ joinFailures: { "burst-7c": typeof record === "string" ? record : JSON.stringify(record) } })
      .findings[0];

  test("is reported with its reason, and with the journal that has the rest", () => {
    const record = {
      group: "burst",
      reason: "No package\nnosuch.",
      at: 86_400,
      on: "main-2",
      unit: "join-7c",
    };
    expect(findingFor({ ...record, gaveUp: true })).toEqual({
      code: "join-failed",
      node: "burst-7c",
      cause: "this server of the group burst failed to join at 1970-01-02T00:00:00Z: No package nosuch",
      remedy: expect.stringMatching(/"journalctl -u join-7c" on main-2.*has given up/),
    });
    expect(findingFor({ ...record, gaveUp: false }).remedy).toContain("tries again");
  });

  test("fills neither the terminal nor the command that is to be pasted", () => {
    const { cause, remedy } = findingFor({ reason: `\u001b[2J${"x".repeat(5000)}`, unit: "a; reboot" });
    expect(cause).toMatch(/: \[2Jx{397}…$/);
    expect(remedy).not.toContain("reboot");
  });

  test.each(["", "{", "null", "[]", '{"reason":7,"at":1e99,"on":{}}'])(
    "is reported with the record %j",
    (record) => {
      expect(findingFor(record).cause).toBe("this server failed to join: its record gives no reason");
    },
  );
});

test.each([
  [5, []],
  [90, []],
  [91, ["join-loop-down"]],
])("a Lease of 30 seconds that was renewed %d seconds ago gives %j", (seconds, expected) => {
  const spec = { holderIdentity: "main-1", leaseDurationSeconds: 30, renewTime: secondsAgo(seconds) };
  expect(summary({ joinLease: { metadata: {}, spec } })).toEqual(expected);
});

describe("repair", () => {
  const repaired = (state, notReady = true) => ({
    nodes: [meshNode("a", "hcloud://1", { notReady, annotations: { "hetzner-k3s/repair": state } })],
  });

  test("that gave up is reported once, and only while the node is down", () => {
    expect(summary(repaired("gave-up"))).toEqual(["repair-gave-up a"]);
    expect(summary(repaired("gave-up", false))).toEqual([]);
  });

  test("that is at work is mentioned", () => {
    expect(examine(repaired("restarted")).findings).toMatchObject([
      { code: "node-not-ready", cause: expect.stringContaining("Repair has powered") },
    ]);
  });
});

describe("an autoscaled Node", () => {
  function cluster({ age = 3600, leavingFor, labels = GROUP, notReady = true, exists = true }) {
    const burst = meshNode("b", "hcloud://2", { labels, notReady });
    burst.metadata.creationTimestamp = secondsAgo(age);
    if (leavingFor !== undefined)
      burst.spec.taints = [{ key: "ToBeDeletedByClusterAutoscaler", value: `${NOW / 1000 - leavingFor}` }];
    const servers = [cloudServer(1, "a"), ...(exists ? [cloudServer(2, "b")] : [])];
    return {
      nodes: [meshNode("a", "hcloud://1"), burst],
      ccm: ccm({}, NO_NODE_CONTROLLER),
      services: [service()],
      cloud: project(servers, { "server=1": "healthy", "server=2": "unhealthy" }),
    };
  }

  test.each([
    ["is being drained", { leavingFor: 60, notReady: false }, []],
    ["has just lost its server to the autoscaler", { leavingFor: 60, exists: false }, []],
    ["outlives its server by an hour", { leavingFor: 3600, exists: false }, ["server-not-found b"]],
    ["has just joined", { age: 20 }, []],
    ["waits for its first health check", { age: 20, notReady: false }, []],
    ["has just joined, with no server", { age: 20, exists: false }, ["server-not-found b"]],
    ["is not Ready after ten minutes", { age: 600 }, ["node-not-ready b"]],
    ["is in truth a fixed one", { age: 20, labels: {} }, ["node-not-ready b"]],
  ])("that %s", (_, given, expected) => {
    expect(summary(cluster(given))).toEqual(expected);
    const excused = examine(cluster(given)).notChecked.some(({ what }) => what === "the Nodes b");
    expect(excused).toBe(expected.length === 0);
  });
});
