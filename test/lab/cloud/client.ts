/** A client of the Cloud API, for the stand-ins and the tests. */
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError, requestJson } from "../http";

export interface Action {
  id: number;
  status: string;
  error?: { message: string } | null;
}

export interface ServerAnswer {
  id: number;
  name: string;
  status: string;
  labels: Record<string, string>;
  server_type: { name: string };
  location: { name: string; network_zone: string };
  public_net: { ipv4: { ip: string } | null; ipv6: { ip: string } | null; firewalls: { id: number }[] };
  private_net: { network: number; ip: string; mac_address: string }[];
  placement_group: { id: number } | null;
}

/** As Hetzner's Go client does: five more times, over a rate limit or a gateway's error. */
export async function retrying<T>(send: () => Promise<T>, retries = 0): Promise<T> {
  return send().catch(async (error: unknown) => {
    if (!(error instanceof HttpError && [429, 502, 504].includes(error.status)) || retries === 5) throw error;
    await sleep(250 * 2 ** retries);
    return retrying(send, retries + 1);
  });
}

export class CloudClient {
  constructor(
    private readonly endpoint: string,
    private readonly token: string,
    private readonly socketPath?: string,
  ) {}

  /** Returns once the actions that the request started have finished. */
  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const options = {
      method,
      socketPath: this.socketPath,
      headers: { authorization: `Bearer ${this.token}` },
      timeout: 30_000,
    };
    const answer = await retrying(() =>
      requestJson<{ action?: Action; actions?: Action[]; next_actions?: Action[] } | null>(
        this.endpoint + path,
        options,
        body,
      ),
    );
    const started =
      method === "GET"
        ? []
        : [
            ...(answer?.actions ?? []),
            ...(answer?.action ? [answer.action] : []),
            ...(answer?.next_actions ?? []),
          ];
    for (let action of started) {
      while (action.status === "running") {
        await sleep(250);
        ({ action } = await this.call<{ action: Action }>("GET", `/actions/${action.id}`));
      }
      if (action.error) throw new Error(action.error.message);
    }
    return answer as T;
  }

  async list<T>(plural: string, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    for (let page: number | null = 1; page !== null;) {
      const answer: Record<string, T[]> & { meta: { pagination: { next_page: number | null } } } =
        await this.call("GET", `/${plural}?${new URLSearchParams({ ...query, page: `${page}` }).toString()}`);
      items.push(...(answer[plural] ?? []));
      page = answer.meta.pagination.next_page;
    }
    return items;
  }
}

export interface TargetAnswer {
  type: string;
  server?: { id: number };
  ip?: { ip: string };
  label_selector?: { selector: string };
  use_private_ip?: boolean;
}

export interface LoadBalancerAnswer {
  id: number;
  name: string;
  labels: Record<string, string>;
  location: { network_zone: string };
  protection: { delete: boolean };
  public_net: { ipv4: { ip: string }; ipv6: { ip: string } };
  private_net: { network: number; ip: string }[];
  services: { listen_port: number; destination_port: number }[];
  targets: TargetAnswer[];
}
