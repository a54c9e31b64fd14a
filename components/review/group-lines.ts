/** The changes to autoscaled pools, as lines of a comment. A preview does not know how many nodes they have. */
import type { Group, PoolChange } from "./groups";
import { code } from "./markdown";
import type { NodeLine } from "./nodes";

const bounds = ({ min, max }: Group): string => `${min} to ${max} nodes`;

function line(verb: NodeLine["verb"], { pool }: Group, detail: string): NodeLine {
  const noun = "autoscaled pool";
  return { verb, noun, count: 1, text: `${noun} ${code(pool)} **${verb}**${detail}` };
}

export function poolLines({ before, after, restart, reasons }: PoolChange): NodeLine[] {
  if (!after) return before ? [line("retired", before, `, with every node of ${code(before.name)}`)] : [];
  if (!before) return [line("added", after, ` (${bounds(after)}): ${code(after.name)}`)];
  if (before.name !== after.name) {
    const names = `${code(before.name)} → ${code(after.name)}`;
    return [line("replaced", after, ` (${bounds(after)}), and its nodes retired: ${names}`)];
  }
  return [
    bounds(before) !== bounds(after) && line("resized", after, ` (${bounds(before)} → ${bounds(after)})`),
    restart && line(restart.certain ? "restarted" : "may restart", after, ` (${restart.reasons.join("; ")})`),
    reasons.length > 0 && line("reconfigured", after, ` (${reasons.join("; ")})`),
  ].filter((one) => one !== false && one !== undefined);
}
