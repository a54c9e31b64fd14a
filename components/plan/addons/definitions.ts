/** Values whose objects need CRDs that the package does not install. A running cluster may have them, so these are warnings. */
import { isOn } from "./helm-values";
import type { Path, Problem } from "../base/problems";
import { isMapping } from "../base/values";

export function needsDefinitions(path: Path, owner: string): Problem {
  return {
    path,
    cause: `this needs the CRDs of ${owner}, which a new cluster lacks when its add-ons are installed`,
    remedy: "Enable it only after the CRDs are in the cluster",
  };
}

/** Charts agree on the names of these sections, and not on where they stand. */
export function monitorWarnings(values: unknown, path: Path): Problem[] {
  return Object.entries(isMapping(values) ? values : {}).flatMap(([key, value]) =>
    ["serviceMonitor", "prometheusRule"].includes(key) && isOn(value, "enabled")
      ? [needsDefinitions([...path, key, "enabled"], "Prometheus's operator")]
      : monitorWarnings(value, [...path, key]),
  );
}
