/** The flags and variables that a user gives the CCM, as the chart and the program read them. */
import { splitPair } from "../base/labels";
import { type Path, type Problem, quote } from "../base/problems";
import { isDeferred, isMapping, type Mapping } from "../base/values";

/** Each with its other name. */
const CONTROLLERS = {
  "cloud-node": "cloud-node-controller",
  "cloud-node-lifecycle": "cloud-node-lifecycle-controller",
  service: "service-lb-controller",
};
export type Controller = keyof typeof CONTROLLERS;

/** The first mention of a controller decides, and else a `*`. */
export function runsController(list: string, name: Controller): boolean {
  const items = list.split(",");
  const mention = items.find((item) => [name, CONTROLLERS[name]].includes(item.replace(/^-/, "")));
  return mention === undefined ? items.includes("*") : !mention.startsWith("-");
}

/** The chart writes these names, and the values of `args`, into its YAML as they stand. */
export function checkSpelling({ args, env }: Mapping, path: Path): Problem[] {
  const flags = Object.entries(isMapping(args) ? args : {}).flatMap(([key, given]): Problem[] => {
    const problem = (cause: string, remedy: string): Problem[] => [
      { path: [...path, "args", key], cause, remedy },
    ];
    const [flag, value] = splitPair(key);
    if (value !== undefined)
      return problem("the key contains both a flag and its value", `Write it as ${flag}: ${quote(value)}`);
    if (!/^[a-z][a-z0-9-]*$/.test(key))
      return problem(
        "this is not the name of a flag",
        "Write it in lower case with hyphens, and without leading dashes",
      );
    return !isDeferred(given) && /["\\\n\r]/.test(String(given))
      ? problem("the chart cannot pass on a quote, a backslash or a line break", "Leave it out")
      : [];
  });
  const variables = Object.keys(isMapping(env) ? env : {})
    .filter((name) => !/^[A-Za-z_][\w.-]*$/.test(name))
    .map((name) => ({
      path: [...path, "env", name],
      cause: "this is not the name of an environment variable",
      remedy: 'Use letters, digits and "_"',
    }));
  return [...flags, ...variables];
}
