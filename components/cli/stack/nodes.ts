/** A cluster's machines by their names, and the way to each. */
import { closest } from "fastest-levenshtein";
import type { CloudApi, CloudServer } from "../../cloud/api";
import { recentClientKeys } from "../../host/keys";
import type { Target } from "../../host/ssh";
import { CLUSTER_LABEL, GROUP_LABEL } from "../../plan/base/labels";
import { quote } from "../../plan/base/problems";
import type { InventoryGroup } from "../../plan/report/inventory";
import { InputError } from "../input-error";
import { cloudOf, type StackCluster } from "./cluster";
import { storedConnections } from "./connections";

export interface StackNode {
  name: string;
  /** Absent for the gateway, and for a node that has left the spec and is still to be retired. */
  group?: InventoryGroup;
  /** Absent until first contact has been made. */
  target?: Target;
  /** Of an autoscaled node. */
  server?: CloudServer;
}

/** Gives a stored connection the current key and jump host. */
function router(
  { inventory, credentials }: StackCluster,
  stored: Map<string, Target>,
): (node: StackNode) => StackNode {
  if (!inventory || !credentials) return (node) => node;
  const keys = recentClientKeys(credentials.secret, inventory.maintenance.sshKeyGeneration);
  const withKeys = (target: Target): Target => ({ ...target, otherKeys: keys });
  const direct = (name = "", address?: string): Target | undefined => {
    const target = stored.get(name);
    return target && withKeys({ ...target, address: address ?? target.address, bastion: undefined });
  };
  const jumpHosts = {
    bastion: credentials.bastion,
    gateway: direct(inventory.gateway?.name),
    coordinator: direct(inventory.coordinator, inventory.entrance),
  };
  return (node) => {
    const { name, group, target } = node;
    if (group?.kind === "foreign") return { ...node, target: credentials.hosts[name] };
    const bastion = group
      ? group.jumpHost && jumpHosts[group.jumpHost]
      : target?.bastion && withKeys(target.bastion);
    return { ...node, target: target && withKeys({ ...target, bastion }) };
  };
}

/** The reverse of `key_label` in autoscale/calls.jq. */
function hostKeyOf({ labels }: CloudServer): string | undefined {
  const rest = labels["hetzner-k3s/host-key"]?.slice(1, -1).replaceAll("-", "+").replaceAll("_", "/");
  return rest && `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${rest}`;
}

function autoscaled({ inventory, credentials }: StackCluster, servers: readonly CloudServer[]): StackNode[] {
  if (!inventory || !credentials) return [];
  const [privateKey = ""] = recentClientKeys(credentials.secret, inventory.maintenance.sshKeyGeneration);
  return servers.flatMap((server) => {
    const group = inventory.groups.find(
      ({ autoscale }) => autoscale && autoscale.nodeGroup === server.labels[GROUP_LABEL],
    );
    const [address, hostKey] = [server.public_net.ipv4?.ip ?? server.private_net[0]?.ip, hostKeyOf(server)];
    const target = address && hostKey ? { address, privateKey, hostKey } : undefined;
    return group ? [{ name: server.name, group, target, server }] : [];
  });
}

export function listServers(api: CloudApi, { name }: StackCluster): Promise<CloudServer[]> {
  return api.list("servers", { label_selector: `${CLUSTER_LABEL}=${name}` });
}

/** Those of the spec, the autoscaled ones among `servers`, and any other that the stack holds. */
export function nodesOf(cluster: StackCluster, servers: readonly CloudServer[] = []): StackNode[] {
  const stored = storedConnections(cluster.resources);
  const fixed = (cluster.inventory?.groups ?? []).flatMap((group) =>
    group.nodes.map((name) => ({ name, group })),
  );
  const wanted = new Set(fixed.map(({ name }) => name));
  const others = [...stored.keys()].filter((name) => !wanted.has(name)).map((name) => ({ name }));
  return [
    ...[...fixed, ...others].map((node) => ({ ...node, target: stored.get(node.name) })),
    ...autoscaled(cluster, servers),
  ].map(router(cluster, stored));
}

const MOST_NAMED = 12;

export async function findNode(cluster: StackCluster, name: string): Promise<StackNode> {
  const isIt = (node: StackNode): boolean => node.name === name.trim().toLowerCase();
  const scales = cluster.inventory?.groups.some(({ autoscale }) => autoscale) ?? false;
  const fixed = nodesOf(cluster);
  const api = scales && !fixed.some(isIt) ? cloudOf(cluster) : undefined;
  const nodes = api ? nodesOf(cluster, await listServers(api, cluster)) : fixed;
  const found = nodes.find(isIt);
  if (found) return found;
  const names = nodes.map((node) => node.name);
  if (names.length === 0) throw new InputError(`${cluster.name} has no node yet. Run \`pulumi up\`.`);
  const [part, otherPart] = names.filter((one) => one.includes(name));
  throw new InputError(
    [
      `${cluster.name} has no node ${quote(name)}. Did you mean ${quote(part && !otherPart ? part : closest(name, names))}?`,
      names.length <= MOST_NAMED ? `Its nodes are ${names.join(", ")}.` : "`status --all` lists them.",
      ...(scales && !api ? ["To find autoscaled ones, set HCLOUD_TOKEN."] : []),
    ].join(" "),
  );
}

export function targetOf({ name, target }: StackNode): Target {
  if (target) return target;
  throw new InputError(
    `The host key of ${name} is not known yet, since it has had no first contact. Run \`pulumi up\`, or wait for it.`,
  );
}
