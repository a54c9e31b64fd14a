/** The spec that a user's answers make, and what the planner and the stock have against it. */
import { formatProblem, type Problem, quote, SpecError } from "../../plan/base/problems";
import type { Mapping } from "../../plan/base/values";
import { defaultClusterName } from "../../plan/nodes/pools";
import { type Plan, planCluster } from "../../plan/plan";
import type { PoolSpec } from "../../plan/spec/schema";
import { projectNameFault, stackNameFault } from "./names";
import type { Answers } from "./options";
import { locationsOnOffer, type Stock, typesOnOffer } from "./stock";

export interface Fault {
  /** The answer that causes it, if one does. */
  key?: keyof Answers;
  message: string;
}

/** By the start of a problem's path. The first that fits counts. */
const CAUSES: [RegExp, keyof Answers][] = [
  [/^k3s\.version/, "k3sVersion"],
  [/^\w+\.\w+\.location/, "location"],
  [/^controlPlanes\.main\.serverType/, "controlPlaneType"],
  [/^controlPlanes/, "controlPlanes"],
  [/^workers\.apps\.serverType/, "workerType"],
  [/^workers/, "workers"],
  [/^access\.ssh/, "allowSsh"],
  [/^access\.api/, "allowApi"],
  [/^network/, "network"],
];

export function hasWorkers({ workers }: Pick<Answers, "workers">): boolean {
  return !/^0+$/.test(workers.trim());
}

function rangesIn(text: string): string[] | undefined {
  const ranges = text.split(/[\s,]+/).filter(Boolean);
  return ranges.length > 0 ? ranges : undefined;
}

export function planAnswers(answers: Answers): Plan {
  const { location } = answers;
  const apps = { serverType: answers.workerType, location, count: answers.workers };
  const spec = {
    k3s: { version: answers.k3sVersion },
    network: { mode: answers.network },
    controlPlanes: { main: { serverType: answers.controlPlaneType, location, count: answers.controlPlanes } },
    workers: hasWorkers(answers) ? { apps } : {},
    access: { ssh: rangesIn(answers.allowSsh), api: rangesIn(answers.allowApi) },
  };
  return planCluster(spec, defaultClusterName(answers.project, answers.stack));
}

/** Those of the planner. */
function specFaults(answers: Answers): Fault[] {
  const toFault = (problem: Problem): Fault => {
    const key = CAUSES.find(([start]) => start.test(problem.path.join(".")))?.[1];
    const remedy = problem.path.join() === "controlPlanes" ? "Use 1, 3 or 5" : problem.remedy;
    return { key, message: key ? `${problem.cause}. ${remedy}.` : formatProblem(problem) };
  };
  try {
    planAnswers(answers);
    return [];
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    return error.problems.map(toFault);
  }
}

function stockFaults(answers: Answers, stock: Stock): Fault[] {
  const location = answers.location.trim().toLowerCase();
  const offered = typesOnOffer(stock, location);
  if (offered.length === 0) {
    const message = `Hetzner has no server in stock in ${quote(location)}. Use one of ${locationsOnOffer(stock).join(", ")}.`;
    return [{ key: "location", message }];
  }
  const list = offered.map(({ description }) => `\n  ${description}`).join("");
  return (["controlPlaneType", ...(hasWorkers(answers) ? (["workerType"] as const) : [])] as const)
    .filter((key) => !offered.some(({ name }) => name === answers[key].trim().toLowerCase()))
    .map((key) => ({
      key,
      message: `${quote(answers[key])} is not in stock in ${location}. Choose one of these:${list}`,
    }));
}

export function faultsOf(answers: Answers, stock: Stock | undefined): Fault[] {
  const names = [
    { key: "project", message: projectNameFault(answers.project) },
    { key: "stack", message: stackNameFault(answers.stack) },
  ] as const;
  return [
    ...names.flatMap(({ key, message }) => (message === undefined ? [] : [{ key, message }])),
    ...specFaults(answers),
    ...(stock ? stockFaults(answers, stock) : []),
  ];
}

/** Made from the plan, so that only values in their clean form reach a file. */
export function specToWrite({ spec: { k3s, network, controlPlanes, workers, access } }: Plan): Mapping {
  const pools = (all: Record<string, PoolSpec>): Mapping =>
    Object.fromEntries(
      Object.entries(all).map(([name, { serverType, location, count }]) => [
        name,
        { serverType, location, count },
      ]),
    );
  const { ssh, api } = access;
  return {
    k3s: { version: k3s.version },
    network: { mode: network.mode },
    controlPlanes: pools(controlPlanes),
    ...(Object.keys(workers).length > 0 && { workers: pools(workers) }),
    ...((ssh ?? api) && { access: { ...(ssh && { ssh }), ...(api && { api }) } }),
  };
}
