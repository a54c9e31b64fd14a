/** Hetzner's Networks. The lab has one router, so no two of them may share a range. */
import { lstatSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import ipaddr from "ipaddr.js";
import type { z } from "zod";
import type { Account } from "../robot/account";
import { ip } from "../world/ip";
import { type Network, PRIVATE } from "../world/network";
import type { Cabling } from "../world/outages";
import { apiError, invalid, read } from "./errors";
import { Forwarding } from "./forwarding";
import { find, isPublic, type Named, type Project, type Server } from "./project";
import * as requests from "./requests";
import type { Collection, StartAction } from "./collection";

type Subnet = z.output<typeof requests.subnet>;
type Route = z.output<typeof requests.route>;

interface CloudNetwork extends Named {
  ip_range: string;
  subnets: Subnet[];
  routes: Route[];
}

const MTU = 1450;
const MOST_MEMBERS = 100;

export function inRange(address: string, range: string): boolean {
  return ipaddr.parse(address.replace(/\/.*/, "")).match(ipaddr.parseCIDR(range));
}

/** Its public link, and the private ones of all its boots. */
export function cablingOf({ id, attachment }: Server): Cabling {
  return { machine: attachment.name, links: [attachment.name, `${PRIVATE}${id}-*`] };
}

function nth(range: string, offset: number): string {
  return range.replace(/(\d+)\/\d+$/, (_, last: string) => `${Number(last) + offset}`);
}

export class Networks {
  private readonly all = new Set<CloudNetwork>();
  private readonly forwarding = new Forwarding();
  /** The addresses of load balancers, by Network. */
  readonly leases = new Map<string, number>();

  constructor(
    private readonly project: Project,
    private readonly account: Account,
    private readonly internet: Network,
  ) {}

  private addressesIn(id: number): string[] {
    const servers = [...this.project.servers].flatMap(({ privateNet }) =>
      privateNet?.network === id ? [privateNet.ip] : [],
    );
    return [
      ...servers,
      ...[...this.leases].filter(([, network]) => network === id).map(([address]) => address),
    ];
  }

  isOnVSwitch(id: number | undefined, address: string): boolean {
    return [...this.all].some(
      (network) =>
        network.id === id &&
        network.subnets.some(({ type, ip_range }) => type === "vswitch" && inRange(address, ip_range)),
    );
  }

  /** Without an address or a subnet, Hetzner takes the first free address of the last subnet. */
  allocate(body: unknown, zone: string): { network: number; ip: string } {
    const wish = read(requests.attachment, body);
    const network = find(this.all, wish.network, "network");
    const subnet = network.subnets.findLast(
      ({ type, ip_range }) => type === "cloud" && inRange(wish.ip ?? wish.ip_range ?? ip_range, ip_range),
    );
    if (subnet === undefined) throw apiError(422, "no_subnet_available", "no subnet holds that address");
    if (subnet.network_zone !== zone) throw invalid("the network is in another network zone");
    const taken = [nth(network.ip_range, 1), ...this.addressesIn(network.id)];
    if (taken.length > MOST_MEMBERS) throw apiError(403, "resource_limit_exceeded", "the network is full");
    const address =
      wish.ip ??
      Array.from({ length: 200 }, (_, index) => nth(subnet.ip_range, index + 1)).find(
        (free) => inRange(free, subnet.ip_range) && !taken.includes(free),
      );
    if (address === undefined || taken.includes(address))
      throw apiError(422, "ip_not_available", "the address is taken");
    return { network: network.id, ip: address };
  }

  /** What Hetzner's DHCP gives, while the image's client for it may run: the Network's range, and no default route. */
  private async lease(
    { host, attachment }: Server,
    name: string,
    address: string,
    range: string,
  ): Promise<void> {
    const mask = path.join(host.changes, "etc/systemd/system/hc-net-ifup@.service");
    if (lstatSync(mask, { throwIfNoEntry: false })) return;
    const router = nth(range, 1);
    await ip(
      [
        ...[`link set ${name} up`, `address add ${address}/32 dev ${name}`],
        ...[`route add ${router} dev ${name}`, `route add ${range} via ${router}`],
      ],
      this.internet.namespaceOf(attachment.name),
    );
  }

  /** The interface comes late, and under another name at each boot. Beside a public one, it has no address. */
  attachServer(server: Server, body: unknown): Promise<void> {
    if (server.privateNet) throw apiError(422, "server_already_attached", "the server is attached already");
    const lease = this.allocate(body, server.location.network_zone);
    const mac = `86:00:00:00:${server.id.toString(16).padStart(4, "0").replace(/../, "$&:")}`;
    server.privateNet = { ...lease, mac_address: mac };
    const network = find(this.all, lease.network, "network");
    let boots = 0;
    const plug = async (): Promise<void> => {
      const [link, name] = [`${PRIVATE}${server.id}-${++boots}`, boots % 2 === 1 ? "enp7s0" : "ens10"];
      await sleep(boots === 1 && isPublic(server) ? 8000 : 4000);
      await server.host.addLink({ link, name, mac, mtu: MTU });
      await ip([
        ...[`link set ${link} up`, `route replace ${lease.ip}/32 dev ${link}`],
        `address add ${nth(network.ip_range, 1)}/32 dev ${link}`,
      ]);
      await this.forwarding.plugIn(network, lease.ip, link);
      if (!isPublic(server)) await this.lease(server, name, lease.ip, network.ip_range);
    };
    // It fails if the server is gone by then.
    server.host.plugIn = (): Promise<void> => Promise.resolve(void plug().catch(() => undefined));
    return server.host.running ? server.host.plugIn() : Promise.resolve();
  }

  private async addSubnet(network: CloudNetwork, subnet: Subnet): Promise<void> {
    network.subnets.push(subnet);
    if (subnet.vswitch_id === undefined) return;
    const gateway = subnet.ip_range.replace(/.*(?=\/)/, nth(subnet.ip_range, 1));
    await ip([`address add ${gateway} dev ${this.account.bridgeOf(subnet.vswitch_id)}`]);
  }

  private checkSubnet(network: CloudNetwork, body: unknown): Subnet {
    const subnet = read(requests.subnet, body);
    const { ip_range: range, network_zone: zone, type, vswitch_id: vSwitch } = subnet;
    if (!inRange(range, network.ip_range)) throw invalid("the subnet is not within the network");
    if (network.subnets.some((other) => inRange(range, other.ip_range) || inRange(other.ip_range, range)))
      throw invalid("the subnet overlaps another");
    if (network.subnets.some((other) => other.network_zone !== zone))
      throw invalid("a network cannot span zones");
    if (type === "vswitch" && (zone !== "eu-central" || !this.account.vSwitches.has(vSwitch ?? 0)))
      throw invalid("no such vSwitch in that zone");
    return subnet;
  }

  private checkRoute(network: CloudNetwork, body: unknown): Route {
    const route = read(requests.route, body);
    const { destination, gateway } = route;
    const overlaps = (other: string): boolean => inRange(destination, other) || inRange(other, destination);
    const isDefault = destination === "0.0.0.0/0";
    if (!isDefault && ipaddr.parseCIDR(destination)[0].range() !== "private")
      throw invalid("the destination must be private (RFC 1918), or 0.0.0.0/0");
    const taken = isDefault ? [] : [...network.subnets.map(({ ip_range }) => ip_range), "172.31.1.1/32"];
    if ([...taken, ...network.routes.map((other) => other.destination)].some(overlaps))
      throw invalid("the destination overlaps a subnet or another route");
    if ([nth(network.ip_range, 1), "172.31.1.1"].includes(gateway) || this.isOnVSwitch(network.id, gateway))
      throw invalid("that address cannot be a route's gateway");
    if (!inRange(gateway, network.ip_range)) throw invalid("the gateway is not within the network");
    return route;
  }

  private changeRoutes(network: CloudNetwork, action: string, body: unknown): Promise<void> {
    if (action === "add_route") {
      network.routes.push(this.checkRoute(network, body));
    } else {
      const { destination } = read(requests.route, body);
      if (!network.routes.some((route) => route.destination === destination))
        throw apiError(404, "not_found", "the network has no such route");
      network.routes = network.routes.filter((route) => route.destination !== destination);
    }
    return this.forwarding.enforce(network);
  }

  private deleteSubnet(network: CloudNetwork, { ip_range: range }: Subnet): void {
    if (this.addressesIn(network.id).some((address) => inRange(address, range)))
      throw apiError(422, "service_error", "the subnet still has servers or load balancers");
    network.subnets = network.subnets.filter((subnet) => subnet.ip_range !== range);
  }

  collection(start: StartAction): Collection<CloudNetwork> {
    return {
      items: () => this.all,
      describe: (network) => ({
        ...network,
        subnets: network.subnets.map((subnet) => ({
          ...subnet,
          gateway: nth(subnet.type === "vswitch" ? subnet.ip_range : network.ip_range, 1),
        })),
        servers: [...this.project.servers]
          .filter(({ privateNet }) => privateNet?.network === network.id)
          .map(({ id }) => id),
        protection: { delete: false },
      }),
      create: (body): [CloudNetwork] => {
        const fields = read(requests.network, body);
        if (ipaddr.parseCIDR(fields.ip_range)[0].range() !== "private")
          throw invalid("the range must be private (RFC 1918)");
        void ip([`address replace ${nth(fields.ip_range, 1)}/32 dev lo`]);
        return [this.project.add(this.all, { ...fields, subnets: [], routes: [] })];
      },
      remove: (network) => void this.all.delete(network),
      act: (network, action, body): object | undefined => {
        if (action === "add_subnet")
          return { action: start(action, this.addSubnet(network, this.checkSubnet(network, body))) };
        if (action === "add_route" || action === "delete_route")
          return { action: start(action, this.changeRoutes(network, action, body)) };
        if (action !== "delete_subnet") return undefined;
        this.deleteSubnet(network, body as Subnet);
        return { action: start(action, Promise.resolve()) };
      },
    };
  }
}
