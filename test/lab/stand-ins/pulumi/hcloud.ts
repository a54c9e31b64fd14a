/** Stands in for the `hcloud` provider. It talks to the lab's Cloud API as the real one does. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Image, ServerType } from "../../cloud/catalogue";
import type { ServerAnswer } from "../../cloud/client";
import { ATTACHED_TYPES } from "./hcloud-attached";
import { firewall } from "./hcloud-firewall";
import { NETWORK_TYPES } from "./hcloud-networks";
import { cloud, connect, named, object } from "./hcloud-objects";
import { type Properties, serveProvider } from "./provider";

function describeServer(server: ServerAnswer): Properties {
  const { ipv4, ipv6 } = server.public_net;
  return {
    ipv4Address: ipv4?.ip ?? "",
    ipv6Network: ipv6?.ip ?? "<nil>",
    ipv6Address: ipv6?.ip.replace("::/64", "::1") ?? "",
    status: server.status,
    networks: server.private_net.map(({ network, ip, mac_address }) => ({
      networkId: network,
      ip,
      macAddress: mac_address,
    })),
  };
}

async function findImage(name: string, architecture: string): Promise<Image> {
  const [image] = await cloud.list<Image>("images", { name, architecture });
  if (image === undefined) throw new Error(`image ${name} for architecture ${architecture} not found`);
  return image;
}

const server = object({
  plural: "servers",
  inputs: z.strictObject({
    ...named,
    serverType: z.string(),
    location: z.string(),
    image: z.string(),
    sshKeys: z.array(z.string()).optional(),
    firewallIds: z.array(z.int()).optional(),
    placementGroupId: z.int().optional(),
    userData: z.string().optional(),
    publicNets: z
      .tuple([
        z.strictObject({ ipv4Enabled: z.boolean(), ipv4: z.int().optional(), ipv6Enabled: z.boolean() }),
      ])
      .optional(),
    networks: z
      .array(z.strictObject({ subnetId: z.string(), ip: z.string(), aliasIps: z.array(z.never()) }))
      .optional(),
  }),
  replaces: ["image", "location", "userData", "sshKeys"],
  computed: ["ipv4Address", "ipv6Address", "ipv6Network", "status", "networks"],
  async body(inputs) {
    const [type] = await cloud.list<ServerType>("server_types", { name: inputs.serverType });
    if (type === undefined) throw new Error(`server type ${inputs.serverType} not found`);
    // The real one looks these up too, which counts against the rate limit.
    for (const key of inputs.sshKeys ?? []) await cloud.call("GET", `/ssh_keys/${key}`);
    if (inputs.placementGroupId) await cloud.call("GET", `/placement_groups/${inputs.placementGroupId}`);
    const [net] = inputs.publicNets ?? [];
    return {
      public_net: net && { enable_ipv4: net.ipv4Enabled, enable_ipv6: net.ipv6Enabled, ipv4: net.ipv4 },
      start_after_create: net?.ipv4Enabled === false ? false : undefined,
      server_type: type.name,
      image: (await findImage(inputs.image, type.architecture)).id,
      location: inputs.location,
      ssh_keys: inputs.sshKeys?.map(Number),
      firewalls: inputs.firewallIds?.map((id) => ({ firewall: id })),
      placement_group: inputs.placementGroupId,
      user_data: inputs.userData,
    };
  },
  // After the server has started, even when they are given inline. Only one without a public address waits for them.
  async finish(id, { networks = [], publicNets }) {
    for (const { subnetId, ip } of networks)
      await cloud.call("POST", `/servers/${id}/actions/attach_to_network`, {
        network: parseInt(subnetId),
        ip,
      });
    if (publicNets?.[0].ipv4Enabled === false) await cloud.call("POST", `/servers/${id}/actions/poweron`);
  },
  outputs: describeServer,
  change(_, inputs, olds) {
    const changed = (["serverType", "placementGroupId", "firewallIds", "publicNets"] as const).filter(
      (key) => !isDeepStrictEqual(inputs[key], olds[key]),
    );
    return changed.length === 0
      ? Promise.resolve()
      : Promise.reject(new Error(`the stand-in does not change ${changed.join()} of a running server`));
  },
});

serveProvider({
  version: "1.41.0",
  configure({ token = process.env.HCLOUD_TOKEN, endpoint = process.env.HCLOUD_ENDPOINT }) {
    if (token?.length !== 64)
      throw new Error("entered token is invalid (must be exactly 64 characters long)");
    if (endpoint === undefined) throw new Error("the stand-in talks to the lab alone; set HCLOUD_ENDPOINT");
    connect(endpoint, token);
  },
  types: {
    ...NETWORK_TYPES,
    ...ATTACHED_TYPES,
    "hcloud:index/server:Server": server,
    "hcloud:index/sshKey:SshKey": object({
      plural: "ssh_keys",
      inputs: z.strictObject({ ...named, publicKey: z.string() }),
      replaces: ["publicKey"],
      computed: [],
      body: ({ publicKey }) => ({ public_key: publicKey }),
    }),
    "hcloud:index/primaryIp:PrimaryIp": object({
      plural: "primary_ips",
      inputs: z.strictObject({ ...named, type: z.string(), location: z.string(), autoDelete: z.boolean() }),
      replaces: ["type", "location"],
      computed: ["ipAddress"],
      body: ({ type, location, autoDelete }) => ({ type, location, auto_delete: autoDelete }),
      outputs: ({ ip }: { ip: string }) => ({ ipAddress: ip }),
    }),
    "hcloud:index/placementGroup:PlacementGroup": object({
      plural: "placement_groups",
      inputs: z.strictObject({ ...named, type: z.string() }),
      replaces: ["type"],
      computed: [],
      body: ({ type }) => ({ type }),
    }),
    "hcloud:index/firewall:Firewall": firewall,
  },
  functions: {
    async "hcloud:index/getNetwork:getNetwork"({ id }) {
      const { network } = await cloud.call<{ network: { name: string; ip_range: string } }>(
        "GET",
        `/networks/${Number(id)}`,
      );
      return { id, name: network.name, ipRange: network.ip_range };
    },
    async "hcloud:index/getServers:getServers"({ withSelector }) {
      const servers = await cloud.list<ServerAnswer>(
        "servers",
        typeof withSelector === "string" ? { label_selector: withSelector } : {},
      );
      return {
        id: "servers",
        servers: servers.map((found) => ({
          id: found.id,
          name: found.name,
          labels: found.labels,
          placementGroupId: found.placement_group?.id,
          ...describeServer(found),
        })),
      };
    },
    async "hcloud:index/getPlacementGroups:getPlacementGroups"({ withSelector }) {
      const query: Record<string, string> =
        typeof withSelector === "string" ? { label_selector: withSelector } : {};
      return { id: "groups", placementGroups: await cloud.list("placement_groups", query) };
    },
    async "hcloud:index/getServerTypes:getServerTypes"() {
      const serverTypes = (await cloud.list<ServerType>("server_types")).map(({ locations, ...type }) => ({
        ...type,
        locations: locations.map(({ deprecation, ...location }) => ({
          ...location,
          isDeprecated: deprecation !== null,
          unavailableAfter: deprecation?.unavailable_after ?? "",
        })),
      }));
      return { id: "types", serverTypes };
    },
    async "hcloud:index/getImage:getImage"({ id, name, withArchitecture = "x86" }) {
      if (typeof id === "number")
        return { ...(await cloud.call<{ image: Image }>("GET", `/images/${id}`)).image };
      return { ...(await findImage(String(name), String(withArchitecture))) };
    },
  },
});
