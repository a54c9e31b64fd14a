import path from "node:path";
import { quote as shellQuote } from "shlex";
import { formatJson, printable } from "../../doctor/format";
import { formatProblem } from "../../plan/base/problems";
import { costOf, purchasesOf } from "../../plan/live/cost";
import { InputError } from "../input-error";
import { canAsk } from "../terminal";
import { requireEmpty, writeFiles } from "./folder";
import { type Answers, flagOf, type InitOptions } from "./options";
import { ownPackage } from "./own-package";
import { projectFiles } from "./project-files";
import { byDefault, completeAnswers, onTerminal } from "./questions";
import { faultsOf, hasWorkers, planAnswers, specToWrite } from "./spec";
import { lookUpStock, type Stock } from "./stock";

/** By default these repeat another answer, and with it its fault. */
const FOLLOWERS = ["workerType", "allowApi"];

function refuseFaults(answers: Answers, options: InitOptions, stock: Stock | undefined): void {
  const faults = faultsOf(answers, stock);
  const lines = faults.flatMap(({ key, message }, index) => {
    if (key === undefined) return [message];
    const repeated = faults.slice(0, index).some((earlier) => earlier.message === message);
    if (repeated && options[key] === undefined && FOLLOWERS.includes(key)) return [];
    return [`${flagOf(key)}: ${message}`];
  });
  if (!hasWorkers(answers) && options.workerType !== undefined)
    lines.push("--worker-type: there are no workers. Remove it, or raise --workers.");
  if (lines.length > 0) throw new InputError([...new Set(lines), "Nothing was written."].join("\n"));
}

function nextCommands(folder: string, stack: string): string[] {
  const here = path.resolve(folder) === process.cwd();
  return [
    ...(here ? [] : [`cd ${shellQuote(folder.replace(/^-/, "./-"))}`]),
    "npm install",
    `pulumi stack init ${stack}`,
    "pulumi config set --secret hcloud:token",
    "pulumi up",
  ];
}

export async function initCommand(folder: string, options: InitOptions): Promise<void> {
  if (folder === "") throw new InputError('The folder\'s name is empty. Give a name, or "." for this one.');
  // An empty variable in a script must not open a port to everyone.
  for (const key of ["allowSsh", "allowApi"] as const) {
    if (/^[\s,]*$/.test(options[key] ?? "unset"))
      throw new InputError(
        `${flagOf(key)} is empty. Give IP addresses or CIDRs. To allow everyone, use 0.0.0.0/0,::/0.`,
      );
  }
  requireEmpty(folder);
  const dependency = ownPackage(options.package, folder);
  const stock = await lookUpStock();
  const answers = await completeAnswers(options, {
    folderName: path.basename(path.resolve(folder)),
    stock,
    respond: canAsk() && !options.yes && !options.json ? onTerminal : byDefault,
  });
  refuseFaults(answers, options, stock);

  const plan = planAnswers(answers);
  const { name } = plan.cluster;
  // The package's own program would call the cluster k3s-<stack>, in every project.
  const spec = { ...(answers.format === "config" && { name }), ...specToWrite(plan) };
  const files = projectFiles(answers, spec, dependency);
  writeFiles(folder, files);

  const cost = stock?.pricing && costOf(purchasesOf(plan), stock.pricing);
  const warnings = plan.warnings.map(formatProblem);
  const next = nextCommands(folder, answers.stack);
  const written = Object.keys(files);
  if (options.json) {
    const { format, project, stack } = answers;
    const where = { folder: path.resolve(folder), files: written };
    console.log(formatJson({ ...where, format, project, stack, name, spec, cost, warnings, next }));
    return;
  }
  for (const warning of warnings) console.error(`warning: ${warning}`);
  const count = plan.nodes.length;
  const lines = [
    `Wrote ${written.join(", ")}.`,
    `The cluster ${name} will have ${count} ${count === 1 ? "server" : "servers"}.`,
    ...(cost?.unpriced.length === 0
      ? [`Monthly cost: ${cost.monthly.toFixed(2)} ${cost.currency} with IPv4 addresses, without VAT.`]
      : []),
    ...(stock ? [] : ["HCLOUD_TOKEN is not set, so the stock was not checked. `pulumi up` does that first."]),
    "",
    "To create it, run:",
    ...next.map((command) => `  ${command}`),
  ];
  console.log(lines.map(printable).join("\n"));
}
