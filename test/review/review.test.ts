import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { Type } from "../../components/review/preview";
import { POOL } from "../plan/specs";
import { previewBetween, reviewOf, step } from "./previews";

const between = async (before, after) => reviewOf(await previewBetween(before, after));
const workers = (changes) => ({ workers: { eu: { ...POOL, ...changes } } });
const titles = ({ dangers }) => dangers.map(({ title }) => title);

describe("nodes", () => {
  test.each([
    ["nothing", {}, "no changes", false],
    ["a higher count", workers({ count: 3 }), "2 nodes added", false],
    ["a skipped node", workers({ skip: [1] }), "destructive, 1 node replaced", true],
    [
      "the last worker, whose going untaints the control plane",
      workers({ count: 0 }),
      "destructive, 1 node retired, 1 node restarted",
      true,
    ],
    ["another server type", workers({ serverType: "cx33" }), "destructive, 1 node replaced", true],
    ["a taint", workers({ taints: ["a=b:NoSchedule"] }), "1 node restarted", false],
    ["a new version", { k3s: { version: "v1.36.6+k3s1" } }, "2 nodes restarted", false],
    ["a deadline", { timeouts: { joinSeconds: 5 } }, "no node changes", false],
  ])("%s", async (_, after, summary, destructive) => {
    const found = await between({}, after);
    expect([found.comment.split("\n")[0], found.destructive]).toEqual([
      `### Preview of \`test\`: ${summary}`,
      destructive,
    ]);
  });

  test("a changed setting is named, and its value is not shown", async () => {
    const { comment } = await between({}, workers({ k3sConfig: { "kubelet-arg": ["v=hunter2"] } }));
    expect(comment).toMatch(/1 worker \*\*restarted\*\* \(setting `kubelet-arg`\): `shop-eu-\w{5}-1`/);
    expect(comment).not.toContain("hunter2");
  });

  test("the diagram marks the pools that change, and keeps one that goes", async () => {
    const [diagram] = (await between({}, { workers: { us: { serverType: "cpx21", location: "ash" } } }))
      .diagrams;
    expect(diagram).toMatch(/subgraph pool1\["us"\]\n +pool1n\["1 × cpx21 in ash<br>new<br>shop-us-/);
    expect(diagram).toMatch(/subgraph gone0\["eu"\]\n +gone0n\["1 × cx23 in fsn1<br>removed<br>/);
    expect(diagram).not.toContain("style pool0n");
  });
});

describe("dangers", () => {
  test("fewer control planes come before the nodes", async () => {
    const { comment } = await between({ controlPlanes: { main: { ...POOL, count: 3 } } }, {});
    expect(comment).toMatch(
      /^.*\n\n#### Dangers\n\n- \*\*Control plane lost:\*\* `.*-2`, `.*-3` will leave etcd, and no new one/,
    );
  });

  test("a cluster that leaves the program", async () => {
    expect(titles(await between({}, undefined))).toEqual(["Cluster destroyed", "Control plane lost"]);
  });

  test.each([
    ["a restore", {}, { restore: { snapshot: "old" } }, "Restore", true],
    ["a load balancer that goes", { loadBalancers: { web: { location: "fsn1" } } }, {}, "Address lost", true],
    ["lifted protection", { protectControlPlanes: true }, {}, "Protection lifted", false],
    ["leave to lose volumes", {}, { maintenance: { discardLocalVolumes: ["eu"] } }, "Local volumes", false],
  ])("%s", async (_, before, after, title, destructive) => {
    const found = await between(before, after);
    expect([titles(found), found.destructive]).toEqual([[title], destructive]);
  });

  const install = (generation) => ({ serverNumber: 7, install: { wipeDisksOf: "198.51.100.7", generation } });
  test.each([
    ["a new server with `install`", "create", undefined, install(0), true],
    ["`install` on an adopted server", "update", { serverNumber: 7 }, install(0), true],
    ["a higher generation", "update", install(0), install(1), true],
    ["a generation that is hidden", "update", install(0), { serverNumber: 7, install: "[secret]" }, true],
    ["another change", "update", install(1), { ...install(1), bootSeconds: 5 }, false],
    ["an adopted server", "create", undefined, { serverNumber: 7 }, false],
  ])("a disk wipe: %s", (_, op, olds, news, wipes) => {
    const found = reviewOf({ steps: [step(op, Type.RobotMachine, olds, news)] });
    expect([titles(found), found.destructive]).toEqual([wipes ? ["Disk wipe"] : [], wipes]);
  });

  test("a disk wipe from a program in another language, under the type that Pulumi prints", () => {
    const type = "hetzner-k3s:index:RobotMachine";
    const found = reviewOf({ steps: [step("update", type, install(0), install(1))] });
    expect([titles(found), found.others]).toEqual([["Disk wipe"], [`\`${type}\` updated: \`thing\``]]);
  });

  const rules = (port, ...sourceIps) => ({ name: "wall", rules: [{ protocol: "tcp", port, sourceIps }] });
  test.each([
    [rules("22", "10.0.0.0/8"), rules("22", "10.1.0.0/16"), undefined],
    [rules("20-30", "10.0.0.0/8"), rules("22", "10.0.0.0/8"), undefined],
    [rules("22", "10.1.0.0/16"), rules("22", "10.0.0.0/8"), "`tcp/22` to `10.0.0.0/8`"],
    [rules("22", "10.0.0.0/8"), rules("22-23", "10.0.0.0/8"), "`tcp/22-23` to `10.0.0.0/8`"],
    [rules("22", "0.0.0.0/0"), rules("22", "0.0.0.0/0", "::/0"), "`tcp/22` to **everyone**"],
    [rules("22"), rules("22", "[secret]"), "`tcp/22` to addresses that the preview does not show"],
  ])("a port: from %j to %j", (olds, news, opened) => {
    const { dangers } = reviewOf({ steps: [step("update", Type.Firewall, olds, news)] });
    expect(dangers.map(({ text }) => text)).toEqual(opened ? [`${opened}, on \`wall\``] : []);
  });

  test("the loss of any resource of the program's own is destructive", () => {
    const volume = step("delete", "hcloud:index/volume:Volume", { size: 10 }, undefined, "data");
    expect(reviewOf({ steps: [volume] })).toMatchObject({
      destructive: true,
      others: ["`hcloud:index/volume:Volume` **deleted**: `data`"],
    });
    volume.oldState.retainOnDelete = true;
    expect(reviewOf({ steps: [volume] }).destructive).toBe(false);
  });
});

describe("the comment", () => {
  const markdown = new MarkdownIt({ html: true, linkify: true });
  const kinds = (tokens) => tokens.flatMap(({ type, children }) => [type, ...kinds(children ?? [])]);
  const commentWith = (name) =>
    reviewOf({ steps: [step("delete", Type.LoadBalancer, { name }, undefined, name)] }).comment;

  test("has the same structure whatever a name holds", () => {
    const pieces = [
      "`",
      "``",
      "\n",
      "\r",
      " ",
      "<img src=x>",
      "[a](b)",
      "@all",
      "**",
      "\\",
      "https://a.b",
      "::",
      "\u202e",
      "a",
    ];
    const expected = kinds(markdown.parse(commentWith("plain"), {}));
    const names = fc
      .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 })
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(
        names,
        (name) => void expect(kinds(markdown.parse(commentWith(name), {}))).toEqual(expected),
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  test("quotes no input that it does not need, even of a preview that shows its secrets", () => {
    const secrets = {
      userData: "hunter2",
      stdin: "hunter2",
      stringData: { token: "hunter2" },
      create: "hunter2",
    };
    const steps = Object.values(Type).map((type) => step("replace", type, secrets, secrets));
    expect(reviewOf({ steps }).comment).not.toContain("hunter2");
  });

  test("fits GitHub's limit, however much changes", () => {
    const steps = Array.from({ length: 5000 }, (_, index) => [
      step("delete", Type.LoadBalancer, { name: `${index}${"\u200b".repeat(200)}` }, undefined, `${index}`),
      step("delete", `my:index:Kind${index}`, {}, undefined, "`".repeat(200)),
    ]).flat();
    const { comment } = reviewOf({ steps });
    expect(comment.length).toBeLessThan(65_536);
    expect(comment).toMatch(/^- and 49\d\d more$/m);
  });
});

test("a preview in which any one input has another shape is still reviewed", async () => {
  const { steps } = await previewBetween({}, workers({ serverType: "cx33", packages: ["htop"] }));
  const odd = [
    null,
    1,
    "a'",
    [null],
    [[]],
    { toString: 1, valueOf: 1 },
    [{ protocol: "tcp", port: "x", sourceIps: [1] }],
  ];
  for (const one of steps) {
    for (const key of Object.keys(one.newState?.inputs ?? {})) {
      for (const value of odd) {
        const newState = { ...one.newState, inputs: { ...one.newState.inputs, [key]: value } };
        expect(reviewOf({ steps: [{ ...one, op: "update", newState }] }).changed).toBe(
          Number(newState.custom),
        );
      }
    }
  }
});
