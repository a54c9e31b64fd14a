import coerce from "semver/functions/coerce";
import satisfies from "semver/functions/satisfies";

/** Whether a release of k3s has a change that came with the patch releases `firsts`, oldest first, and with all later minor versions. */
export function hasChange(release: string, firsts: readonly string[]): boolean {
  const ranges = [...firsts.map((first) => `~${first}`), `>=${firsts.at(-1)}`];
  return satisfies(coerce(release) ?? "0.0.0", ranges.join(" || "));
}
