/** A report as it is printed. */
import type { Finding, Report } from "./finding";

/** Names come from the cluster and from Hetzner, and a terminal obeys control characters. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "");
}

export function formatJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => (typeof item === "string" ? printable(item) : item), 2);
}

export function formatLines(lines: readonly string[]): string {
  return lines.map(printable).join("\n");
}

function subjectOf({ code, node, service, workload }: Finding): string {
  if (code === "join-loop-down") return "Join loop";
  const parts = Object.entries({ CCM: workload, Service: service, Node: node });
  return (
    parts.flatMap(([kind, name]) => (name === undefined ? [] : [`${kind} ${name}`])).join(", ") ||
    "Kubeconfig"
  );
}

export function formatText({ findings, notChecked }: Report): string {
  return formatLines([
    ...findings.flatMap((finding) => [
      `${subjectOf(finding)} [${finding.code}]`,
      `  Cause:  ${finding.cause}.`,
      `  Remedy: ${finding.remedy}.`,
      "",
    ]),
    ...notChecked.map(({ what, why }) => `Not checked: ${what} (${why}).`),
    findings.length === 1 ? "1 finding." : `${findings.length || "No"} findings.`,
  ]);
}
