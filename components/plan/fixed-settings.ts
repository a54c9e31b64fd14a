/** Settings that a running cluster cannot change. */
import type { Plan } from "./plan";
import { type Problem, quote } from "./problems";

/** By their paths in the spec. The stack keeps the values that it was created with. */
export function fixedSettings({ cluster, spec: { network, k3s } }: Plan): Record<string, string> {
  return {
    name: cluster.name,
    "network.mode": network.mode,
    "network.addressOwner": network.addressOwner,
    "network.ipFamilies": network.ipFamilies.join(","),
    "network.nodeCidrs": network.nodeCidrs.join(","),
    "network.podCidrs": network.podCidrs.join(","),
    "network.serviceCidrs": network.serviceCidrs.join(","),
    "k3s.cni": k3s.cni,
  };
}

export function checkFixedSettings(plan: Plan, atCreation: Record<string, string>): Problem[] {
  return Object.entries(fixedSettings(plan))
    .filter(([key, value]) => (atCreation[key] ?? value) !== value)
    .map(([key, value]) => ({
      path: key.split("."),
      cause: `the cluster was created with ${quote(atCreation[key])}, and cannot change to ${quote(value)}`,
      remedy: `Set it to ${quote(atCreation[key])}, or build a new cluster in another stack`,
    }));
}
