import { type Result, runChecks } from "../checks/run";
import { formatPath, formatProblem, type Problem } from "../plan/base/problems";
import { loginsOfFile, sourcesFor } from "./check-sources";
import type { LocatedSpec } from "./located-spec";
import { planFrom } from "./plan-source";
import type { StackOptions } from "./stack/export";
import { formatTable } from "./table";

const STATUS: Record<Result["status"], string> = {
  passed: "passed",
  error: "FAILED",
  warning: "warning",
  unchecked: "not checked",
  skipped: "skipped",
  needless: "not needed",
};

/** Only the place is taken from `locate`, which would blame a finding about an encrypted value on its encryption. */
function withLine(spec: LocatedSpec, problem: Problem): string {
  const [place] = spec.locate(problem).split(`: ${formatPath(problem.path)}: `);
  return `${place}: ${formatProblem(problem)}`;
}

/** Exits with 1 if something would stop an update. */
export async function checkCommand(file: string | undefined, options: StackOptions): Promise<void> {
  const { spec, plan, program } = await planFrom(file, options);
  const { results, newServers } = await runChecks(
    plan,
    sourcesFor(program ?? (await loginsOfFile(file ?? "")), plan),
  );
  const ok = !results.some(({ status }) => status === "error");
  process.exitCode = ok ? 0 : 1;

  if (options.json) {
    const checks = results.map(({ findings, ...result }) => ({
      ...result,
      findings: findings.map((found) => ({ ...found, path: formatPath(found.path) })),
    }));
    console.log(JSON.stringify({ ok, cluster: plan.cluster.name, newServers, checks }, null, 2));
    return;
  }
  console.log(
    formatTable([["CHECK", "RESULT"], ...results.map(({ check, status }) => [check, STATUS[status]])]),
  );
  for (const found of results.flatMap(({ findings }) => findings))
    console.log(
      `\n${found.severity === "error" ? "error" : "warning"}: ${program ? formatProblem(found) : withLine(spec, found)}`,
    );
}
