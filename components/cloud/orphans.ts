/** Objects at Hetzner that carry a cluster's label and that its stack does not hold. */
import { CLUSTER_LABEL, GROUP_LABEL, KEPT_LABEL, LEFT_LABEL } from "../plan/base/labels";
import { spreadGroupName } from "../plan/live/names";
import type { CloudApi, CloudObject } from "./api";

interface StateResource {
  urn: string;
  type: string;
  id?: string;
  inputs?: { name?: unknown; keepers?: { name?: unknown } };
  outputs?: object;
  /** It has been deleted, and its replacement is still to be made. */
  pendingReplacement?: boolean;
}

/** The `deployment` of `pulumi stack export`. */
export interface Deployment {
  resources?: StateResource[] | null;
  pending_operations?: { type: string; resource: StateResource }[] | null;
}

export interface Orphan {
  cluster: string;
  /** As the hcloud command names it. */
  kind: string;
  id: number;
  name: string;
  /** `unrecorded`: the stack made it and has no record of it. `kept`: a destroy left it, or it is a pool's retained volume. */
  reason: "unrecorded" | "kept";
  /** Of the creation that was cut short, if the state has one. */
  urn?: string;
}

const PLACEMENT_GROUP = "hcloud:index/placementGroup:PlacementGroup";

/** In an order in which they can be deleted. */
const KINDS = [
  { kind: "load-balancer", collection: "load_balancers", type: "hcloud:index/loadBalancer:LoadBalancer" },
  { kind: "server", collection: "servers", type: "hcloud:index/server:Server" },
  { kind: "primary-ip", collection: "primary_ips", type: "hcloud:index/primaryIp:PrimaryIp" },
  { kind: "floating-ip", collection: "floating_ips", type: "hcloud:index/floatingIp:FloatingIp" },
  { kind: "volume", collection: "volumes", type: "hcloud:index/volume:Volume" },
  { kind: "firewall", collection: "firewalls", type: "hcloud:index/firewall:Firewall" },
  { kind: "placement-group", collection: "placement_groups", type: PLACEMENT_GROUP },
  { kind: "network", collection: "networks", type: "hcloud:index/network:Network" },
  { kind: "ssh-key", collection: "ssh_keys", type: "hcloud:index/sshKey:SshKey" },
];

/** Each Cluster records its name before it makes anything at Hetzner. */
export function clustersIn({ resources }: Deployment): string[] {
  return (resources ?? [])
    .filter(({ urn }) =>
      /hetzner-k3s:index:Cluster\$random:index\/randomId:RandomId::.*-created-with$/.test(urn),
    )
    .map(({ inputs }) => inputs?.keepers?.name)
    .filter((name) => typeof name === "string");
}

/** The latest first. Pulumi also keeps those that a later run has made good. */
function pendingCreations({ resources, pending_operations: operations }: Deployment): StateResource[] {
  const made = new Set(resources?.filter((resource) => !resource.pendingReplacement).map(({ urn }) => urn));
  return (operations ?? [])
    .filter(({ type, resource }) => type === "creating" && !made.has(resource.urn))
    .map(({ resource }) => resource)
    .reverse();
}

/**
 * The state as if the creations of these orphans had finished; a refresh then reads their outputs.
 * Pulumi's own `refresh --import-pending-creates` only renames the pending operation, and adds no resource.
 */
export function adoptOrphans(deployment: Deployment, orphans: readonly Orphan[]): Deployment {
  const pending = pendingCreations(deployment);
  const resources = new Map<string, StateResource>();
  for (const { id, urn } of orphans) {
    const resource = pending.find((creation) => creation.urn === urn);
    if (resource) resources.set(resource.urn, { ...resource, id: `${id}`, outputs: resource.inputs });
  }
  // A replacement takes the place of the deleted resource, since its dependents come after that.
  const kept = (deployment.resources ?? []).map((resource) => resources.get(resource.urn) ?? resource);
  return { ...deployment, resources: [...new Set([...kept, ...resources.values()])], pending_operations: [] };
}

/** The state has no autoscaled server. Each node group has a placement group there, which stands for them all. */
function isOfHeldGroup({ labels }: CloudObject, { resources }: Deployment): boolean {
  const group = labels[GROUP_LABEL];
  return (
    group !== undefined &&
    (resources ?? []).some(
      ({ type, inputs }) => type === PLACEMENT_GROUP && inputs?.name === spreadGroupName(group),
    )
  );
}

export async function findOrphans(
  api: Pick<CloudApi, "list">,
  cluster: string,
  deployment: Deployment,
): Promise<Orphan[]> {
  const held = new Set(deployment.resources?.map(({ type, id }) => `${type} ${id}`));
  const pending = pendingCreations(deployment);
  // While the cluster is in the stack, these labels come from a destroy that did not get far, and the objects are in use.
  const labels = [
    CLUSTER_LABEL,
    ...(clustersIn(deployment).includes(cluster) ? [] : [KEPT_LABEL, LEFT_LABEL]),
  ];
  const orphans = new Map<string, Orphan>();
  for (const { kind, collection, type } of KINDS) {
    for (const label of labels) {
      for (const object of await api.list(collection, { label_selector: `${label}=${cluster}` })) {
        const { id, name } = object;
        if (held.has(`${type} ${id}`) || (kind === "server" && isOfHeldGroup(object, deployment))) continue;
        const urn = pending.find((resource) => resource.type === type && resource.inputs?.name === name)?.urn;
        orphans.set(`${type} ${id}`, {
          cluster,
          kind,
          id,
          name,
          reason: label === CLUSTER_LABEL && (kind !== "volume" || urn) ? "unrecorded" : "kept",
          urn,
        });
      }
    }
  }
  return [...orphans.values()];
}
