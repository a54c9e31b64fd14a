/** The layout of a mesh that is used on its own. */
import { isIPv4 } from "node:net";
import type { z } from "zod";
import * as f from "./fields";
import { MESH_MTU } from "./mtu";
import { parse } from "./parse";
import { checkHostName } from "./pools";
import { MESH_INTERFACE, MESH_PORT } from "./ports";
import { type Problem, quote, refuse } from "./problems";
import { addressSequence, checkOwnRange, contains, DEFAULT_NODE_CIDR } from "./ranges";
import { mapValues, sortedEntries } from "./values";

const schema = f.section({
  cidrs: f.list(f.range).default([DEFAULT_NODE_CIDR]),
  hubs: f.list(f.text).optional(),
  coordinator: f.text.optional(),
  port: f.integer(1, 65_535).default(MESH_PORT),
  interface: f
    .lowerCase("an interface name of at most 15 letters, digits and hyphens", /^[a-z][a-z0-9-]{0,14}$/)
    .default(MESH_INTERFACE),
  mtu: f.integer(1280, 9000).default(MESH_MTU),
  hubGeneration: f.integer(0, 1_000_000).default(0),
  deferPrune: f.boolean.default(false),
});

export interface MeshLayout extends z.output<typeof schema> {
  range: string;
  hubs: string[];
  coordinator: string;
}

const DEFAULT_HUBS = 3;

export function planMesh(names: readonly string[], settings: unknown): MeshLayout {
  const parsed = parse(schema, settings);
  const [range = "", ...more] = parsed.cidrs;
  const hubs = [...new Set(parsed.hubs ?? [...names].sort().slice(0, DEFAULT_HUBS))].sort();
  const coordinator = parsed.coordinator ?? hubs[0] ?? "";
  const problems = names.flatMap((name) => checkHostName(name, ["hosts", name]));
  if (range === "" || more.length > 0) {
    problems.push({
      path: ["cidrs"],
      cause: `there are ${parsed.cidrs.length} ranges`,
      remedy: "Give one IPv4 range",
    });
  } else {
    problems.push(...checkOwnRange("nodeCidrs", range, ["cidrs"]));
  }
  if (hubs.length === 0 || hubs.some((hub) => !names.includes(hub))) {
    problems.push({
      path: ["hubs"],
      cause: `${quote(hubs)} is not a choice of the hosts`,
      remedy: "Name one or more keys of hosts",
    });
  } else if (!hubs.includes(coordinator)) {
    problems.push({
      path: ["coordinator"],
      cause: `${quote(coordinator)} is not a hub`,
      remedy: `Name one of ${hubs.join(", ")}`,
    });
  }
  refuse(problems);
  return { ...parsed, range, hubs, coordinator };
}

/** A member's addresses: those given, or one that its name alone picks. */
export function memberAddresses(name: string, given: readonly string[] | undefined, range: string): string[] {
  if (given === undefined) return [addressSequence(range, name)(0)];
  const [address = "", ...more] = given;
  if (isIPv4(address) && contains(range, address) && more.length === 0) return [address];
  refuse([
    {
      path: ["hosts", name, "addresses"],
      cause: `${quote(given)} is not one address in ${range}`,
      remedy: "Give one, or leave it out",
    },
  ]);
  return [];
}

export function checkDistinct(addresses: Record<string, readonly string[]>): Problem[] {
  const holders = new Map<string, string>();
  return sortedEntries(mapValues(addresses, (list) => list.join())).flatMap(([name, address]): Problem[] => {
    const holder = holders.get(address);
    holders.set(address, name);
    if (holder === undefined) return [];
    return [
      {
        path: ["hosts", name, "addresses"],
        cause: `${holder} has ${address} too`,
        remedy: "Give the newer host an address of its own",
      },
    ];
  });
}
