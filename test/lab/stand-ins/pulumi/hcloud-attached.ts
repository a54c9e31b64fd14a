/** The `hcloud` stand-in's volumes and floating IPs, and what ties each to a server. */
import { z } from "zod";
import { cloud, named, object, unlessGone } from "./hcloud-objects";
import { type ResourceType, resourceType } from "./provider";

async function serverOf(plural: string, id: string): Promise<number | undefined> {
  const answer = await cloud
    .call<Record<string, { server: number | null }>>("GET", `/${plural}/${id}`)
    .catch(unlessGone);
  return answer?.[plural.slice(0, -1)]?.server ?? undefined;
}

/** Like the real provider, it takes the object from whichever server has it. */
function releasing(plural: string, action: string): (id: string) => Promise<void> {
  return async (id) => {
    if (await serverOf(plural, id)) await cloud.call("POST", `/${plural}/${id}/actions/${action}`);
  };
}

const [detach, unassign] = [releasing("volumes", "detach"), releasing("floating_ips", "unassign")];

async function assign(id: string, { serverId }: { serverId: number }): Promise<void> {
  await cloud.call("POST", `/floating_ips/${id}/actions/assign`, { server: serverId });
}

export const ATTACHED_TYPES: Record<string, ResourceType> = {
  "hcloud:index/volume:Volume": object({
    plural: "volumes",
    inputs: z.strictObject({ ...named, size: z.int(), location: z.string() }),
    replaces: ["location"],
    computed: [],
    body: ({ size, location }) => ({ size, location }),
    async change(id, { size }, olds) {
      if (size !== olds.size) await cloud.call("POST", `/volumes/${id}/actions/resize`, { size });
    },
    release: detach,
  }),
  "hcloud:index/volumeAttachment:VolumeAttachment": resourceType({
    inputs: z.strictObject({ volumeId: z.int(), serverId: z.int(), automount: z.literal(false) }),
    replaces: ["volumeId", "serverId"],
    computed: [],
    async create({ volumeId, serverId, automount }) {
      await cloud.call("POST", `/volumes/${volumeId}/actions/attach`, { server: serverId, automount });
      return { id: `${volumeId}` };
    },
    read: (id) => serverOf("volumes", id).then((serverId) => (serverId ? { serverId } : undefined)),
    remove: detach,
  }),
  "hcloud:index/floatingIp:FloatingIp": object({
    plural: "floating_ips",
    inputs: z.strictObject({ ...named, type: z.string(), homeLocation: z.string() }),
    replaces: ["type", "homeLocation"],
    computed: ["ipAddress"],
    body: ({ type, homeLocation }) => ({ type, home_location: homeLocation }),
    outputs: ({ ip }: { ip: string }) => ({ ipAddress: ip.replace("/64", "") }),
    release: unassign,
  }),
  "hcloud:index/floatingIpAssignment:FloatingIpAssignment": resourceType({
    inputs: z.strictObject({ floatingIpId: z.int(), serverId: z.int() }),
    replaces: ["floatingIpId"],
    computed: [],
    create: (inputs: { floatingIpId: number; serverId: number }) =>
      assign(`${inputs.floatingIpId}`, inputs).then(() => ({ id: `${inputs.floatingIpId}` })),
    update: assign,
    read: (id) => serverOf("floating_ips", id).then((serverId) => (serverId ? { serverId } : undefined)),
    remove: unassign,
  }),
};
