/** Floating IPs. The lab's router sends each to its server, which has to accept it by itself. */
import type { Network } from "../world/network";
import { LOCATIONS, type Location } from "./catalogue";
import type { Collection, StartAction } from "./collection";
import { apiError, invalid, read } from "./errors";
import { find, isPublic, type Named, privateNetOnly, type Project, type Server } from "./project";
import * as requests from "./requests";
import { describeLocation } from "./shapes";

interface FloatingIp extends Named {
  type: string;
  ip: string;
  home: Location;
}

export function floatingIps(project: Project, network: Network, start: StartAction): Collection<FloatingIp> {
  const items = new Set<FloatingIp>();
  let made = 0;
  const holderOf = ({ ip }: FloatingIp): Server | undefined =>
    [...project.servers].find(({ attachment }) => attachment.floating?.includes(ip));

  async function move(address: FloatingIp, to?: Server): Promise<void> {
    const from = holderOf(address);
    if (from) from.attachment.floating = from.attachment.floating?.filter((ip) => ip !== address.ip);
    if (to) (to.attachment.floating ??= []).push(address.ip);
    await network.routeFloatingIp(address.ip, to?.host.running ? to.attachment : undefined);
  }

  function assign(address: FloatingIp, body: unknown): Promise<void> {
    const server = find(project.servers, read(requests.assignment, body).server, "server");
    if (!isPublic(server)) throw privateNetOnly();
    if (server.location.network_zone !== address.home.network_zone)
      throw invalid("the server is in another network zone");
    return move(address, server);
  }

  return {
    items: () => items,
    describe(address): object {
      const { home, ...rest } = address;
      return {
        ...{ ...rest, description: null, blocked: false, dns_ptr: [], protection: { delete: false } },
        home_location: describeLocation(home),
        server: holderOf(address)?.id ?? null,
      };
    },
    create(body): [FloatingIp, object] {
      const { name, labels, type, home_location: place } = read(requests.floatingIp, body);
      const number = 210 + (made++ % 40);
      const ip = type === "ipv4" ? `192.0.2.${number}` : `2001:db8:a${number}::/64`;
      return [
        project.add(items, { name, labels, type, ip, home: find(LOCATIONS, place, "location") }),
        { action: null },
      ];
    },
    remove(address): undefined {
      if (holderOf(address)) throw apiError(422, "must_be_unassigned", "the floating IP is assigned");
      items.delete(address);
    },
    act(address, action, body): object | undefined {
      if (action !== "assign" && action !== "unassign") return undefined;
      return {
        action: start(`${action}_floating_ip`, action === "assign" ? assign(address, body) : move(address)),
      };
    },
  };
}
