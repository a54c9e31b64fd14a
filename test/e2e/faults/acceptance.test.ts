import { readFileSync } from "node:fs";
import { TOKEN } from "../../lab/addresses";
import { addAutoscaler } from "../../lab/machine/downloads";
import { accept, reportOf } from "../acceptance";
import { describeInLab, inventory } from "../harness";

describeInLab("the acceptance run", (context) => {
  beforeAll(() => addAutoscaler(context.lab.folder));

  test.each(["mesh", "private"])(
    "passes in %s mode with five servers at most, reports what the lab lacks as skipped, and leaves nothing",
    async (mode) => {
      const { lab } = context;
      let most = 0;
      const timer = setInterval(
        () => void lab.servers().then(({ length }) => (most = Math.max(most, length))),
        2000,
      );
      const { status } = await accept(lab, ["--mode", mode], { input: "yes\n" }).finally(() =>
        clearInterval(timer),
      );
      const report = readFileSync(reportOf(lab), "utf8");
      expect(report).not.toMatch(/\| (failed|not run) \|/);
      expect([...report.matchAll(/^\| (.*) \| skipped/gm)].map(([, check]) => check)).toEqual([
        "The cluster's DNS",
        "A volume",
        "Every kubelet reports it",
      ]);
      expect([status, most, await inventory(lab), report.includes(TOKEN)]).toEqual([0, 5, [], false]);
    },
    1_800_000,
  );
});
