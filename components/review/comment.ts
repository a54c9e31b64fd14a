/** A review as a comment for a pull request. */
import { type Cost, NOT_INCLUDED } from "../plan/live/cost";
import { code, counted, groupBy, names } from "./markdown";
import type { NodeLine } from "./nodes";
import type { Review } from "./review";

/** GitHub takes 65,536 characters in a comment, so the parts have these many each. */
const ROOM = { dangers: 16_000, nodes: 10_000, others: 6000, steps: 6000, diagrams: 24_000 };
const MOST_LINES = 40;

/** The first of `parts` that fit. */
function fitting(parts: readonly string[], room: number): string[] {
  let used = 0;
  return parts.slice(0, MOST_LINES).filter((part) => (used += part.length) <= room);
}

function list(title: string, lines: readonly string[], room: number): string[] {
  if (lines.length === 0) return [];
  const shown = fitting(lines, room);
  const rest = lines.length - shown.length;
  return [
    `#### ${title}`,
    [...shown, ...(rest > 0 ? [`and ${rest} more`] : [])].map((line) => `- ${line}`).join("\n"),
  ];
}

function heading(stack: string, summary: string): string {
  return `### Preview${stack === "" ? "" : ` of ${code(stack)}`}: ${summary}`;
}

function summarise({ dangers, nodes, unknownSteps, changed, destructive }: Review): string {
  if (changed === 0) return "no changes";
  const tallies = groupBy(nodes, ({ noun, verb }) => `${noun} ${verb}`).map(([, lines]) => {
    const { noun = "node", verb } = lines[0] as NodeLine;
    const total = lines.reduce((sum, { count }) => sum + count, 0);
    return `${counted(total, noun)} ${verb}`;
  });
  return [
    ...(destructive ? ["destructive"] : []),
    ...(dangers.length > 0 ? [counted(dangers.length, "danger")] : []),
    ...tallies,
    ...(unknownSteps > 0 ? [counted(unknownSteps, "unknown step")] : []),
    ...(tallies.length + unknownSteps === 0 ? ["no node changes"] : []),
  ].join(", ");
}

/** `cost` is the reason, where it is not known. */
function costLine({ purchases }: Review, cost: Cost | string): string {
  if (purchases.length === 0) return `**Monthly cost:** unchanged. ${NOT_INCLUDED}.`;
  if (typeof cost === "string") return `**Monthly cost:** not known, since ${cost}.`;
  const signed = (sum: number): string =>
    `${sum < 0 ? "-" : "+"}${Math.abs(sum).toFixed(2)} ${cost.currency}`;
  const amount =
    cost.monthlyMax === undefined
      ? signed(cost.monthly)
      : `${signed(cost.monthly)} with autoscaled pools at \`min\` and ${signed(cost.monthlyMax)} at \`max\`,`;
  const missing = cost.unpriced.length > 0 ? ` Hetzner lists no price for ${names(cost.unpriced)}.` : "";
  return `**Monthly cost:** ${amount} at list prices, without VAT.${missing} ${NOT_INCLUDED}.`;
}

export function formatComment(review: Review, cost: Cost | string): string {
  const { stack, dangers, nodes, others, steps, changed, diagrams } = review;
  const title = heading(stack, summarise(review));
  if (changed === 0) return title;
  const drawn = fitting(diagrams, ROOM.diagrams);
  return [
    title,
    ...list(
      "Dangers",
      dangers.map(({ title: kind, text }) => `**${kind}:** ${text}.`),
      ROOM.dangers,
    ),
    ...list(
      "Nodes",
      nodes.map(({ text }) => text),
      ROOM.nodes,
    ),
    ...list("Other changes", others, ROOM.others),
    ...list("Steps", steps, ROOM.steps),
    costLine(review, cost),
    ...drawn.map((diagram) => `\`\`\`mermaid\n${diagram}\n\`\`\``),
    ...(drawn.length < diagrams.length ? ["A diagram is left out for its size."] : []),
    `${counted(changed, "resource")} will change; \`pulumi preview --diff\` shows each setting.`,
  ].join("\n\n");
}

/** An error's text may quote a secret, and the steps of a preview that stopped half-way would mislead. */
export function formatFailure(stack: string, errors: number): string {
  return `${heading(stack, "failed")}\n\nPulumi reported ${counted(errors, "error")}. Run \`pulumi preview\` to read why.`;
}
