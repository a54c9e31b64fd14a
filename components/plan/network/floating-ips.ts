/** Floating IPs, each of which belongs to a pool. */
import { checkLocation, describeLocation } from "../base/locations";
import { type Problem, quote, suggest } from "../base/problems";
import { sortedEntries } from "../base/values";
import { checkHostName, type Pool } from "../nodes/pools";
import type { Spec } from "../spec/schema";

type FloatingIpSpec = Spec["floatingIps"][string];

/** The names of those that a pool's nodes accept packets for. */
export function floatingIpsOf({ floatingIps }: Spec, pool: string): string[] {
  return sortedEntries(floatingIps).flatMap(([name, spec]) => (spec.pool === pool ? [name] : []));
}

/** The node with the lowest number, so that a pool which grows or shrinks keeps its address where it is. */
export function holderOf(pools: readonly Pool[], { pool }: FloatingIpSpec): string {
  return pools.find(({ name }) => name === pool)?.nodes[0]?.name ?? "";
}

function poolFault(pools: readonly Pool[], ip: FloatingIpSpec): Omit<Problem, "path"> | undefined {
  const pool = pools.find(({ name }) => name === ip.pool);
  if (pool === undefined)
    return {
      cause: `there is no pool ${quote(ip.pool)}`,
      remedy: suggest(
        ip.pool,
        pools.map(({ name }) => name),
      ),
    };
  if (pool.nodes.length === 0)
    return { cause: "the pool is autoscaled or empty", remedy: "Name a pool with a count of at least 1" };
  if (!pool.spec.publicNetwork)
    return {
      cause: "the pool's servers have no public interface",
      remedy: "Name another pool, or use a load balancer",
    };
  const [own, ofPool] = [ip.location, pool.spec.location].map((place) => describeLocation(place).networkZone);
  if (own === ofPool) return undefined;
  return {
    cause: `the pool is in ${ofPool}, and the floating IP in ${own}`,
    remedy: "Name a pool in that zone, or add another floating IP",
  };
}

export function checkFloatingIps(spec: Spec, pools: readonly Pool[]): Problem[] {
  return Object.entries(spec.floatingIps).flatMap(([name, ip]) => {
    const path = ["floatingIps", name];
    const own = [...checkHostName(name, path), ...checkLocation(ip.location, [...path, "location"])];
    const fault = own.length > 0 ? undefined : poolFault(pools, ip);
    return fault ? [{ path: [...path, "pool"], ...fault }] : own;
  });
}
