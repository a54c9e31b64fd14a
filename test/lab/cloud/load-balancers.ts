/** Hetzner's load balancers, which carry real TCP from addresses of their own. */
import { once } from "node:events";
import net from "node:net";
import type { z } from "zod";
import type { Account } from "../robot/account";
import { splice } from "../splice";
import { ip } from "../world/ip";
import { type Location, LOCATIONS } from "./catalogue";
import { apiError, invalid, read } from "./errors";
import type { Networks } from "./networks";
import { find, isPublic, type Named, type Project, selects, type Server } from "./project";
import * as requests from "./requests";
import { describeLoadBalancerType, describeLocation, MOST_TARGETS, TRAFFIC } from "./shapes";
import type { Collection, StartAction } from "./collection";

type Service = z.output<typeof requests.service>;
type Target = z.output<typeof requests.target>;

interface Balancer extends Named {
  location: Location;
  type: string;
  address: string;
  privateNet?: { network: number; ip: string };
  protected: boolean;
  services: Map<number, { service: Service; listener: net.Server }>;
  targets: Target[];
  turn: number;
  /** The outcome of the last health check, by `host port`. */
  healthy: Map<string, boolean>;
}

/** Hetzner's default, which the lab reports. It checks more often. */
const HEALTH_CHECK = { protocol: "tcp", interval: 15, timeout: 10, retries: 3 };
const HEALTH_CHECK_MS = 2000;

function sameTarget(a: Target, b: Target): boolean {
  return (
    JSON.stringify([a.server, a.ip, a.label_selector]) === JSON.stringify([b.server, b.ip, b.label_selector])
  );
}

export class LoadBalancers {
  private readonly all = new Set<Balancer>();
  private made = 0;

  constructor(
    private readonly project: Project,
    private readonly networks: Networks,
    private readonly account: Account,
  ) {
    setInterval(() => this.all.forEach((balancer) => this.checkHealth(balancer)), HEALTH_CHECK_MS).unref();
  }

  /** From which of its addresses a load balancer reaches which of a target's. */
  private routes(balancer: Balancer, targets = balancer.targets): { host: string; localAddress?: string }[] {
    const route = (
      host: string | undefined,
      isPrivate: boolean,
    ): { host: string; localAddress?: string }[] =>
      host === undefined
        ? []
        : [{ host, localAddress: isPrivate ? balancer.privateNet?.ip : balancer.address }];
    return targets.flatMap(({ server, label_selector, ip: address, use_private_ip }) => {
      if (address)
        return route(address.ip, this.networks.isOnVSwitch(balancer.privateNet?.network, address.ip));
      const chosen = (candidate: Server): boolean =>
        server ? candidate.id === server.id : selects(label_selector?.selector ?? "", candidate);
      return [...this.project.servers]
        .filter(chosen)
        .flatMap((one) => route(use_private_ip ? one.privateNet?.ip : one.attachment.ipv4, use_private_ip));
    });
  }

  private async dial(
    route: { host: string; localAddress?: string },
    port: number,
  ): Promise<net.Socket | undefined> {
    const socket = net.connect({ ...route, port }).on("error", () => undefined);
    return once(socket, "connect", { signal: AbortSignal.timeout(1500) }).then(
      () => socket,
      () => void socket.destroy(),
    );
  }

  /** To the next target that answers. */
  private async forward(balancer: Balancer, client: net.Socket, service: Service): Promise<void> {
    const routes = this.routes(balancer);
    const first = balancer.turn++ % routes.length;
    for (const route of [...routes.slice(first), ...routes.slice(0, first)]) {
      const upstream = await this.dial(route, service.destination_port);
      // In version 1 of the protocol, which is text.
      if (service.proxyprotocol)
        upstream?.write(
          `PROXY TCP4 ${client.remoteAddress} ${client.localAddress} ${client.remotePort} ${client.localPort}\r\n`,
        );
      if (upstream) return splice(client, upstream);
    }
    client.destroy();
  }

  async health(name: string): Promise<Record<string, boolean>> {
    const balancer = find(this.all, name, "load balancer");
    const port = [...balancer.services.values()][0]?.service.destination_port ?? 0;
    const checks = this.routes(balancer).map(async (route): Promise<[string, boolean]> => [
      route.host,
      (await this.dial(route, port))?.destroy() !== undefined,
    ]);
    return Object.fromEntries(await Promise.all(checks));
  }

  private checkHealth(balancer: Balancer): void {
    for (const { service } of balancer.services.values()) {
      for (const route of this.routes(balancer)) {
        void this.dial(route, service.destination_port).then((socket) =>
          balancer.healthy.set(`${route.host} ${service.destination_port}`, socket?.destroy() !== undefined),
        );
      }
    }
  }

  /** A label selector has no health of its own, and lists the servers that it selects. */
  private describeTarget(balancer: Balancer, target: Target): object {
    const { label_selector: byLabel, use_private_ip } = target;
    if (byLabel) {
      const selected = [...this.project.servers].filter((server) => selects(byLabel.selector, server));
      const targets = selected.map(({ id }) =>
        this.describeTarget(balancer, { type: "server", server: { id }, use_private_ip }),
      );
      return { ...target, targets };
    }
    const [route] = this.routes(balancer, [target]);
    const health = [...balancer.services.values()].map(({ service: { listen_port, destination_port } }) => {
      const healthy = balancer.healthy.get(`${route?.host} ${destination_port}`);
      return { listen_port, status: healthy === undefined ? "unknown" : healthy ? "healthy" : "unhealthy" };
    });
    const server = target.server && { ...target.server, ip: route?.host ?? "" };
    return { ...target, server, health_status: health };
  }

  private describe(balancer: Balancer): object {
    // A server's targets go with it.
    balancer.targets = balancer.targets.filter(
      ({ server }) => !server || [...this.project.servers].some(({ id }) => id === server.id),
    );
    const { id, name, labels, location, type, address, privateNet, services, targets } = balancer;
    return {
      ...{ id, name, labels, location: describeLocation(location), created: balancer.created, ...TRAFFIC },
      targets: targets.map((target) => this.describeTarget(balancer, target)),
      load_balancer_type: describeLoadBalancerType(type),
      algorithm: { type: "round_robin" },
      protection: { delete: balancer.protected },
      public_net: {
        enabled: true,
        ipv4: { ip: address, dns_ptr: null },
        ipv6: { ip: `2001:db8:1b::${id}`, dns_ptr: null },
      },
      private_net: privateNet ? [privateNet] : [],
      services: [...services.values()].map(({ service }) => ({
        ...service,
        health_check: { ...HEALTH_CHECK, port: service.destination_port, ...service.health_check },
      })),
    };
  }

  private checkTarget(balancer: Balancer, target: Target): Target {
    if (balancer.targets.some((other) => sameTarget(other, target)))
      throw apiError(409, "target_already_defined", "the target is there already");
    if (balancer.targets.length >= MOST_TARGETS)
      throw apiError(403, "resource_limit_exceeded", "too many targets");
    if (target.use_private_ip && !balancer.privateNet)
      throw apiError(422, "load_balancer_not_attached_to_network", "it has no network");
    const server = target.server && find(this.project.servers, target.server.id, "server");
    if (server && target.use_private_ip && server.privateNet?.network !== balancer.privateNet?.network)
      throw apiError(422, "server_not_attached_to_network", "no shared network");
    if (server && !target.use_private_ip && !isPublic(server))
      throw apiError(422, "missing_ipv4", "the server has no public IPv4 address");
    const zone = target.ip ? "eu-central" : server?.location.network_zone;
    if (zone && zone !== balancer.location.network_zone)
      throw apiError(422, "unsupported_error", "the target is in another network zone");
    const address = target.ip?.ip;
    if (
      address &&
      !this.account.owns(address) &&
      !this.networks.isOnVSwitch(balancer.privateNet?.network, address)
    ) {
      throw apiError(422, "ip_not_owned", `${address} is neither a Robot server's nor on a coupled vSwitch`);
    }
    return target;
  }

  private deleteService(balancer: Balancer, port: number): void {
    balancer.services.get(port)?.listener.close();
    balancer.services.delete(port);
  }

  private addService(balancer: Balancer, service: Service): Promise<unknown> {
    if (balancer.services.has(service.listen_port))
      throw apiError(409, "source_port_already_used", "the port is taken");
    const listener = net.createServer(
      (client) =>
        void this.forward(
          balancer,
          client.on("error", () => undefined),
          service,
        ),
    );
    balancer.services.set(service.listen_port, { service, listener });
    return once(listener.listen(service.listen_port, balancer.address), "listening");
  }

  private detach(balancer: Balancer): void {
    this.networks.leases.delete(balancer.privateNet?.ip ?? "");
    balancer.privateNet = undefined;
  }

  private perform(balancer: Balancer, action: string, body: Record<string, unknown>): unknown {
    switch (action) {
      case "change_protection":
        return (balancer.protected = body.delete === true);
      case "attach_to_network": {
        const lease = (balancer.privateNet = this.networks.allocate(body, balancer.location.network_zone));
        this.networks.leases.set(lease.ip, lease.network);
        return ip([`address replace ${lease.ip}/32 dev lo`]);
      }
      case "detach_from_network":
        return this.detach(balancer);
      case "add_service":
        return this.addService(balancer, read(requests.service, body));
      case "update_service":
        this.deleteService(balancer, Number(body.listen_port));
        return this.addService(balancer, read(requests.service, body));
      case "delete_service":
        return this.deleteService(balancer, Number(body.listen_port));
      case "add_target":
        return balancer.targets.push(this.checkTarget(balancer, read(requests.target, body)));
      case "remove_target":
        return (balancer.targets = balancer.targets.filter(
          (target) => !sameTarget(target, read(requests.target, body)),
        ));
      default:
        throw apiError(404, "not_found", `the lab has no action ${action}`);
    }
  }

  collection(start: StartAction): Collection<Balancer> {
    return {
      items: () => this.all,
      describe: (balancer) => this.describe(balancer),
      create: (body): [Balancer, object] => {
        const {
          name,
          labels,
          load_balancer_type: type,
          location: wanted,
          network_zone: zone,
        } = read(requests.loadBalancer, body);
        if ((wanted === undefined) === (zone === undefined))
          throw invalid("give either location or network_zone");
        const location = find(
          LOCATIONS,
          wanted ?? LOCATIONS.find(({ network_zone }) => network_zone === zone)?.id,
          "location",
        );
        const address = `192.0.2.${20 + (this.made++ % 30)}`;
        const balancer = this.project.add(this.all, {
          name,
          labels,
          location,
          type: `${type}`,
          address,
          protected: false,
          services: new Map(),
          targets: [],
          turn: 0,
          healthy: new Map(),
        });
        return [
          balancer,
          { action: start("create_load_balancer", ip([`address replace ${address}/32 dev lo`])) },
        ];
      },
      remove: (balancer): undefined => {
        if (balancer.protected) throw apiError(423, "protected", "the load balancer is protected");
        for (const port of balancer.services.keys()) this.deleteService(balancer, port);
        this.detach(balancer);
        this.all.delete(balancer);
      },
      act: (balancer, action, body) => ({
        action: start(
          action,
          Promise.resolve(this.perform(balancer, action, body as Record<string, unknown>)),
        ),
      }),
    };
  }
}
