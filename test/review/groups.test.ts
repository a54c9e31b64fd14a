import { costOf, pricingSchema } from "../../components/plan/live/cost";
import { formatComment } from "../../components/review/comment";
import { Type } from "../../components/review/preview";
import { pricing } from "../lab/cloud/pricing";
import { previewBetween, reviewOf, step } from "./previews";

const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";

beforeAll(() => jest.spyOn(console, "warn").mockImplementation(() => {}));

const NONE = { workers: {}, scheduleOnControlPlanes: false };
const burst = (changes = {}, cluster = {}) => ({
  ...NONE,
  workers: { burst: { serverType: "cx23", location: "fsn1", autoscale: { min: 0, max: 4 }, ...changes } },
  ...cluster,
});
const withKey = { ssh: { authorizedKeys: [KEY] } };
const script = (text, changes) => burst({ setupScript: `echo hunter2 ${text}`, ...changes });
const between = async (before, after) => reviewOf(await previewBetween(before, after));
const titles = ({ dangers }) => dangers.map(({ title }) => title);
const summaryOf = ({ comment }) => comment.split("\n")[0].replace(/^.*: /, "");

test.each([
  ["a new one", NONE, burst(), "1 autoscaled pool added", "(0 to 4 nodes): `shop-burst-"],
  ["a removed one", burst(), NONE, "destructive, 1 autoscaled pool retired", "with every node of"],
  [
    "another type",
    burst(),
    burst({ serverType: "cx33" }),
    "destructive, 1 autoscaled pool replaced",
    "its nodes retired",
  ],
  [
    "other bounds",
    burst(),
    burst({ autoscale: { min: 1, max: 3 } }),
    "1 autoscaled pool resized",
    "0 to 4 nodes → 1 to 3 nodes",
  ],
  [
    "a taint",
    burst(),
    burst({ taints: ["a=b:NoSchedule"] }),
    "1 autoscaled pool restarted",
    "taint `a=b:NoSchedule` added",
  ],
  [
    "a package",
    burst(),
    burst({ packages: ["htop"] }),
    "1 autoscaled pool reconfigured",
    "package `htop` added",
  ],
  [
    "a new script",
    burst(),
    script("a"),
    "1 danger, 1 autoscaled pool reconfigured",
    "a new `setupScript` runs as root on `shop-burst-",
  ],
  [
    "a changed script",
    script("a"),
    script("b"),
    "1 danger, 1 autoscaled pool reconfigured",
    "a changed `setupScript`",
  ],
  ["a removed script", script("a"), burst(), "1 autoscaled pool reconfigured", "`setupScript` removed"],
  ["a new one with a script", NONE, script("a"), "1 danger, 1 autoscaled pool added", "runs as root"],
  [
    "another type with the same script",
    script("a"),
    script("a", { serverType: "cx33" }),
    "destructive, 1 autoscaled pool replaced",
    "",
  ],
  [
    "a new one with the keys of the others",
    { ...NONE, ...withKey },
    burst({}, withKey),
    "1 autoscaled pool added",
    "",
  ],
  [
    "repair",
    NONE,
    { ...NONE, repair: { enabled: true } },
    "1 danger, no node changes",
    "**Repair turned on:**",
  ],
])("an autoscaled pool: %s", async (_, before, after, summary, text) => {
  const found = await between(before, after);
  expect(summaryOf(found)).toBe(summary);
  expect(found.comment).toContain(text);
  expect(found.comment).not.toContain("hunter2");
});

test("a new key is root access on the pool too", async () => {
  const { dangers } = await between(burst(), burst({}, withKey));
  expect(dangers).toMatchObject([
    { text: expect.stringMatching(/is let in on `shop-burst-\w+-\*`, `shop-main/) },
  ]);
});

test("a file that lets somebody in is root access there, and its content restarts the pool", async () => {
  const file = (content) => burst({}, { k3s: { files: { "/root/.ssh/x": { content, role: "worker" } } } });
  expect((await between(burst(), file("a"))).dangers).toMatchObject([
    { text: expect.stringContaining("is written on `shop-burst") },
  ]);
  expect(summaryOf(await between(file("a"), file("b")))).toBe("1 danger, 1 autoscaled pool restarted");
  const larger = file("a");
  larger.workers.burst = { ...larger.workers.burst, autoscale: { max: 9 } };
  expect(summaryOf(await between(file("a"), larger))).not.toMatch(/danger|restart/);
});

test("repair that was on already is no danger", async () => {
  const repair = (afterSeconds) => burst({}, { repair: { enabled: true, afterSeconds } });
  expect(titles(await between(repair(600), repair(900)))).toEqual([]);
});

test("hidden settings are a danger, and do not hide that a pool's nodes go", async () => {
  const preview = await previewBetween(burst(), burst({ serverType: "cx33" }));
  const { inputs } = preview.steps.find(({ urn }) => urn.endsWith("-publish")).newState;
  for (const key of ["create", "update"]) inputs[key] &&= UNKNOWN;
  expect(summaryOf(reviewOf(preview))).toMatch(/^destructive, 1 danger/);
});

test("the cost changes at each bound, and not at all for a pool that stays", async () => {
  const found = await between(burst(), burst({ serverType: "cx33", autoscale: { min: 1, max: 2 } }));
  // From none to one at 8, and from four at 5.50 to two at 8.
  expect(formatComment(found, costOf(found.purchases, pricingSchema.parse(pricing()).pricing))).toContain(
    "+8.00 EUR with autoscaled pools at `min` and -6.00 EUR at `max`",
  );
  expect((await between(burst(), burst({ packages: ["htop"] }))).purchases).toEqual([]);
});

test.each([
  [["203.0.113.1/32", UNKNOWN], "22", []],
  [["203.0.113.1/32", "0.0.0.0/0"], "22", ["Port opened"]],
  [["2001:db8::/32"], "22", ["Port opened"]],
  [["203.0.113.1/32"], "22-443", ["Port opened"]],
])("the join firewall's rule for %j on port %s gives %j", (sourceIps, port, expected) => {
  const rules = [{ description: "SSH from control planes", protocol: "tcp", port, sourceIps }];
  expect(titles(reviewOf({ steps: [step("create", Type.Firewall, undefined, { rules })] }))).toEqual(
    expected,
  );
});
