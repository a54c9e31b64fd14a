/** The node groups at Hetzner: who is in them, and growing and shrinking them. */
import type { ServerAnswer } from "../../cloud/client";
import { CloudApi } from "./cloud-api";
import type { Node } from "./objects";
import { createServer, GROUP_LABEL, type References, resolve, type ServerType } from "./orders";
import type { Group, Settings } from "./settings";

const PREFIX = "hcloud://";

class Cached<T> {
  private kept?: { value: T; until: number };

  constructor(
    private readonly milliseconds: number,
    private readonly fetch: () => Promise<T>,
  ) {}

  async get(): Promise<T> {
    return this.kept && Date.now() < this.kept.until ? this.kept.value : this.reread();
  }

  async reread(): Promise<T> {
    const value = await this.fetch();
    this.kept = { value, until: Date.now() + this.milliseconds };
    return value;
  }
}

export function providerIdOf({ id }: Pick<ServerAnswer, "id">): string {
  return `${PREFIX}${id}`;
}

/** A Node with no provider ID goes by its name, and one with another provider's has no server. */
function serverOf(node: Node, servers: readonly ServerAnswer[]): ServerAnswer | undefined {
  const { providerID } = node.spec;
  return servers.find((server) =>
    providerID ? providerIdOf(server) === providerID : server.name === node.metadata.name,
  );
}

/** The server's label decides. The Node's own counts only once there is no server. */
export function groupNameOf(node: Node, servers: readonly ServerAnswer[]): string | undefined {
  return (serverOf(node, servers) ?? node.metadata).labels?.[GROUP_LABEL];
}

export class Hetzner {
  private readonly types = new Cached(600_000, () => this.api.list<ServerType>("server_types"));
  private lastChange: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly api: CloudApi,
    private readonly settings: Settings,
    private readonly references: References,
    readonly servers: Cached<ServerAnswer[]>,
  ) {}

  static async connect(settings: Settings): Promise<Hetzner> {
    const api = new CloudApi(settings.HCLOUD_ENDPOINT, settings.HCLOUD_TOKEN);
    const servers = new Cached(60_000, () => api.list<ServerAnswer>("servers"));
    return new Hetzner(api, settings, await resolve(api, settings, () => servers.get()), servers);
  }

  get groups(): Group[] {
    return this.settings.groups;
  }

  /** Their number is the group's target size. Servers that are off, or on their way out, count too. */
  async members({ name }: Group): Promise<ServerAnswer[]> {
    return (await this.servers.get()).filter(({ labels }) => labels[GROUP_LABEL] === name);
  }

  async typeOf(group: Group): Promise<ServerType> {
    const type = (await this.types.get()).find(({ name }) => name === group.type);
    if (type === undefined) throw new Error(`there is no server type ${group.type}`);
    return type;
  }

  grow(group: Group, count: number): Promise<void> {
    return this.change(async () => {
      if ((await this.members(group)).length + count > group.max)
        throw new Error(`${group.name} would have more than ${group.max} servers`);
      const type = await this.typeOf(group);
      if (!type.prices.some(({ location }) => location === group.location))
        throw new Error(`${type.name} has no price in ${group.location}`);
      return Array.from({ length: count }, () =>
        createServer(this.api, this.settings, this.references, group, type),
      );
    });
  }

  /** A bare DELETE for each, with no shutdown before it and no wait after. */
  shrink(group: Group, nodes: readonly Node[]): Promise<void> {
    return this.change(async () => {
      if ((await this.members(group)).length - nodes.length < group.min)
        throw new Error(`${group.name} would have fewer than ${group.min} servers`);
      const servers = await this.servers.get();
      return nodes.map(async (node) => {
        const server = serverOf(node, servers);
        if (server === undefined) throw new Error(`${node.metadata.name} has no server`);
        await this.api.call("DELETE", `/servers/${server.id}`);
      });
    });
  }

  /** One change at a time. Its calls run side by side, and the servers are listed again however they end. */
  private change(start: () => Promise<Promise<void>[]>): Promise<void> {
    const run = async (): Promise<void> => {
      const results = await Promise.allSettled(await start());
      await this.servers.reread().catch((error: Error) => console.error(`listing servers: ${error.message}`));
      const failures = results.flatMap((result) =>
        result.status === "rejected" ? [String(result.reason)] : [],
      );
      if (failures.length > 0) throw new Error(failures.join("; "));
    };
    const done = this.lastChange.then(run, run);
    this.lastChange = done;
    return done;
  }
}
