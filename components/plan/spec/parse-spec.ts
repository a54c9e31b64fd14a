import { toProblems } from "../base/parse";
import type { Path, Problem } from "../base/problems";
import { isMapping } from "../base/values";
import { type Spec, specSchema } from "./schema";

/** Valid values for required keys, with which the rest of a faulty spec can still be checked. */
const STAND_INS = new Map<unknown, string>([
  ["version", "v1.36.5+k3s1"],
  ["serverType", "unknown"],
  ["location", "unknown"],
  ["vlan", "4000"],
  ["max", "10"],
]);

/** Their entries have required keys for which nothing can stand in, so a faulty one goes whole. */
function salvaged(path: Path): Path {
  const [first, second, third] = path;
  if (first === "hosts" || first === "floatingIps") return path.slice(0, 2);
  if (third === "swap") return path.slice(0, 3);
  if (third === "volumes") return path.slice(0, 4);
  return first === "access" && second === "peers" ? path.slice(0, 3) : path;
}

/** A copy of `value` in which what stands at `path` is left out, or replaced by its stand-in. A list goes whole. */
function without(value: unknown, [key, ...rest]: Path, required: boolean): unknown {
  if (typeof key !== "string" || !(isMapping(value) || value == null)) return undefined;
  const { [key]: inner, ...others } = value ?? {};
  const kept = rest.length > 0 ? without(inner, rest, required) : required ? STAND_INS.get(key) : undefined;
  return kept === undefined ? others : { ...others, [key]: kept };
}

/** More problems than this are enough for one report, and salvaging around them would be slow. */
const MOST_TO_SALVAGE = 200;

/**
 * Reads a spec. If parts of it are faulty, `spec` is what remains without them, so that the planner
 * can report its own problems in the same run.
 */
export function parseSpec(raw: unknown): { spec?: Spec; problems: Problem[] } {
  let result = specSchema.safeParse(raw ?? {});
  const problems = toProblems(result.error?.issues ?? []);
  let rest = raw;
  // The first round drops faulty values; the second stands in for those that turn out to be required.
  for (const required of [false, true]) {
    if (result.success || problems.length > MOST_TO_SALVAGE) break;
    rest = toProblems(result.error.issues).reduce(
      (value, { path }) => without(value, salvaged(path), required),
      rest,
    );
    result = specSchema.safeParse(rest);
  }
  return { spec: result.data, problems };
}
