/** Public IPv4 addresses that belong to the cluster, and are lent to its Cloud servers. */
import { ADDRESS_LABEL } from "../base/labels";
import { checkLocation } from "../base/locations";
import { checkHostName, type Pool } from "../nodes/pools";
import { findCollisions, type Path, type Problem, quote, suggest } from "../base/problems";
import type { Spec } from "../spec/schema";

interface Claim {
  node: string;
  address: string | undefined;
  path: Path;
}

/** Node number N has the Nth of its pool's list, so that no node's address depends on another node. */
export function claimsOf(pools: readonly Pool[]): Claim[] {
  return pools.flatMap(({ nodes, spec, path }) =>
    nodes.map(({ name, number }) => ({
      node: name,
      address: spec.publicAddresses[number - 1],
      path: [...path, "publicAddresses"],
    })),
  );
}

function checkPool({ path: base, spec, nodes }: Pool, known: Spec["publicAddresses"]): Problem[] {
  const path = [...base, "publicAddresses"];
  const { length } = spec.publicAddresses;
  const last = nodes.at(-1)?.number ?? 0;
  const problems = spec.publicAddresses.flatMap((name, index): Problem[] => {
    const problem = (cause: string, remedy: string): Problem[] => [{ path: [...path, index], cause, remedy }];
    const names = Object.keys(known);
    if (!names.includes(name))
      return problem(
        `publicAddresses has no ${quote(name)}`,
        names.length > 0 ? suggest(name, names) : "Add it there",
      );
    const at = known[name]?.location;
    return at === spec.location
      ? []
      : problem(`it is in ${at}, and the pool in ${spec.location}`, "Use one of the pool's location");
  });
  if (length > 0 && length < last)
    problems.push({
      path,
      cause: `node ${last} has none, since the list has ${length}`,
      remedy: "Add addresses to its end",
    });
  return problems;
}

export function checkPublicAddresses({ publicAddresses }: Spec, pools: readonly Pool[]): Problem[] {
  return [
    ...Object.entries(publicAddresses).flatMap(([name, { location }]) => [
      ...checkHostName(name, ["publicAddresses", name]),
      ...checkLocation(location, ["publicAddresses", name, "location"]),
    ]),
    ...pools.flatMap((pool) => checkPool(pool, publicAddresses)),
    ...findCollisions(
      claimsOf(pools),
      ({ address }) => (address === undefined ? [] : [address]),
      ({ node, path }, holder, address) => [
        {
          path,
          cause: `${node} and ${holder.node} would both have ${quote(address)}`,
          remedy: "List it once",
        },
      ],
    ),
  ];
}

/** Hetzner moves an address only between servers that are off, so none is given to or taken from one that exists. */
export function checkHolders(
  pools: readonly Pool[],
  servers: readonly { name: string; labels: Record<string, string> }[],
): Problem[] {
  const held = new Map(servers.map(({ name, labels }) => [name, labels[ADDRESS_LABEL]]));
  const holders = new Map([...held].map(([name, address]) => [address, name]));
  const show = (address: string | undefined): string => (address ? quote(address) : "an address of its own");
  return claimsOf(pools).flatMap(({ node, address, path }): Problem[] => {
    if (held.has(node)) {
      if (held.get(node) === address) return [];
      const cause = `${node} has ${show(held.get(node))}, and would have to be powered off to get ${show(address)}`;
      return [{ path, cause, remedy: "Put the list back, or raise the pool's generation with it" }];
    }
    if (address === undefined || !holders.has(address)) return [];
    const cause = `${holders.get(address)} has ${quote(address)} until it is deleted, and ${node} is created before that`;
    return [
      {
        path,
        cause,
        remedy: "Give the new nodes spare addresses, or remove the old nodes in an update of their own",
      },
    ];
  });
}
