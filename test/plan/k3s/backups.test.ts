import { restoreId } from "../../../components/plan/k3s/backups";
import { POOL, problems, report, spec } from "../specs";

const BACKUPS = {
  endpoint: "fsn1.example.com",
  bucket: "etcd",
  accessKey: "first-key",
  secretKey: "second-key",
};
const backedUp = (changes, rest) => spec({ backups: { ...BACKUPS, ...changes }, ...rest });

test("control planes get k3s's S3 settings, workers none, and the plan prints no key", () => {
  const { nodes, warnings } = report(backedUp());
  expect(nodes[0].k3sConfig).toMatchObject({
    "etcd-s3": true,
    "etcd-s3-endpoint": "fsn1.example.com",
    "etcd-s3-insecure": false,
    "etcd-s3-bucket": "etcd",
    "etcd-s3-folder": "shop",
    "etcd-snapshot-schedule-cron": "0 */6 * * *",
    "etcd-snapshot-retention": 28,
  });
  expect(Object.keys(nodes[1].k3sConfig).join()).not.toContain("etcd");
  expect([JSON.stringify(nodes).match(/first-key|second-key/), warnings]).toEqual([null, []]);
});

test.each(["https://fsn1.example.com", "https://FSN1.example.com/", " fsn1.example.com:443"])(
  "the endpoint %j is the same host",
  (endpoint) => {
    expect(report(backedUp({ endpoint }))).toEqual(report(backedUp()));
  },
);

test.each(["30 2 * * MON-FRI", "*/15 0,12 1 * ?", "@daily", "@every 1h30m"])(
  "the schedule %j is accepted",
  (schedule) => {
    expect(problems(backedUp({ schedule }))).toEqual([]);
  },
);

test.each([
  [
    backedUp({ endpoint: "https://user:hunter2@fsn1.example.com" }),
    /^backups.endpoint: this must be a host name, with no path or credentials(?!.*hunter2)/,
  ],
  [backedUp({ endpoint: "fsn1.example.com/etcd" }), /the bucket and the keys in their own fields/],
  [backedUp({ schedule: "0 0 * * * *" }), /backups.schedule: .* Give five cron fields/],
  [backedUp({ secretKey: undefined }), /backups.secretKey: this is required/],
  [
    backedUp({}, { k3s: { controlPlaneConfig: { "etcd-s3-bucket": "other" } } }),
    /"other" contradicts the "etcd" of backups/,
  ],
  [
    backedUp({}, { k3s: { controlPlaneConfig: { "etcd-s3-secret-key": "hunter2" } } }),
    /backups sets this too(?!.*(hunter2|second-key))/,
  ],
  [spec({ restore: { generation: 1 } }), /restore: it is unclear what to restore from/],
  [spec({ restore: { snapshot: "a", survivor: true } }), /Give either snapshot, or survivor/],
  [spec({ restore: { snapshot: "shop/etcd-snapshot-1" } }), /a snapshot's name without its folder/],
  [spec({ maintenance: { maxUnavailable: 0 } }), /maintenance.maxUnavailable: 0 is not valid/],
])("case %# is refused", (value, message) => {
  expect(problems(value)).toContainEqual(expect.stringMatching(message));
});

// Stacks and hosts hold these. It was worked out apart from the planner, with sha256sum.
test("a restore's ID never changes", () => {
  expect(restoreId({ snapshot: "etcd-snapshot-a-1", survivor: false, generation: 0 })).toBe("663126176f");
});

const passed = (controlPlaneConfig, version = "v1.36.5+k3s1") => ({ k3s: { controlPlaneConfig, version } });
const scheduled = (schedule) => [
  backedUp({ schedule }),
  spec(passed({ "etcd-snapshot-schedule-cron": schedule })),
];

test.each([
  "0 3 * * 0",
  "0 22-23,0-2 * jan-DEC sun",
  "5/20 * 29 2 *",
  "0 0 31 2 mon",
  "CRON_TZ=Europe/Berlin 0 3 * * *",
  "TZ=Asia/Kolkata @daily",
  "@every 1.5h",
])("k3s runs %j, so it is accepted in backups and as a k3s key", (schedule) => {
  expect(scheduled(schedule).map(problems)).toEqual([[], []]);
});

test.each([
  ["0 3 * * 7", "Use 0 to 6; Sunday is 0"],
  ["0 3 * * 1-7", "Sunday is 0"],
  ["0 3 * * sat-sun", "Write it as 6-6,0-0"],
  ["0 24 * * *", '"24" as the hour'],
  ["60 * * * *", "Use 0 to 59"],
  ["0 22-2 * * *", "Write it as 22-23,0-2"],
  ["0 0 L * *", '"L" as the day of the month'],
  ["0 0 0 * *", "Use 1 to 31"],
  ["0 0 * january *", "as the month"],
  ["0 0 * * 5#2", "as the weekday"],
  ["*/0 * * * *", "Use a step of 1 or more"],
  ["0 0 30,31 2 *", "no year has this date"],
  ["CRON_TZ=europe/berlin 0 3 * * *", "is not a time zone"],
  ["CRON_TZ=Berlin 0 3 * * *", "is not a time zone"],
  ["@every 1d", "Give five cron fields"],
  ["@reboot", "Give five cron fields"],
])("k3s never runs %j, so it is refused in both places", (schedule, message) => {
  for (const value of scheduled(schedule))
    expect(problems(value)).toEqual([expect.stringContaining(message)]);
});

describe("retention in S3, where k3s counts the snapshots of all control planes together", () => {
  const servers = (count) => ({ controlPlanes: { main: { ...POOL, count } } });
  const S3 = { "etcd-s3": "true", "etcd-s3-bucket": "etcd" };
  const kept = (value) => report(value).nodes[0].k3sConfig["etcd-s3-retention"];

  test.each([1, 3, 5, 6, 7, 10])("%d control planes keep every point in time that is asked for", (count) => {
    const byKeys = spec({ ...servers(count), ...passed({ ...S3, "etcd-snapshot-retention": "10" }) });
    for (const value of [backedUp({ retention: 10 }, servers(count)), byKeys])
      expect(kept(value) / count).toBeGreaterThanOrEqual(10);
    expect(kept(spec({ ...servers(count), ...passed(S3) })) / count).toBeGreaterThanOrEqual(5);
  });

  test("up to six, a new control plane changes no other's config", () => {
    const configs = [1, 2, 3, 4, 5, 6].map(
      (count) => report(backedUp({}, servers(count))).nodes[0].k3sConfig,
    );
    expect(configs).toEqual(configs.map(() => configs[0]));
  });

  test.each([
    ["v1.31.11+k3s1", false],
    ["v1.32.7+k3s1", false],
    ["v1.32.8+k3s1", true],
    ["v1.33.3+k3s1", false],
    ["v1.33.4+k3s1", true],
    ["v1.34.1-rc1+k3s1", true],
  ])("%s has the key: %s; without it, the plan says what the bucket holds", (version, known) => {
    const value = backedUp({ retention: 10 }, { ...servers(3), k3s: { version } });
    expect(kept(value) !== undefined).toBe(known);
    expect(/backups.retention: .* 3 whole points in time and not 10/.test(report(value).warnings)).toBe(
      !known,
    );
  });

  test("a number that is passed through stays, with a warning if it is too small", () => {
    const given = (number) =>
      backedUp({ retention: 10 }, { ...servers(3), ...passed({ "etcd-s3-retention": number }) });
    expect([kept(given(10)), report(given(30)).warnings, report(given(0)).warnings]).toEqual([10, [], []]);
    expect(report(given(10)).warnings).toEqual([expect.stringContaining("raise it to 30")]);
  });

  test.each([{}, { ...S3, "etcd-s3": false }, { "etcd-s3": true, "etcd-s3-config-secret": "s3" }])(
    "with %j it is not set",
    (config) => expect(kept(spec(passed(config)))).toBeUndefined(),
  );
});
