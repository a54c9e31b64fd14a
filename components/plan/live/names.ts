/** Names are unique among a project's objects of one kind, and so are SSH keys. */
import { CLUSTER_LABEL } from "../base/labels";
import { REMEMBERED_KEYS } from "../base/generations";
import { type Problem, quote } from "../base/problems";
import { gatewayName } from "../network/gateway";
import { placementGroupOf, Role } from "../nodes/pools";
import type { Plan } from "../plan";
import { asWarnings, errors, type Finding } from "./findings";

/** By the Cloud API's collections, as the hcloud command names them. */
const KINDS = {
  servers: "server",
  ssh_keys: "ssh-key",
  firewalls: "firewall",
  placement_groups: "placement-group",
  networks: "network",
  load_balancers: "load-balancer",
  primary_ips: "primary-ip",
  floating_ips: "floating-ip",
} as const;
export type Collection = keyof typeof KINDS;

export interface Held {
  name: string;
  labels: Record<string, string>;
  /** Of an SSH key. */
  public_key?: string;
}

/** Of the placement group that each of the autoscaler's node groups has, from before its first server. */
export function spreadGroupName(group: string): string {
  return `${group}-spread`;
}

/** Each generation has its own, so that two can be there together. No cluster's name has a dot. */
export function sshKeyName(prefix: string, generation: number): string {
  return generation === 0 ? prefix : `${prefix}.${generation}`;
}

/** All that the cluster has in Hetzner Cloud, once it is built. */
export function plannedNames({
  cluster: { name },
  spec,
  pools,
  autoscaled,
  network,
  loadBalancers,
  gateway,
}: Plan): Record<Collection, string[]> {
  const withPools = (names: string[]): string[] => (pools.length > 0 ? names : []);
  const ofGateway = gateway ? [gatewayName(name)] : [];
  const groups = pools
    .filter((pool) => pool.role === Role.Worker && pool.spec.spread)
    .flatMap(({ id, nodes }) =>
      nodes.map(({ number }) => `${name}-${id}-spread-${placementGroupOf(number)}`),
    );
  return {
    servers: [
      ...pools.flatMap(({ nodes }) => nodes.map((node) => node.name)),
      ...(gateway ? [gateway.name] : []),
    ],
    ssh_keys: gateway || pools.length > 0 ? [sshKeyName(name, spec.maintenance.sshKeyGeneration)] : [],
    firewalls: [
      ...ofGateway,
      ...withPools([
        `${name}-control-planes`,
        `${name}-workers`,
        ...(autoscaled.some(({ pool }) => pool.spec.publicNetwork) ? [`${name}-join`] : []),
      ]),
    ],
    placement_groups: withPools([
      `${name}-control-planes`,
      ...new Set(groups),
      ...autoscaled.map(({ group }) => spreadGroupName(group)),
    ]),
    networks: network.private && spec.network.id === undefined ? [name] : [],
    load_balancers: [
      ...Object.values(loadBalancers).map((balancer) => balancer.name),
      ...(spec.api.loadBalancer ? [`${name}-api`] : []),
    ],
    primary_ips: [...Object.keys(spec.publicAddresses).map((key) => `${name}-${key}`), ...ofGateway],
    floating_ips: Object.keys(spec.floatingIps).map((key) => `${name}-${key}`),
  };
}

const path = ["name"];
const SHOWN = 5;

/** Objects that have one of the cluster's names, and are not labelled as its own. */
export function checkNames(plan: Plan, project: ReadonlyMap<Collection, readonly Held[]>): Finding[] {
  const planned = plannedNames(plan);
  const namesakes = [...project].flatMap(([collection, objects]) => {
    const wanted = new Set(planned[collection]);
    return objects
      .filter(({ name }) => wanted.has(name))
      .map((held) => ({ ...held, kind: KINDS[collection] }));
  });
  const foreign = namesakes.filter(({ labels }) => labels[CLUSTER_LABEL] !== plan.cluster.name);
  if (foreign.length === 0) return [];
  const shown = foreign.slice(0, SHOWN).map(({ kind, name }) => `the ${kind} ${quote(name)}`);
  const more = foreign.length > SHOWN ? ` and ${foreign.length - SHOWN} more` : "";
  const found = errors([
    {
      path,
      cause: `the project already has ${shown.join(", ")}${more}, without this cluster's label`,
      remedy: "Rename or delete what is in the way, or give a new cluster another name",
    },
  ]);
  // Beside the cluster's own objects, it may be one that the stack imported, or whose label was removed.
  return foreign.length < namesakes.length ? asWarnings(found) : found;
}

/** Each stack derives its own key, so the key tells whose cluster this is. `publicKey` is `null` for a stack that has none yet. */
export function checkSshKey(
  cluster: string,
  publicKey: string | null,
  keys: readonly Held[],
  generation: number = 0,
): Problem[] {
  const name = sshKeyName(cluster, generation);
  const blob = (key: string | null = ""): string | undefined => key?.trim().split(/\s+/)[1];
  const isOurs = (key: Held): boolean => publicKey !== null && blob(key.public_key) === blob(publicKey);
  return keys.flatMap((key): Problem[] => {
    const labelled = key.labels[CLUSTER_LABEL] === cluster;
    if (labelled && key.name === name && !isOurs(key)) {
      const cause = `the project has a cluster ${quote(cluster)} whose SSH key is not this stack's`;
      const remedy = `Give this cluster another name. If the other is left over, \`pulumi-hetzner-k3s orphans --name ${cluster}\` lists it`;
      return [{ path, cause, remedy }];
    }
    if (labelled || key.name === name || !isOurs(key)) return [];
    const cause = `the project's SSH key ${quote(key.name)} comes from the same secret, and Hetzner takes a key only once`;
    return [
      {
        path: ["secret"],
        cause,
        remedy: "Give each cluster its own secret, or delete that key if its cluster is gone",
      },
    ];
  });
}

/** The project has the keys that the cluster's hosts may accept: an update deletes the earlier one last. */
export function checkKeyGeneration({ cluster, spec }: Plan, keys: readonly Held[]): Problem[] {
  const wanted = spec.maintenance.sshKeyGeneration;
  const held = keys
    .filter(
      ({ name, labels }) => labels[CLUSTER_LABEL] === cluster.name && name.split(".")[0] === cluster.name,
    )
    .map(({ name }) => Number(name.split(".")[1] ?? 0));
  if (held.length === 0 || held.some((one) => one <= wanted && wanted <= one + REMEMBERED_KEYS)) return [];
  const newest = Math.max(...held);
  return [
    {
      path: ["maintenance", "sshKeyGeneration"],
      cause: `the cluster's servers accept the key of generation ${newest}, and cannot be given that of ${wanted}`,
      remedy: `Set it to ${newest}, or to ${newest + 1} to rotate the key`,
    },
  ];
}
