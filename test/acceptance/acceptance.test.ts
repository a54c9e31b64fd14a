import { readOptions } from "./options";
import { formatReport } from "./report";
import { MOST_SERVERS, specAt, STAGES } from "./spec";
import { mostNodes } from "../../components/plan/nodes/autoscaled";
import { planCluster } from "../../components/plan/plan";

test.each(["mesh", "private"])(
  "in %s mode, no update has more servers at once than a new account may",
  (mode) => {
    const options = readOptions(["--mode", mode]);
    const names = STAGES.map((stage) =>
      mostNodes(planCluster(specAt(stage, "run", options), "run")).map(({ name }) => name),
    );
    // Pulumi deletes last.
    const during = names.map((now, at) => new Set([...(names[at - 1] ?? []), ...now]).size);
    expect(Math.max(...during)).toBe(MOST_SERVERS);
    expect(MOST_SERVERS).toBe(5);
  },
);

test.each([
  [["--clean-up", "production"], "--clean-up: expected the name of a run"],
  [["--skip", "destroy"], "--skip: "],
  [["--to", "v1.36.4+k3s1"], "nothing would be upgraded"],
  [["--force"], "--force"],
])("%j is refused", (args, message) => expect(() => readOptions(args)).toThrow(message));

test("a report has no secret, known or not, and a program's output stays text", () => {
  const hidden = ["hunter2", "c2VjcmV0", "t".repeat(64), "pass@word"];
  const detail = `# ${hidden[0]}\n-----BEGIN KEY-----\n${hidden[1]}\n-----END KEY-----\n${hidden[2]} http://me:${hidden[3]}@mirror.test/k3s`;
  const report = formatReport([], [{ check: "An update", result: "failed", detail }], [hidden[0]]);
  expect(hidden.filter((secret) => report.includes(secret))).toEqual([]);
  expect(report).toContain("    # [secret]\n    [secret]\n    [secret] http://[secret]@mirror.test/k3s");
});
