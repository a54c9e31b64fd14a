/** The Cloud API's collections, in the shapes that it gives them. */
import { IMAGES, LOCATIONS, serverTypes } from "./catalogue";
import type { Collection, StartAction } from "./collection";
import { apiError, read } from "./errors";
import { firewalls } from "./firewalls";
import { floatingIps } from "./floating-ips";
import type { LoadBalancers } from "./load-balancers";
import type { Networks } from "./networks";
import { find, isPublic, type Named, type PrimaryIp, type Project, type Server } from "./project";
import * as requests from "./requests";
import { describeImage, describeLocation, describeServerType, TRAFFIC, withTimes } from "./shapes";
import { volumes } from "./volumes";

export interface Cloud {
  project: Project;
  networks: Networks;
  balancers: LoadBalancers;
}

const UNPROTECTED = { protection: { delete: false } };

function describeGroup(project: Project, group: Named): object {
  return { ...group, servers: project.serversIn(group.id).map(({ id }) => id) };
}

function describeServer(project: Project, server: Server): object {
  const { id, name, labels, created, attachment, placementGroup, privateNet } = server;
  return {
    ...{ id, name, labels, created, ...TRAFFIC },
    ...{ iso: null, rescue_enabled: false, locked: false, backup_window: null, primary_disk_size: 40 },
    status: server.hollow || server.host.running ? "running" : "off",
    server_type: describeServerType(server.serverType),
    image: describeImage(server.image),
    location: describeLocation(server.location),
    public_net: {
      ipv4: isPublic(server)
        ? { ip: attachment.ipv4, blocked: false, dns_ptr: `${attachment.name}.lab.test` }
        : null,
      ipv6: attachment.uplink ? null : { ip: attachment.ipv6, blocked: false, dns_ptr: [] },
      floating_ips: [],
      firewalls: project.firewallsOf(server).map((firewall) => ({ id: firewall.id, status: "applied" })),
    },
    private_net: privateNet ? [{ ...privateNet, alias_ips: [] }] : [],
    placement_group: placementGroup
      ? describeGroup(project, find(project.placementGroups, placementGroup, "placement group"))
      : null,
    protection: { delete: false, rebuild: false },
  };
}

function boot(server: Server): Promise<void> {
  const { hollow, host, privateNet } = server;
  if (!isPublic(server) && !privateNet)
    throw apiError(422, "no_network", "a server cannot start without any network");
  return hollow ? Promise.resolve() : host.powerOn();
}

function servers(project: Project, networks: Networks, start: StartAction): Collection<Server> {
  return {
    items: () => project.servers,
    describe: (server) => describeServer(project, server),
    create(body): [Server, object] {
      const order = read(requests.server, body);
      // A Network that cannot take the server refuses the whole order.
      const zone = find(LOCATIONS, order.location, "location").network_zone;
      for (const network of order.networks) networks.allocate({ network }, zone);
      const { server, made } = project.createServer(order);
      const action = start("create_server", made);
      const next = order.networks.map((network) =>
        start("attach_to_network", networks.attachServer(server, { network })),
      );
      if (order.start_after_create)
        next.push(
          start(
            "start_server",
            made.then(() => project.perform("start_server", () => boot(server))),
          ),
        );
      return [server, { action, next_actions: next, root_password: null }];
    },
    updated: () => void project.applyFirewalls(),
    remove: (server) => ({
      action: start(
        "delete_server",
        server.host.remove().then(() => project.servers.delete(server)),
      ),
    }),
    act(server, action, body): object | undefined {
      const work = new Map([
        ["attach_to_network", (): Promise<void> => networks.attachServer(server, body)],
        ["poweroff", (): Promise<void> => project.powerOff(server)],
        ["poweron", (): Promise<void> => boot(server)],
        ["reset", (): Promise<void> => project.powerOff(server).then(() => boot(server))],
      ]).get(action);
      return work && { action: start(action, project.perform(action, work)) };
    },
  };
}

/** By the plural in the path. */
export function collections(
  { project, networks, balancers }: Cloud,
  startUntimed: StartAction,
): Map<string, Collection> {
  const start = withTimes(startUntimed);
  const from = (items: Set<Named>): Collection => ({
    items: () => items,
    remove: (item) => void items.delete(item),
  });
  return new Map<string, Collection>([
    ["locations", { items: () => LOCATIONS, describe: describeLocation }],
    ["images", { items: () => IMAGES, describe: describeImage }],
    ["server_types", { items: () => serverTypes(project.retiredTypes), describe: describeServerType }],
    ["servers", servers(project, networks, start)],
    ["networks", networks.collection(start)],
    ["load_balancers", balancers.collection(start)],
    ["firewalls", firewalls(project, start)],
    [
      "certificates",
      {
        ...from(project.certificates),
        describe: (certificate) => ({
          ...{ certificate: null, fingerprint: null, not_valid_before: null, not_valid_after: null },
          ...{ domain_names: [], used_by: [], ...certificate },
        }),
        create: (body) => [project.add(project.certificates, read(requests.certificate, body))],
      },
    ],
    ["volumes", volumes(project, start)],
    ["floating_ips", floatingIps(project, project.network, start)],
    [
      "primary_ips",
      {
        items: () => project.primaryIps,
        describe: (address: PrimaryIp) => ({
          ...{ ...address, ...UNPROTECTED, type: "ipv4", auto_delete: false, blocked: false, dns_ptr: [] },
          location: describeLocation(address.location),
          assignee_type: project.holderOf(address) ? "server" : "unassigned",
          assignee_id: project.holderOf(address)?.id ?? null,
        }),
        create: (body) => [project.createPrimaryIp(body)],
        remove(address: PrimaryIp): undefined {
          if (project.holderOf(address))
            throw apiError(422, "must_be_unassigned", "the primary IP is assigned");
          project.primaryIps.delete(address);
        },
      },
    ],
    ["ssh_keys", { ...from(project.sshKeys), create: (body) => [project.createSshKey(body)] }],
    [
      "placement_groups",
      {
        items: () => project.placementGroups,
        describe: (group) => describeGroup(project, group),
        // Hetzner's description does not say what becomes of the servers, so nothing here may rely on it.
        remove(group): undefined {
          if (project.serversIn(group.id).length > 0)
            throw apiError(422, "resource_in_use", "the placement group still has servers");
          project.placementGroups.delete(group as Named & { type: string });
        },
        create: (body) => [project.createPlacementGroup(body)],
      },
    ],
  ]);
}
