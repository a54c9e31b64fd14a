/** What the checks before a purchase find. */
import type { Problem } from "../base/problems";

/** The checks that a spec can turn off. */
export const Check = {
  Token: "token",
  Types: "types",
  Stock: "stock",
  Images: "images",
  Limit: "limit",
  Names: "names",
  Download: "download",
  Backups: "backups",
  Ssh: "ssh",
  Access: "access",
} as const;
export type Check = (typeof Check)[keyof typeof Check];

/** Only an error stops an update. `unchecked`: there was no answer to go by. */
export type Severity = "error" | "warning" | "unchecked";

export interface Finding extends Problem {
  severity: Severity;
}

export function finding(severity: Severity, problem: Problem): Finding[] {
  return [{ severity, ...problem }];
}

export function errors(problems: readonly Problem[]): Finding[] {
  return problems.flatMap((problem) => finding("error", problem));
}

/** The same findings, none of which stops an update. */
export function asWarnings(findings: readonly Finding[]): Finding[] {
  return findings.map((one) => (one.severity === "error" ? { ...one, severity: "warning" } : one));
}
