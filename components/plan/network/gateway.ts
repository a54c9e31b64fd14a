/** The server through which nodes without a public address reach the internet, and are reached. */
import { addressAt, addressSequence } from "../base/cidrs";
import { checkLocation } from "../base/locations";
import { type Problem, quote } from "../base/problems";
import { sha256 } from "../base/values";
import type { PlannedNode } from "../nodes/nodes";
import { checkHostName, DEFAULT_IMAGE, type Pool, Role } from "../nodes/pools";
import type { Spec } from "../spec/schema";
import type { NetworkPlan } from "./network";

/** The value of the label `hetzner-k3s/role` on its server. */
export const GATEWAY_ROLE = "gateway";

export interface PlannedGateway {
  /** Of its server. It changes when the server has to be replaced. */
  name: string;
  serverType: string;
  location: string;
  image: string;
  /** In the Network. */
  ipv4: string;
  /** The addresses of the control planes whose API it serves, by name, the coordinator first. */
  apiServers: Record<string, string>;
}

/** Of what outlives the gateway's server: its primary IP and its firewall. */
export function gatewayName(clusterName: string): string {
  return `${clusterName}-gateway`;
}

/** No node gets the first address of its subnet. If that is the Network's first too, it is Hetzner's router. */
function addressOf({ cloudCidr, range }: NetworkPlan): string {
  const first = addressAt(cloudCidr, 1);
  return first === addressAt(range, 1) ? addressSequence(cloudCidr, "gateway")(0) : first;
}

/** Live clusters hold the server's name and address, so neither derivation can ever change. */
export function planGateway(
  { gateway }: Spec,
  clusterName: string,
  network: NetworkPlan,
  nodes: readonly PlannedNode[],
  coordinator: string,
): PlannedGateway | undefined {
  if (gateway === undefined || network.mesh) return undefined;
  const { serverType, location, image, generation } = gateway;
  const identity = JSON.stringify([serverType, image ?? "", generation]);
  const behind = nodes
    .filter(({ role, group }) => role === Role.ControlPlane && group.reach.egress === "gateway")
    .toSorted((a, b) => Number(b.name === coordinator) - Number(a.name === coordinator));
  return {
    name: `${gatewayName(clusterName)}-${sha256(identity).slice(0, 5)}`,
    ...{ serverType, location, image: image ?? DEFAULT_IMAGE },
    ipv4: addressOf(network),
    apiServers: Object.fromEntries(behind.map(({ name, nodeIps: [address = ""] }) => [name, address])),
  };
}

function checkPrivatePool({ path: base, spec }: Pool, { gateway }: Spec, mesh: boolean): Problem[] {
  const path = [...base, "publicNetwork"];
  if (mesh) {
    const cause = "a mesh connects nodes through their public IP addresses";
    return [{ path, cause, remedy: 'Remove it, or use network.mode "private" with a gateway' }];
  }
  const problems: Problem[] = [];
  if (gateway === undefined) {
    problems.push({
      path,
      cause:
        "a server without a public address reaches the internet only through a gateway, and there is none",
      remedy: `Add one, as in gateway: { serverType: "cx23", location: ${quote(spec.location)} }`,
    });
  }
  if (spec.publicAddresses.length > 0)
    problems.push({ path, cause: "the pool has publicAddresses too", remedy: "Keep one of the two" });
  return problems;
}

function checkAutoscaledAlike(pools: readonly Pool[]): Problem[] {
  const [first, ...others] = pools.filter(({ slots }) => slots.length > 0);
  return others
    .filter(({ spec }) => spec.publicNetwork !== first?.spec.publicNetwork)
    .map(({ path }) => ({
      path: [...path, "publicNetwork"],
      cause: `the pool ${quote(first?.name)} has a different value, and the autoscaler has one setting for all its pools`,
      remedy: "Set the same value on all autoscaled pools",
    }));
}

export function checkGateway(
  spec: Spec,
  { mesh }: NetworkPlan,
  planned: { gateway?: PlannedGateway; pools: readonly Pool[]; nodes: readonly PlannedNode[] },
): Problem[] {
  const { gateway, pools, nodes } = planned;
  const path = ["gateway"];
  const problems = [
    ...pools.filter((pool) => !pool.spec.publicNetwork).flatMap((pool) => checkPrivatePool(pool, spec, mesh)),
    ...checkAutoscaledAlike(pools),
  ];
  if (spec.gateway && mesh) {
    const remedy = 'Remove it, or use network.mode "private". On a mesh, access.peers needs no gateway';
    problems.push({ path, cause: "a gateway needs a Hetzner Network, and a mesh has none", remedy });
  }
  if (gateway === undefined) return problems;
  problems.push(
    ...checkLocation(gateway.location, [...path, "location"]),
    ...checkHostName(gateway.name, ["name"]),
  );
  if (Object.hasOwn(spec.publicAddresses, "gateway")) {
    const cause = "the gateway's own Primary IP has this name at Hetzner";
    problems.push({ path: ["publicAddresses", "gateway"], cause, remedy: "Rename it" });
  }
  if (spec.ssh.bastion) {
    const cause = "the gateway is a bastion itself, and Pulumi's command provider makes only one hop";
    problems.push({ path: ["ssh", "bastion"], cause, remedy: "Remove it" });
  }
  for (const { name, group } of nodes.filter(({ nodeIps }) => nodeIps.includes(gateway.ipv4))) {
    const cause = `${name} has ${gateway.ipv4}, which the gateway needs`;
    problems.push({ path: group.path, cause, remedy: "Add the node's number to the pool's skip list" });
  }
  return problems;
}
