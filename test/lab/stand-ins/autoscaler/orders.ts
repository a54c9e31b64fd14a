/** What a group's servers are ordered with, and the calls that make one. */
import { randomBytes } from "node:crypto";
import type { Action } from "../../cloud/client";
import type { CloudApi } from "./cloud-api";
import type { Group, Settings } from "./settings";

export const GROUP_LABEL = "hcloud/node-group";
const MOST_IN_PLACEMENT_GROUP = 10;

export interface ServerType {
  id: number;
  name: string;
  architecture: string;
  cores: number;
  memory: number;
  disk: number;
  prices: { location: string }[];
}

interface Found {
  id: number;
  subnets?: { ip_range: string }[];
}

/** The IDs of what the settings name. */
export interface References {
  sshKey?: number;
  network?: number;
  firewall?: number;
  /** By node group. */
  placementGroups: Map<string, number>;
}

/** The real one goes on without an SSH key, a network or a firewall that it does not find. */
export async function resolve(
  api: CloudApi,
  settings: Settings,
  listServers: () => Promise<unknown>,
): Promise<References> {
  const find = async (plural: string, reference?: string): Promise<Found | undefined> => {
    if (!reference) return undefined;
    const found = await api.find<Found>(plural, reference);
    if (found === undefined) throw new Error(`${reference} is not among the project's ${plural}`);
    return found;
  };
  const sshKey = await find("ssh_keys", settings.HCLOUD_SSH_KEY);
  const network = await find("networks", settings.HCLOUD_NETWORK);
  const firewall = await find("firewalls", settings.HCLOUD_FIREWALL);
  await listServers();
  const placementGroups = new Map<string, number>();
  for (const { name, placementGroup, subnetIPRange } of settings.groups) {
    if (subnetIPRange && !network?.subnets?.some(({ ip_range }) => ip_range === subnetIPRange))
      throw new Error(`the subnet ${subnetIPRange} of the group ${name} is not part of the network`);
    const found = await find("placement_groups", placementGroup);
    if (found === undefined) continue;
    placementGroups.set(name, found.id);
    const sharing = settings.groups.filter((other) => placementGroups.get(other.name) === found.id);
    if (sharing.reduce((sum, { max }) => sum + max, 0) > MOST_IN_PLACEMENT_GROUP)
      throw new Error(
        `the placement group ${placementGroup} could get over ${MOST_IN_PLACEMENT_GROUP} servers`,
      );
  }
  return { sshKey: sshKey?.id, network: network?.id, firewall: firewall?.id, placementGroups };
}

/** A random 63-bit number, in hex without leading zeros. */
export function newName(group: string): string {
  return `${group}-${(randomBytes(8).readBigUInt64BE() >> 1n).toString(16)}`;
}

async function findImage(
  api: CloudApi,
  { imagesForArch }: Group,
  { architecture }: ServerType,
): Promise<number> {
  const name = architecture === "arm" ? imagesForArch.arm64 : imagesForArch.amd64;
  const snapshots = { architecture, type: "snapshot", status: "available", sort: "created:desc" };
  const image =
    name === ""
      ? undefined
      : ((await api.find<Found>("images", name, { architecture, include_deprecated: "true" })) ??
        (await api.list<Found>("images", { ...snapshots, label_selector: name }))[0]);
  if (image === undefined) throw new Error(`there is no image "${name}" for ${architecture}`);
  return image.id;
}

export async function createServer(
  api: CloudApi,
  settings: Settings,
  { sshKey, network, firewall, placementGroups }: References,
  group: Group,
  type: ServerType,
): Promise<void> {
  const timeout = AbortSignal.timeout(settings.HCLOUD_SERVER_CREATION_TIMEOUT * 60_000);
  // In every other case, even with no network at all, the server is made off and then started.
  const attachedAtOnce = network !== undefined && group.subnetIPRange === "";
  const made = await api.call<{ server: Found; action: Action; next_actions: Action[] }>("POST", "/servers", {
    name: newName(group.name),
    server_type: type.id,
    image: await findImage(api, group, type),
    ssh_keys: sshKey && [sshKey],
    location: group.location,
    user_data: group.cloudInit || undefined,
    start_after_create: attachedAtOnce,
    labels: { ...group.serverLabels, [GROUP_LABEL]: group.name },
    networks: attachedAtOnce ? [network] : undefined,
    firewalls: firewall && [{ firewall }],
    placement_group: placementGroups.get(group.name),
    public_net: { enable_ipv4: settings.HCLOUD_PUBLIC_IPV4, enable_ipv6: settings.HCLOUD_PUBLIC_IPV6 },
  });
  const path = `/servers/${made.server.id}`;
  const act = async (command: string, body?: object): Promise<void> => {
    const { action } = await api.call<{ action: Action }>("POST", `${path}/actions/${command}`, body);
    await api.waitFor([action], timeout);
  };
  try {
    await api.waitFor([...made.next_actions, made.action], timeout);
    if (group.subnetIPRange) await act("attach_to_network", { network, ip_range: group.subnetIPRange });
    if (!attachedAtOnce) await act("poweron");
  } catch (error) {
    await api.call("DELETE", path).catch(() => undefined);
    throw error;
  }
}
