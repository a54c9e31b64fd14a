/** What is allowed, and probably not wanted. */
import semver from "semver";
import { describeLocation, KNOWN_LOCATIONS } from "./locations";
import { placementGroupOf, type Pool, Role } from "./pools";
import { type Path, type Problem, quote } from "./problems";
import { prefixLength } from "./ranges";
import type { Spec } from "./schema";
import { isMapping } from "./values";

function etcd(pools: readonly Pool[]): Problem[] {
  const path = ["controlPlanes"];
  const members = pools
    .filter((pool) => pool.role === Role.ControlPlane)
    .flatMap((pool) => pool.nodes.map(() => pool));
  const zones = [...new Set(members.map((pool) => describeLocation(pool.spec.location).networkZone))].sort();
  const warnings: Problem[] = [];
  if (members.length % 2 === 0) {
    const cause = `an even number of control planes (${members.length}) survives no more failures than ${members.length - 1}`;
    warnings.push({ path, cause, remedy: "Use an odd number" });
  }
  if (zones.length > 1) {
    warnings.push({
      path,
      cause: `etcd would span the network zones ${zones.join(" and ")}, which k3s does not support, and every write would cross them`,
      remedy: "Keep the control planes in one zone, such as fsn1, nbg1 and hel1; workers can be anywhere",
    });
  }
  return warnings;
}

/** The minor versions of Kubernetes that a minor version of the CCM supports. */
const CCM_SUPPORT = new Map([["1.35", { oldest: 33, newest: 36 }]]);

function versions({ k3s, ccm }: Spec): Problem[] {
  const support = CCM_SUPPORT.get(ccm.version.split(".").slice(0, 2).join("."));
  if (!ccm.enabled) return [];
  if (support === undefined) {
    const cause = `this package does not know which Kubernetes versions the CCM ${ccm.version} supports`;
    return [{ path: ["ccm", "version"], cause, remedy: "Check its release notes, or leave the version out" }];
  }
  const minor = semver.coerce(k3s.version)?.minor ?? 0;
  if (minor >= support.oldest && minor <= support.newest) return [];
  return [
    {
      path: ["k3s", "version"],
      cause: `the CCM ${ccm.version} supports Kubernetes 1.${support.oldest} to 1.${support.newest}, and this is 1.${minor}`,
      remedy: "Choose a k3s version in that range, or another ccm.version",
    },
  ];
}

function access(spec: Spec): Problem[] {
  const subjects = { ssh: "SSH", api: "the Kubernetes API" };
  return (["ssh", "api"] as const).flatMap((key): Problem[] => {
    const path = ["access", key];
    const ranges = spec.access[key];
    if (ranges === undefined) {
      return [
        {
          path,
          cause: `${subjects[key]} is open to the whole internet`,
          remedy: "List the ranges that need it",
        },
      ];
    }
    const needed = key === "ssh" || (spec.ccm.enabled && spec.api.proxyUrl === undefined);
    if (ranges.length > 0 || !needed) return [];
    const cause = `${subjects[key]} is closed to everyone, so \`pulumi up\` cannot use it either`;
    return [{ path, cause, remedy: "List the address that you deploy from before any change that needs it" }];
  });
}

const PLACEMENT_GROUPS_PER_PROJECT = 50;

function limits({ k3s, network }: Spec, pools: readonly Pool[]): Problem[] {
  const warnings: Problem[] = [];
  const groups = pools
    .filter((pool) => pool.role === Role.Worker && pool.spec.spread)
    .reduce((sum, pool) => sum + new Set(pool.nodes.map((node) => placementGroupOf(node.number))).size, 1);
  if (groups > PLACEMENT_GROUPS_PER_PROJECT) {
    const cause = `the pools need ${groups} placement groups, and a Hetzner project has ${PLACEMENT_GROUPS_PER_PROJECT}`;
    warnings.push({ path: ["workers"], cause, remedy: "Set spread: false on large pools" });
  }
  const room = 2 ** (24 - prefixLength(network.podCidrs[0] ?? ""));
  if (room < 2 * pools.flatMap((pool) => pool.nodes).length) {
    const cause = `the range holds ${room} nodes, and a pool that is replaced has its old and new nodes at once`;
    warnings.push({
      path: ["network", "podCidrs"],
      cause,
      remedy: "Use a wider range; it cannot grow later",
    });
  }
  if (k3s.mirror.startsWith("http:") && Object.keys(k3s.sha256).length === 0) {
    const cause = "k3s and its checksum both come over plain HTTP";
    warnings.push({ path: ["k3s", "mirror"], cause, remedy: "Use https, or pin the binary with k3s.sha256" });
  }
  for (const { path, spec } of pools.filter((pool) => !KNOWN_LOCATIONS.includes(pool.spec.location))) {
    const cause = `${quote(spec.location)} is none of ${KNOWN_LOCATIONS.join(", ")}`;
    warnings.push({
      path: [...path, "location"],
      cause,
      remedy: "Check it; a preview asks Hetzner whether it exists",
    });
  }
  return warnings;
}

/** Helm would take a null as "remove the chart's value". One at the top is only an empty section. */
function droppedNulls(value: unknown, path: Path, depth = 0): Problem[] {
  if (value === null && depth > 1) {
    return [
      {
        path,
        cause: "Pulumi's Helm release drops a null, so the chart's own value stays",
        remedy: "Give another value, or remove the key",
      },
    ];
  }
  return isMapping(value)
    ? Object.entries(value).flatMap(([key, inner]) => droppedNulls(inner, [...path, key], depth + 1))
    : [];
}

export function findWarnings(spec: Spec, pools: readonly Pool[]): Problem[] {
  return [
    ...etcd(pools),
    ...versions(spec),
    ...access(spec),
    ...limits(spec, pools),
    ...droppedNulls(spec.ccm.values, ["ccm", "values"]),
  ];
}
