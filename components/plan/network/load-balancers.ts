/** The load balancers that the stack makes. */
import { isOpenToAll } from "./firewall";
import { checkLocation, describeLocation } from "../base/locations";
import type { PlannedNode } from "../nodes/nodes";
import { checkHostName, Role } from "../nodes/pools";
import { type Path, type Problem, quote } from "../base/problems";
import type { Spec } from "../spec/schema";
import { mapValues, sortedEntries } from "../base/values";
import type { PlannedLoadBalancer } from "./service-binding";

/** Those for Services, by their names in the spec. */
export function planLoadBalancers(
  { loadBalancers, traefik }: Spec,
  clusterName: string,
): Record<string, PlannedLoadBalancer> {
  return mapValues(loadBalancers, (given, key) => ({
    ...given,
    name: `${clusterName}-lb-${key}`,
    proxyProtocol: given.proxyProtocol ?? traefik?.loadBalancer === key,
  }));
}

/** The nodes that a load balancer at `location` can have as targets. */
export function reachableFrom(location: string, nodes: readonly PlannedNode[]): PlannedNode[] {
  const { networkZone } = describeLocation(location);
  return nodes.filter(({ group }) => group.reach.target !== "none" && group.networkZone === networkZone);
}

function checkApi({ api, access }: Spec, nodes: readonly PlannedNode[]): Problem[] {
  if (api.loadBalancer === undefined) return [];
  const path = ["api", "loadBalancer"];
  const { location } = api.loadBalancer;
  const controlPlanes = nodes.filter(({ role }) => role === Role.ControlPlane);
  const problems = checkLocation(location, [...path, "location"]);
  if (!isOpenToAll(access.api)) {
    const cause =
      "access.api limits who may reach the API, and a load balancer has no firewall, so it would answer everyone";
    problems.push({
      path,
      cause,
      remedy: "Remove one of the two; api.hostname with a DNS record for each control plane keeps the limit",
    });
  }
  if (reachableFrom(location, controlPlanes).length < controlPlanes.length) {
    problems.push({
      path: [...path, "location"],
      cause: `from ${quote(location)} it cannot reach every control plane`,
      remedy: "Put the load balancer and the control planes in one network zone",
    });
  }
  return problems;
}

export function checkLoadBalancers(spec: Spec, nodes: readonly PlannedNode[]): Problem[] {
  const problems = sortedEntries(spec.loadBalancers).flatMap(([name, { location }]) => {
    const path: Path = ["loadBalancers", name];
    const own = [...checkHostName(name, path), ...checkLocation(location, [...path, "location"])];
    if (own.length === 0 && reachableFrom(location, nodes).length === 0) {
      const cause = `a load balancer reaches only its own network zone, and ${describeLocation(location).networkZone} has no node`;
      own.push({ path: [...path, "location"], cause, remedy: "Move it, or add a pool there" });
    }
    if (!(spec.ccm.enabled && spec.ccm.manageLoadBalancers)) {
      own.push({
        path,
        cause:
          "only the CCM adds targets to a load balancer, and the CCM or its load balancer support is disabled",
        remedy: "Set ccm.enabled and ccm.manageLoadBalancers to true",
      });
    }
    return own;
  });
  return [...problems, ...checkApi(spec, nodes)];
}
