/** The layout of a mesh that is used on its own. */
import { isIP } from "node:net";
import type { z } from "zod";
import { checkGivenCidrs, DEFAULT_NODE_CIDR } from "./cluster-cidrs";
import { familyOf, IpFamily, ofFamily } from "../base/families";
import * as f from "../base/fields";
import { MESH_MTU } from "./mtu";
import { parse } from "../base/parse";
import { checkHostName } from "../nodes/pools";
import { MESH_INTERFACE, MESH_PORT } from "../base/ports";
import { findCollisions, type Problem, quote, refuse } from "../base/problems";
import { addressesIn, addressSequence, canonicalAddress, contains } from "../base/cidrs";
import { sortedEntries } from "../base/values";

const schema = f.section({
  cidrs: f.list(f.cidr).default([DEFAULT_NODE_CIDR]),
  hubs: f.list(f.text).optional(),
  coordinator: f.text.optional(),
  port: f.integer(1, 65_535).default(MESH_PORT),
  interface: f
    .lowerCase("an interface name of at most 15 letters, digits and hyphens", /^[a-z][a-z0-9-]{0,14}$/)
    .default(MESH_INTERFACE),
  mtu: f.integer(1280, 9000).default(MESH_MTU),
  hubGeneration: f.integer(0, 1_000_000).default(0),
  keyGeneration: f.integer(0, 1_000_000).default(0),
  deferPrune: f.boolean.default(false),
});

export interface MeshLayout extends z.output<typeof schema> {
  hubs: string[];
  coordinator: string;
}

const DEFAULT_HUBS = 3;

export function planMesh(
  names: readonly string[],
  settings: unknown,
  behindNat: readonly string[] = [],
): MeshLayout {
  const parsed = parse(schema, settings);
  const dialled = names.filter((name) => !behindNat.includes(name));
  const hubs = [...new Set(parsed.hubs ?? dialled.sort().slice(0, DEFAULT_HUBS))].sort();
  const coordinator = parsed.coordinator ?? hubs[0] ?? "";
  const problems = names.flatMap((name) => checkHostName(name, ["hosts", name]));
  problems.push(...checkGivenCidrs("nodeCidrs", parsed.cidrs, Object.values(IpFamily), ["cidrs"]));
  if (ofFamily(parsed.cidrs, IpFamily.Ipv4) === undefined)
    problems.push({
      path: ["cidrs"],
      cause: "there is no IPv4 CIDR",
      remedy: "Add one; an IPv6 CIDR can only be used together with it",
    });
  if (hubs.length === 0 || hubs.some((hub) => !names.includes(hub))) {
    problems.push({
      path: ["hubs"],
      cause: `${quote(hubs)} is empty, or names a host that is not in hosts`,
      remedy: "Name one or more keys of hosts",
    });
  } else if (!hubs.includes(coordinator)) {
    problems.push({
      path: ["coordinator"],
      cause: `${quote(coordinator)} is not a hub`,
      remedy: `Name one of ${hubs.join(", ")}`,
    });
  }
  for (const name of behindNat.filter((one, index) => index > 0 || hubs.includes(one))) {
    const cause = hubs.includes(name)
      ? "a hub must accept incoming connections, so it cannot be behind NAT"
      : `${behindNat[0]} is behind NAT too, and the two could not connect to each other`;
    problems.push({ path: ["hosts", name, "behindNat"], cause, remedy: "Give it an endpoint instead" });
  }
  refuse(problems);
  return { ...parsed, hubs, coordinator };
}

/** A member's address in each CIDR: those given, and for the rest ones that only its name picks. */
export function memberAddresses(name: string, given: readonly string[], cidrs: readonly string[]): string[] {
  const held = given.filter(
    (address) => isIP(address) !== 0 && cidrs.some((cidr) => contains(cidr, address)),
  );
  if (new Set(held.map(familyOf)).size < given.length) {
    const cause = `${quote(given)} is not one address in ${cidrs.join(" and one in ")}`;
    refuse([{ path: ["hosts", name, "addresses"], cause, remedy: "Give one, or leave it out" }]);
  }
  const ipv4 =
    ofFamily(held, IpFamily.Ipv4) ?? addressSequence(ofFamily(cidrs, IpFamily.Ipv4) ?? "", name)(0);
  return addressesIn(cidrs, ipv4).map((picked) =>
    canonicalAddress(ofFamily(held, familyOf(picked)) ?? picked),
  );
}

export function checkDistinct(addresses: Record<string, readonly string[]>): Problem[] {
  return findCollisions(
    sortedEntries(addresses),
    ([, list]) => list,
    ([name], [holder], address) => [
      {
        path: ["hosts", name, "addresses"],
        cause: `${holder} has ${address} too`,
        remedy: "Give the newer host an address of its own",
      },
    ],
  );
}
