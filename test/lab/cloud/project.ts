/** One Hetzner Cloud project: its objects, and the rules between them. */
import { setTimeout as sleep } from "node:timers/promises";
import sshpk from "sshpk";
import type { Host, MakeHost } from "../world/host";
import type { Attachment, Network } from "../world/network";
import {
  type Image,
  IMAGES,
  type Location,
  LOCATIONS,
  type ServerType,
  serverTypes,
  suiteOf,
} from "./catalogue";
import { apiError, invalid, read } from "./errors";
import * as requests from "./requests";

export interface Named {
  id: number;
  name: string;
  labels?: Record<string, string>;
  created?: string;
}

export interface Server extends Named {
  serverType: ServerType;
  image: Image;
  location: Location;
  attachment: Attachment;
  firewalls: number[];
  placementGroup?: number;
  userData: string;
  privateNet?: { network: number; ip: string; mac_address: string };
  host: Host;
  /** It is only an entry in the API, and never boots. */
  hollow: boolean;
}

export interface Firewall extends Named {
  rules: requests.Rule[];
  /** The label selectors that it is applied to. */
  selectors: string[];
}

/** For one server. */
export const MOST_FIREWALLS = 5;

export interface Volume extends Named {
  size: number;
  location: Location;
  server?: number;
}

export interface PrimaryIp extends Named {
  ip: string;
  location: Location;
}

/** By ID or by name, as the API takes references. */
export function find<T extends Named>(items: Iterable<T>, reference: unknown, what: string): T {
  const item = [...items].find(({ id, name }) => String(id) === String(reference) || name === reference);
  if (item === undefined) throw apiError(404, "not_found", `${what} ${String(reference)} not found`);
  return item;
}

export function selects(selector: string | null, { labels }: Pick<Named, "labels">): boolean {
  return (selector?.split(",") ?? []).every((term) => {
    const [, key, value] = /^([\w./-]+)(?:==?([\w.-]*))?$/.exec(term) ?? [];
    if (key === undefined) throw invalid(`the lab does not know the label selector ${term}`);
    return value === undefined ? labels?.[key] !== undefined : labels?.[key] === value;
  });
}

export function privateNetOnly(): Error {
  return apiError(422, "private_net_only_server", "the server has no public interface");
}

export function isPublic({ attachment }: Server): boolean {
  return attachment.uplink !== "none";
}

export function checkUnique(items: Iterable<Named>, name: string): void {
  if ([...items].some((item) => item.name === name))
    throw apiError(409, "uniqueness_error", `name ${name} is already used`);
}

export class Project {
  readonly servers = new Set<Server>();
  readonly sshKeys = new Set<Named & { public_key: string; fingerprint: string }>();
  readonly firewalls = new Set<Firewall>();
  readonly placementGroups = new Set<Named & { type: string }>();
  readonly primaryIps = new Set<PrimaryIp>();
  readonly volumes = new Set<Volume>();
  readonly certificates = new Set<Named>();
  readonly retiredTypes = new Set(["cx22"]);
  /** Commands whose next action fails. */
  readonly failingActions = new Set<string>();
  /** How long a new server takes to start. With `hollow`, it is only an entry in the API, which calls it running. */
  pace = { bootSeconds: 0, hollow: false };
  private lastId = 1000;
  private serversMade = 0;
  private addressesMade = 0;

  constructor(
    readonly network: Network,
    private readonly makeHost: MakeHost,
  ) {}

  serverNamed(name: string): Server {
    return find(this.servers, name, "server");
  }

  add<T extends Named>(
    items: Set<T>,
    fields: NoInfer<Omit<T, "id">> & { name: string },
    limit = Infinity,
  ): T {
    checkUnique(items, fields.name);
    if (items.size >= limit) throw apiError(403, "resource_limit_exceeded", "the project's limit is reached");
    const item = { id: ++this.lastId, created: new Date().toISOString(), ...fields } as Named as T;
    items.add(item);
    return item;
  }

  createSshKey(body: unknown): Named {
    const fields = read(requests.sshKey, body);
    let fingerprint: string;
    try {
      fingerprint = sshpk.parseKey(fields.public_key, "ssh").fingerprint("md5").toString("hex");
    } catch {
      throw invalid("invalid input in field 'public_key'");
    }
    if ([...this.sshKeys].some((key) => key.fingerprint === fingerprint))
      throw apiError(409, "uniqueness_error", "SSH key not unique");
    return this.add(this.sshKeys, { ...fields, fingerprint });
  }

  createPlacementGroup(body: unknown): Named {
    return this.add(this.placementGroups, read(requests.placementGroup, body), 50);
  }

  createPrimaryIp(body: unknown): PrimaryIp {
    const { name, labels, location } = read(requests.primaryIp, body);
    const ip = `192.0.2.${110 + (this.addressesMade++ % 80)}`;
    return this.add(this.primaryIps, { name, labels, ip, location: find(LOCATIONS, location, "location") });
  }

  createVolume(body: unknown): Volume {
    const { assignee, location, ...fields } = read(requests.volume, body);
    const server = assignee && find(this.servers, assignee.id, "server");
    const where = server?.location ?? find(LOCATIONS, location, "location");
    return this.add(this.volumes, { ...fields, location: where, server: server?.id });
  }

  /** Does the work of an action, unless a test has asked for that to fail. */
  perform(command: string, work: () => Promise<void>): Promise<void> {
    return this.failingActions.delete(command) ? Promise.reject(new Error(`${command} failed`)) : work();
  }

  async powerOff({ host, attachment }: Server): Promise<void> {
    await host.powerOff();
    await this.network.outages.endHang(attachment.name);
  }

  holderOf({ ip }: PrimaryIp): Server | undefined {
    return [...this.servers].find(({ attachment }) => attachment.ipv4 === ip);
  }

  /** Checks the order at once. The server is ready to be powered on when `made` resolves. */
  createServer(order: requests.ServerOrder): { server: Server; made: Promise<void> } {
    const serverType = find(serverTypes(this.retiredTypes), order.server_type, "server type");
    const location = find(LOCATIONS, order.location, "location");
    const offer = serverType.locations.find(({ name }) => name === location.name);
    if (offer === undefined || offer.deprecation !== null)
      throw invalid("unsupported location for server type");
    const image = find(
      IMAGES.filter(({ architecture }) => architecture === serverType.architecture),
      order.image,
      "image",
    );
    const publicKeys = order.ssh_keys.map((key) => find(this.sshKeys, key, "SSH key").public_key);
    const firewalls = order.firewalls.map(({ firewall }) => find(this.firewalls, firewall, "firewall").id);
    if (this.firewallsOf({ firewalls, labels: order.labels }).length > MOST_FIREWALLS)
      throw invalid(`more than ${MOST_FIREWALLS} firewalls`);
    const placementGroup =
      order.placement_group && find(this.placementGroups, order.placement_group, "placement group").id;
    if (placementGroup && this.serversIn(placementGroup).length >= 10)
      throw apiError(422, "placement_error", "the placement group is full");

    const lent = order.public_net?.ipv4 && find(this.primaryIps, order.public_net.ipv4, "primary IP");
    if (lent && this.holderOf(lent))
      throw apiError(422, "primary_ip_assigned", "the primary IP is assigned already");
    if (lent && lent.location !== location) throw invalid("the primary IP is in another location");

    const { enable_ipv4: hasIpv4 = true, enable_ipv6: hasIpv6 = true } = order.public_net ?? {};
    if (!hasIpv4 && firewalls.length > 0) throw privateNetOnly();
    if (!hasIpv4 && order.start_after_create && order.networks.length === 0)
      throw invalid("a server cannot start without any network");

    const number = 10 + (this.serversMade++ % 240);
    const attachment: Attachment = {
      name: `cloud${this.serversMade}`,
      ipv4: lent ? lent.ip : `203.0.113.${number}`,
      ipv6: `2001:db8:${number}::/64`,
      uplink: hasIpv6 ? undefined : hasIpv4 ? "ipv4" : "none",
    };
    const host = this.makeHost({ attachment, suite: suiteOf(image) });
    const { name, labels, user_data: userData } = order;
    const server = this.add(this.servers, {
      name,
      labels,
      serverType,
      image,
      location,
      attachment,
      firewalls,
      placementGroup,
      userData,
      host,
      hollow: this.pace.hollow,
    });
    const make = async (): Promise<void> => {
      if (server.hollow) return;
      await Promise.all([this.applyFirewalls(), sleep(this.pace.bootSeconds * 1000)]);
      const metadata = { "instance-id": attachment.name, "local-hostname": name, "public-keys": publicKeys };
      host.write("var/lib/cloud/seed/nocloud/meta-data", JSON.stringify(metadata));
      host.write("var/lib/cloud/seed/nocloud/user-data", userData);
    };
    return { server, made: make() };
  }

  serversIn(placementGroup: number): Server[] {
    return [...this.servers].filter((server) => server.placementGroup === placementGroup);
  }

  /** Those that it names, and those that select it. */
  firewallsOf(server: Pick<Server, "firewalls" | "labels">): Firewall[] {
    return [...this.firewalls].filter(
      ({ id, selectors }) =>
        server.firewalls.includes(id) || selectors.some((selector) => selects(selector, server)),
    );
  }

  applyFirewalls(): Promise<void> {
    const guarded = [...this.servers].filter(
      (server) => isPublic(server) && this.firewallsOf(server).length > 0,
    );
    const rulesOf = (server: Server): requests.Rule[] =>
      this.firewallsOf(server).flatMap(({ rules }) => rules);
    return this.network.setFirewalls(
      new Map(guarded.map((server) => [server.attachment.name, rulesOf(server)])),
    );
  }
}
