/** Each node's name and address. Live clusters hold both, so neither derivation can ever change. */
import { checkLocation } from "../base/locations";
import { findCollisions, type Path, type Problem, quote } from "../base/problems";
import { addressSequence } from "../base/cidrs";
import { type PoolSpec, sizeOf, type Spec, SPREAD_LIMIT } from "../spec/schema";
import { sha256, sortedEntries } from "../base/values";

export const Role = { ControlPlane: "controlPlane", Worker: "worker" } as const;
export type Role = (typeof Role)[keyof typeof Role];

/** Not part of a node's identity, so a later default leaves existing servers alone. */
export const DEFAULT_IMAGE = "debian-12";

export interface PoolNode {
  name: string;
  number: number;
  /** Its address among the nodes. */
  ipv4: string;
}

export interface Pool {
  name: string;
  role: Role;
  /** The pool's name and a digest of its identity. A changed identity is another pool. */
  id: string;
  path: Path;
  spec: PoolSpec;
  /** Those that the stack makes. */
  nodes: PoolNode[];
  /** Of an autoscaled pool: one for each server that it may have. They hold its addresses, and name no Node. */
  slots: PoolNode[];
}

const HOST_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const LONGEST_NAME = 63;

function slug(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
}

/** The name of the root project's Cluster. */
export const ROOT_RESOURCE = "k3s";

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
      cause: `${quote(name)} is not a valid host name`,
      remedy: `Use lower-case letters, digits and inner hyphens, as in ${quote(slug(name).slice(0, 20) || "main")}`,
    },
  ];
}

/** The first `count` numbers that are not skipped. */
function nodeNumbers(count: number, skip: readonly number[]): number[] {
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
        ...(pool.autoscale ? ["autoscaled"] : []),
        ...(pool.publicNetwork ? [] : ["private"]),
      ]);
      const id = `${name}-${sha256(identity).slice(0, 5)}`;
      const address = addressSequence(nodeCidr, identity);
      const all = nodeNumbers(sizeOf(pool), pool.skip).map((number) => ({
        name: `${clusterName}-${id}-${number}`,
        number,
        ipv4: address(number),
      }));
      const [nodes, slots] = pool.autoscale && role === Role.Worker ? [[], all] : [all, []];
      return { name, role, id, path: [section, name], spec: pool, nodes, slots };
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
  return [...problems, ...checkLocation(spec.location, [...path, "location"])];
}

export function checkPools(pools: readonly Pool[]): Problem[] {
  const repeated = findCollisions(
    pools,
    ({ name }) => [name],
    ({ path }) => [
      { path, cause: "a pool of control planes has this name too", remedy: "Rename one of them" },
    ],
  );
  return [...pools.flatMap(checkPool), ...repeated];
}

/** Which of its pool's placement groups a node is in, from 1. */
export function placementGroupOf(nodeNumber: number): number {
  return Math.ceil(nodeNumber / SPREAD_LIMIT);
}
