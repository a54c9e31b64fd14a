/** Each node's name and address. Live clusters hold both, so neither derivation can ever change. */
import { KNOWN_LOCATIONS } from "./locations";
import { formatPath, nearMiss, type Path, type Problem, quote } from "./problems";
import { addressSequence, capacity } from "./ranges";
import type { PoolSpec, Spec } from "./schema";
import { sha256, sortedEntries } from "./values";

export const Role = { ControlPlane: "controlPlane", Worker: "worker" } as const;
export type Role = (typeof Role)[keyof typeof Role];

/** Not part of a node's identity, so a later default leaves existing servers alone. */
export const DEFAULT_IMAGE = "debian-12";
/** The most servers that one of Hetzner's spread placement groups holds. */
export const SPREAD_LIMIT = 10;

export interface PoolNode {
  name: string;
  number: number;
  internalIps: string[];
}

export interface Pool {
  name: string;
  role: Role;
  /** The pool's name and a digest of its identity. A changed identity is another pool. */
  id: string;
  path: Path;
  spec: PoolSpec;
  nodes: PoolNode[];
}

const HOST_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const LONGEST_NAME = 63;

function slug(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
}

/** The name of a cluster whose spec has none. Where it has to be altered, a digest keeps two stacks apart. */
export function defaultClusterName(resourceName: string, stack: string): string {
  const wanted = `${resourceName}-${stack}`;
  if (HOST_NAME.test(wanted) && wanted.length <= 32) return wanted;
  return slug(`${slug(wanted).slice(0, 25)}-${sha256(wanted).slice(0, 6)}`);
}

export function checkHostName(name: string, path: Path): Problem[] {
  if (HOST_NAME.test(name) && name.length <= LONGEST_NAME) return [];
  return [
    {
      path,
      cause: `${quote(name)} makes no valid host name`,
      remedy: `Use lower-case letters, digits and inner hyphens, as in ${quote(slug(name).slice(0, 20) || "main")}`,
    },
  ];
}

/** The first `count` numbers that are not skipped. */
function nodeNumbers({ count, skip }: PoolSpec): number[] {
  const skipped = new Set(skip);
  const numbers: number[] = [];
  for (let number = 1; numbers.length < count; number++) {
    if (!skipped.has(number)) numbers.push(number);
  }
  return numbers;
}

/** Control planes first, and each role's pools in the order of their names. */
export function planPools(clusterName: string, spec: Spec, nodeCidr: string): Pool[] {
  const sections = [
    ["controlPlanes", Role.ControlPlane],
    ["workers", Role.Worker],
  ] as const;
  return sections.flatMap(([section, role]) =>
    sortedEntries(spec[section]).map(([name, pool]): Pool => {
      // The role counts too: a pool that moves between the sections needs new servers.
      const identity = JSON.stringify([
        role,
        name,
        pool.location,
        pool.serverType,
        pool.image ?? "",
        pool.generation,
      ]);
      const id = `${name}-${sha256(identity).slice(0, 5)}`;
      const address = addressSequence(nodeCidr, identity);
      const nodes = nodeNumbers(pool).map((number) => ({
        name: `${clusterName}-${id}-${number}`,
        number,
        internalIps: [address(number)],
      }));
      return { name, role, id, path: [section, name], spec: pool, nodes };
    }),
  );
}

function checkPool({ name, path, spec, nodes }: Pool): Problem[] {
  const problems = checkHostName(name, path);
  const longest = nodes.at(-1)?.name ?? "";
  if (problems.length === 0 && longest.length > LONGEST_NAME) {
    problems.push({
      path,
      cause: `the host name ${quote(longest)} has ${longest.length} characters, and ${LONGEST_NAME} are allowed`,
      remedy: "Shorten the pool's name, or the cluster's",
    });
  }
  const meant = KNOWN_LOCATIONS.includes(spec.location)
    ? undefined
    : nearMiss(spec.location, KNOWN_LOCATIONS);
  if (meant !== undefined) {
    problems.push({
      path: [...path, "location"],
      cause: `${quote(spec.location)} is not a Hetzner location`,
      remedy: `Did you mean ${quote(meant)}? The locations are ${KNOWN_LOCATIONS.join(", ")}`,
    });
  }
  return problems;
}

function checkAddresses(pools: readonly Pool[], nodeCidr: string): Problem[] {
  const needed = pools.reduce((sum, pool) => sum + pool.nodes.length, 0);
  if (needed > capacity(nodeCidr)) {
    const cause = `${quote(nodeCidr)} has ${capacity(nodeCidr)} addresses for ${needed} nodes`;
    return [{ path: ["network", "nodeCidrs"], cause, remedy: "Use a wider range" }];
  }
  const holders = new Map<string, string>();
  return pools.flatMap(({ nodes, path }) => {
    const clashes = nodes.flatMap(({ number, internalIps: [address = ""] }): Problem[] => {
      const holder = holders.get(address);
      holders.set(address, `node ${number} of ${formatPath(path)}`);
      if (holder === undefined) return [];
      const cause = `node ${number} would get ${address}, the address of ${holder}`;
      const remedy =
        "Raise the generation of whichever pool is new; for a pool that grows, add the number to its skip list";
      return [{ path, cause, remedy }];
    });
    return clashes.slice(0, 1);
  });
}

export function checkPools(pools: readonly Pool[], nodeCidr: string): Problem[] {
  const problems = [...pools.flatMap(checkPool), ...checkAddresses(pools, nodeCidr)];
  const controlPlanes = pools.filter((pool) => pool.role === Role.ControlPlane);
  const count = controlPlanes.flatMap((pool) => pool.nodes).length;
  if (count === 0 || count > SPREAD_LIMIT) {
    problems.push({
      path: ["controlPlanes"],
      cause: `there are ${count} control planes, and a cluster has from 1 to ${SPREAD_LIMIT}`,
      remedy: 'Use 1, 3 or 5, as in main: { serverType: "cx23", location: "fsn1", count: 3 }',
    });
  }
  for (const { name, role, path } of pools) {
    if (role === Role.Worker && controlPlanes.some((pool) => pool.name === name)) {
      problems.push({
        path,
        cause: "a pool of control planes has this name too",
        remedy: "Rename one of them",
      });
    }
  }
  return problems;
}

/** Which of its pool's placement groups a node is in, from 1. */
export function placementGroupOf(nodeNumber: number): number {
  return Math.ceil(nodeNumber / SPREAD_LIMIT);
}
