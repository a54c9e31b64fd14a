/** The versions and values with which no CCM would run. */
import gte from "semver/functions/gte";
import valid from "semver/functions/valid";
import { valueAt } from "./helm-values";
import type { Path, Problem } from "../base/problems";
import type { Mapping } from "../base/values";

/** Earlier ones read a server's `datacenter`, which the API has not sent since July 2026. */
const OLDEST = "1.30.1";

/** The image has the chart's version, unless the values give it a tag. */
export function checkCcmVersion(
  { version, values }: { version: string; values: Mapping },
  path: Path,
): Problem[] {
  const tag = valueAt(values, "image.tag");
  const running = tag == null ? valid(version) : typeof tag === "string" && valid(tag);
  if (!running || gte(running, OLDEST)) return [];
  return [
    {
      path: [...path, ...(tag == null ? ["version"] : ["values", "image", "tag"])],
      cause: `the CCM ${running} panics on the servers that Hetzner's API returns today`,
      remedy: `Use ${OLDEST} or later, or leave it out`,
    },
  ];
}

export function checkStart(values: Mapping, path: Path): Problem[] {
  const problems: Problem[] = [];
  if (typeof values.kind === "string" && !["Deployment", "DaemonSet"].includes(values.kind)) {
    const remedy = 'Use "Deployment" or "DaemonSet"';
    problems.push({ path: [...path, "kind"], cause: "the chart would install no CCM", remedy });
  }
  const [zone, location] = ["HCLOUD_LOAD_BALANCERS_NETWORK_ZONE", "HCLOUD_LOAD_BALANCERS_LOCATION"];
  if ([zone, location].every((name) => valueAt(values, `env.${name}.value`))) {
    const cause = "the CCM exits if it is given both a location and a zone";
    problems.push({ path: [...path, "env", zone], cause, remedy: `Remove it, or ${location}` });
  }
  return problems;
}
