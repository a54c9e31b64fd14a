/** A cluster's outline, of bounded size whatever its number of nodes. */
import { mostNodes } from "../nodes/autoscaled";
import type { Group } from "../nodes/nodes";
import type { Plan } from "../plan";
import type { Role } from "../nodes/pools";
import { sortedEntries } from "../base/values";

const MOST_POOLS = 50;
const MOST_NAMES = 5;

/** How many nodes an autoscaled pool may have. */
export interface PoolBounds {
  min: number;
  max: number;
}

/** A pool, one Robot server, or one foreign host. */
export interface PoolOutline {
  name: string;
  role: Role;
  /** `robot` for a Robot server and `external` for a foreign host, like the location. */
  serverType: string;
  location: string;
  /** Of the nodes that the stack makes. */
  count: number;
  autoscale?: PoolBounds;
  /** What its nodes are behind, if they have no public address: `gateway` or `nat`. */
  behind?: string;
  /** The names of its first nodes. */
  nodes: string[];
}

export interface LoadBalancerOutline {
  name: string;
  type: string;
  location: string;
}

export interface GatewayOutline {
  serverType: string;
  location: string;
}

/** What a diagram shows. */
export interface Topology {
  name: string;
  /** Whether the nodes talk over WireGuard, and not over a private network. */
  mesh: boolean;
  pools: PoolOutline[];
  /** How many pools are left out. */
  morePools: number;
  loadBalancers: LoadBalancerOutline[];
  gateway?: GatewayOutline;
  /** The names of `access.peers`, if there are any. */
  peers?: string[];
}

function outline({ name, role, serverType, location, members, autoscale, reach }: Group): PoolOutline {
  const shared = {
    name,
    role,
    serverType,
    location,
    ...(reach.egress !== "own" && { behind: reach.egress }),
  };
  if (autoscale) return { ...shared, count: 0, autoscale, nodes: [] };
  const nodes = members.slice(0, MOST_NAMES).map((member) => member.name);
  return { ...shared, count: members.length, nodes };
}

export function loadBalancersOf({ spec }: Plan): LoadBalancerOutline[] {
  const { loadBalancer } = spec.api;
  return [
    ...(loadBalancer ? [{ name: "Kubernetes API", ...loadBalancer }] : []),
    ...sortedEntries(spec.loadBalancers).map(([name, { type, location }]) => ({ name, type, location })),
  ];
}

export function topologyOf(plan: Plan): Topology {
  const { gateway, peers } = plan;
  const groups = [...new Set(mostNodes(plan).map(({ group }) => group))];
  return {
    name: plan.cluster.name,
    mesh: plan.network.mesh,
    pools: groups.slice(0, MOST_POOLS).map(outline),
    morePools: Math.max(0, groups.length - MOST_POOLS),
    loadBalancers: loadBalancersOf(plan).slice(0, MOST_POOLS),
    ...(gateway && { gateway: { serverType: gateway.serverType, location: gateway.location } }),
    ...(peers.length > 0 && { peers: peers.map(({ name }) => name) }),
  };
}
