/**
 * While the servers exist, they and the Services show what is this cluster's. This only labels it,
 * so nothing is lost if the destroy was a targeted one, or stops.
 */
import { VOLUME_LABELS } from "../../plan/base/volume-labels";
import type { CloudApi, CloudLoadBalancer, CloudObject } from "../api";
import { listInCluster, type Service } from "./kubernetes";
import { type Mark, type OfCluster, SERVICE_LABEL } from "./settings";

/** By ID. */
interface Inventory {
  servers: number[];
  networks: number[];
  otherServers: number[];
}

function belongs(
  { targets, private_net: attachments }: CloudLoadBalancer,
  service: Service | undefined,
  { servers, networks, otherServers }: Inventory,
  addresses: Mark["addresses"],
): boolean {
  if (targets.some(({ server }) => server && otherServers.includes(server.id))) return false;
  const serves = targets.some(
    ({ server, ip }) => (server && servers.includes(server.id)) || (ip && addresses.includes(ip.ip)),
  );
  const idle = targets.length === 0 && attachments.some(({ network }) => networks.includes(network));
  return service !== undefined || serves || idle;
}

function reasonToKeep(
  { name, labels, created, protection }: CloudLoadBalancer,
  service: Service | undefined,
): string | undefined {
  if (protection.delete) return "it is protected";
  // The CCM labels one that it adopts in the same way. Its own are named for the Service, or younger than it.
  const named = name === `a${labels[SERVICE_LABEL]?.replaceAll("-", "")}`.slice(0, 32);
  const younger = service && Date.parse(created) >= Date.parse(service.metadata.creationTimestamp);
  return named || younger ? undefined : "the CCM may only have adopted it";
}

function label(api: CloudApi, kind: string, object: CloudObject, key: string, value: string): Promise<void> {
  return api.change("PUT", `/${kind}/${object.id}`, { labels: { ...object.labels, [key]: value } });
}

export async function takeInventory(api: CloudApi, { cluster, labels }: OfCluster): Promise<Inventory> {
  const own = `${labels.cluster}=${cluster}`;
  const [servers, networks, all] = await Promise.all([
    api.ids("servers", own),
    api.ids("networks", own),
    api.ids("servers"),
  ]);
  return { servers, networks, otherServers: all.filter((id) => !servers.includes(id)) };
}

/** Those that the CCM manages. One with the cluster's label is a stack's own. */
export async function managedLoadBalancers(
  api: CloudApi,
  { labels }: OfCluster,
): Promise<CloudLoadBalancer[]> {
  const all = await api.list("load_balancers", { label_selector: SERVICE_LABEL });
  return all.filter((balancer) => !(labels.cluster in balancer.labels));
}

/** Labels it as left or as kept, if it is the cluster's. */
export async function markLoadBalancer(
  api: CloudApi,
  { cluster, labels, addresses = [] }: OfCluster & Partial<Pick<Mark, "addresses">>,
  inventory: Inventory,
  balancer: CloudLoadBalancer,
  service?: Service,
): Promise<void> {
  if (!belongs(balancer, service, inventory, addresses)) return;
  const reason = reasonToKeep(balancer, service);
  await label(api, "load_balancers", balancer, reason ? labels.kept : labels.left, cluster);
  if (reason)
    console.error(`warning: the load balancer ${balancer.name} (${balancer.id}) is kept, since ${reason}`);
}

export async function mark(api: CloudApi, settings: Mark): Promise<void> {
  const { cluster, labels, kubernetes } = settings;
  const [inventory, services, persistentVolumes] = await Promise.all([
    takeInventory(api, settings),
    listInCluster(kubernetes, "services"),
    listInCluster(kubernetes, "persistentvolumes"),
  ]);

  for (const balancer of await managedLoadBalancers(api, settings)) {
    const service = services.find(({ metadata }) => metadata.uid === balancer.labels[SERVICE_LABEL]);
    await markLoadBalancer(api, settings, inventory, balancer, service);
  }

  const handles = persistentVolumes.flatMap(({ spec: { csi } }) =>
    csi?.driver === "csi.hetzner.cloud" ? [Number(csi.volumeHandle)] : [],
  );
  for (const volume of await api.list("volumes")) {
    const { id, name, assignee, size } = volume;
    const attached =
      assignee?.type === "server" && inventory.servers.some((server) => server === assignee.id);
    if ((!attached && !handles.includes(id)) || volume.labels[VOLUME_LABELS.reclaimPolicy] === "Delete")
      continue;
    await label(api, "volumes", volume, labels.kept, cluster);
    console.error(`warning: the volume ${name} (${id}, ${size} GB) is kept, and still billed`);
  }
}
