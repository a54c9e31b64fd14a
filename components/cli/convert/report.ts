/** What a conversion tells its user besides the spec. */
import { printable } from "../../doctor/format";
import { formatPath, formatProblem, type Problem, SpecError } from "../../plan/base/problems";
import type { Mapping } from "../../plan/base/values";
import { planCluster } from "../../plan/plan";
import type { YamlFile } from "../yaml-file";
import type { Converted } from "./convert";
import type { SecretToSet } from "./draft";
import { Outcome } from "./setting";

export interface KeyReport {
  key: string;
  /** Absent for one of hetzner-k3s's defaults. */
  line?: number;
  outcome: Outcome;
  /** Its fields in the spec. */
  to: string[];
  reason?: string;
}

export interface Report {
  spec: Mapping;
  keys: KeyReport[];
  secrets: SecretToSet[];
  /** What the planner refuses. */
  problems: string[];
  warnings: string[];
}

function judge(spec: Mapping): Record<"problems" | "warnings", readonly Problem[]> {
  try {
    return { problems: [], warnings: planCluster(spec, "cluster").warnings };
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    return { problems: error.problems, warnings: [] };
  }
}

export function reportOn({ spec, verdicts, secrets }: Converted, yaml: YamlFile): Report {
  const { problems, warnings } = judge(spec);
  const keys = verdicts.map(({ path, inFile, outcome, to, reason }) => ({
    key: formatPath(path),
    line: inFile ? yaml.lineOf(path) : undefined,
    outcome,
    to: [...new Set(to.map(formatPath))],
    reason: reason?.replace(/(?<!\?)$/, "."),
  }));
  return {
    spec,
    keys,
    secrets,
    problems: problems.map(formatProblem),
    warnings: warnings.map(formatProblem),
  };
}

/** What matters most comes last, where a terminal still shows it. */
const HEADINGS: [Outcome, string][] = [
  [Outcome.Mapped, "Carried over"],
  [Outcome.Unneeded, "Not needed"],
  [Outcome.Unknown, "Unknown, and left out"],
  [Outcome.Unsupported, "Not carried over, so the new cluster differs"],
  [Outcome.Secret, "Not copied, since it is or could be a secret"],
];

function formatKey({ key, line, to, reason }: KeyReport): string {
  const place = line === undefined ? "hetzner-k3s's default" : `line ${line}`;
  return `${key} (${place})${to.length > 0 ? ` -> ${to.join(", ")}` : ""}${reason ? `: ${reason}` : ""}`;
}

export function formatReport({ keys, secrets, problems, warnings }: Report): string {
  const sections: [string, string[]][] = [
    ...HEADINGS.map(([outcome, heading]): [string, string[]] => [
      heading,
      keys.filter((key) => key.outcome === outcome).map(formatKey),
    ]),
    [
      "Once the spec is in the stack's configuration, run these in this order",
      secrets.map(({ command, value }) => `${command} # ${value}`),
    ],
    ["Warnings about the spec", warnings],
    ["Left to fix in the spec", problems],
  ];
  const verdict =
    problems.length > 0
      ? "The spec cannot be planned until that is fixed. `pulumi-hetzner-k3s plan` tells when it can."
      : "The spec can be planned. `pulumi-hetzner-k3s check` tells whether Hetzner still sells its server types.";
  const blocks = sections
    .filter(([, lines]) => lines.length > 0)
    .map(([heading, lines]) => [`${heading}:`, ...lines.map((line) => `  ${printable(line)}`)].join("\n"));
  return [...blocks, verdict].join("\n\n");
}
