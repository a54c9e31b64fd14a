/** Hetzner's Cloud API, for programs that run without Pulumi. */
import { setTimeout as sleep } from "node:timers/promises";

export const DEFAULT_CLOUD_ENDPOINT = "https://api.hetzner.cloud/v1";

export interface CloudObject {
  id: number;
  name: string;
  labels: Record<string, string>;
}

export interface CloudLocation {
  name: string;
  network_zone: string;
}

export interface CloudServer extends CloudObject {
  /** Such as "running", "off" or "deleting". */
  status?: string;
  protection?: { delete: boolean };
  location: CloudLocation;
  /** The IPv6 entry is a /64. */
  public_net: { ipv4: { ip: string } | null; ipv6: { ip: string } | null };
  private_net: { network: number; ip: string }[];
}

export interface CloudNetwork extends CloudObject {
  subnets: { type: string; ip_range: string }[];
}

export interface CloudTarget {
  server?: { id: number };
  ip?: { ip: string };
  health_status?: { listen_port: number; status: "healthy" | "unhealthy" | "unknown" }[];
}

export interface CloudLoadBalancer extends CloudObject {
  location: CloudLocation;
  targets: CloudTarget[];
  private_net: { network: number }[];
  protection: { delete: boolean };
  created: string;
}

export interface CloudVolume extends CloudObject {
  /** What it is attached to. */
  assignee?: { type: string; id: number | null } | null;
  /** In GB. */
  size: number;
}

interface Collections {
  servers: CloudServer;
  networks: CloudNetwork;
  load_balancers: CloudLoadBalancer;
  volumes: CloudVolume;
}

interface Request {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  query?: Record<string, string>;
  body?: object;
}

interface Action {
  id: number;
  status: "running" | "success" | "error";
  error?: { code: string } | null;
}

interface ActionAnswer {
  action?: Action | null;
  actions?: Action[];
}

/** Collections that have no type of their own here give what all objects share. */
export type ItemOf<Name extends string> = Name extends keyof Collections ? Collections[Name] : CloudObject;

export interface CloudApiOptions {
  token: string;
  endpoint?: string;
  /** For each attempt at a request. */
  timeoutSeconds?: number;
  /** The pause before each further attempt. */
  retrySeconds?: readonly number[];
}

/** Its message holds neither the token nor more of the endpoint than its host. */
export class CloudApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    readonly reason: string,
    readonly remedy: string,
    /** Hetzner's code for the error, if it gave one. */
    readonly code?: string,
  ) {
    super(`${reason}. ${remedy}.`);
  }
}

const CHECK_ENDPOINT = "Check the connection, and HCLOUD_ENDPOINT if it is set";
const CHECK_TOKEN = "Set HCLOUD_TOKEN to a token of the cluster's project";
const PAGE_SIZE = 50;
const POLL_MILLISECONDS = 500;
const TRY_LATER = "Try again later";

/** No answer, a conflict with another change, the rate limit, or another action on the object. 423 is also "protected". */
function passes(status: number, code?: string): boolean {
  return [0, 409, 429].includes(status) || status >= 500 || code === "locked";
}

function remedyFor(status: number, code?: string): string {
  if (code === "maintenance") return TRY_LATER;
  if (code === "protected") return "Disable its protection in the Hetzner Console";
  if (status === 401 || status === 403) return CHECK_TOKEN;
  if (status === 429) return "Wait for the project's rate limit to refill";
  return status !== 0 && passes(status, code) ? TRY_LATER : CHECK_ENDPOINT;
}

/** All that a message repeats of an error. */
function codeIn(json: string): string | undefined {
  return /"code":\s*"([a-z_]{1,40})"/.exec(json)?.[1];
}

export class CloudApi {
  private readonly endpoint: string;
  private remaining?: number;

  constructor(private readonly options: CloudApiOptions) {
    this.endpoint = (options.endpoint ?? DEFAULT_CLOUD_ENDPOINT).replace(/\/+$/, "");
    if (!URL.canParse(this.endpoint))
      throw new CloudApiError(0, "The Cloud API's endpoint is not a URL", "Correct HCLOUD_ENDPOINT");
    if (!/^[!-~]+$/.test(options.token))
      throw new CloudApiError(0, "The Cloud API's token holds characters that no token has", CHECK_TOKEN);
  }

  /** From HCLOUD_TOKEN and HCLOUD_ENDPOINT, if there is a token. */
  static fromEnvironment(
    env: NodeJS.ProcessEnv = process.env,
    patience: Pick<CloudApiOptions, "timeoutSeconds" | "retrySeconds"> = {},
  ): CloudApi | undefined {
    const token = env.HCLOUD_TOKEN?.trim();
    return token
      ? new CloudApi({ token, endpoint: env.HCLOUD_ENDPOINT || undefined, ...patience })
      : undefined;
  }

  get<T>(path: string, query: Record<string, string> = {}): Promise<T> {
    return this.sendWithRetries({ method: "GET", path, query });
  }

  /** How many calls the project's rate limit has left; `undefined` if the API does not say. It spends one. */
  async remainingCalls(): Promise<number | undefined> {
    this.remaining = undefined;
    await this.get("/locations", { per_page: "1" }).catch(() => undefined);
    return this.remaining;
  }

  /** Returns once the actions that it started have succeeded. What is gone counts as done, so a change can be repeated. */
  async change(method: Exclude<Request["method"], "GET">, path: string, body?: object): Promise<void> {
    const request = { method, path, body };
    const { action, actions = [] } = await this.begin(request);
    for (const started of action ? [action] : actions) await this.awaitSuccess(request, started);
  }

  /** Asks for a change, and spends none of the rate limit on waiting for it. */
  begin(request: Request): Promise<ActionAnswer> {
    return this.sendWithRetries<ActionAnswer>(request).catch((error: CloudApiError): ActionAnswer => {
      if (error.status !== 404) throw error;
      return {};
    });
  }

  /** Every page of a collection. `query` takes its filters, such as `label_selector`. */
  async list<Name extends string>(name: Name, query: Record<string, string> = {}): Promise<ItemOf<Name>[]> {
    type Page = Partial<Record<Name, ItemOf<Name>[]>> & { meta?: { pagination?: { next_page?: unknown } } };
    const items: ItemOf<Name>[] = [];
    for (let page = 1; ; page++) {
      const answer = await this.get<Page | null>(`/${name}`, {
        ...query,
        page: `${page}`,
        per_page: `${PAGE_SIZE}`,
      });
      const found: ItemOf<Name>[] | undefined = answer?.[name];
      if (!Array.isArray(found))
        throw this.failure(200, { method: "GET", path: `/${name}` }, "the answer is not such a list");
      items.push(...found);
      if (answer?.meta?.pagination?.next_page !== page + 1) return items;
    }
  }

  async ids(name: string, labelSelector?: string): Promise<number[]> {
    const items = await this.list(name, labelSelector === undefined ? {} : { label_selector: labelSelector });
    return items.map(({ id }) => id);
  }

  private async awaitSuccess(request: Request, started: Action): Promise<void> {
    let action: ActionAnswer["action"] = started;
    while (action?.status === "running") {
      await sleep(POLL_MILLISECONDS);
      ({ action } = await this.get<ActionAnswer>(`/actions/${started.id}`));
    }
    if (action?.status === "success") return;
    const outcome = codeIn(JSON.stringify(action?.error ?? {})) ?? "an unknown outcome";
    throw new CloudApiError(
      200,
      this.reason(request, `action ${started.id} ended with ${outcome}`),
      TRY_LATER,
    );
  }

  private reason({ method, path }: Request, detail: string): string {
    return `The Cloud API at ${new URL(this.endpoint).host} failed on ${method} ${path}: ${detail}`;
  }

  private failure(status: number, request: Request, detail: string, code?: string): CloudApiError {
    return new CloudApiError(status, this.reason(request, detail), remedyFor(status, code), code);
  }

  private async sendWithRetries<T>(request: Request): Promise<T> {
    for (const seconds of this.options.retrySeconds ?? [1, 2, 4]) {
      try {
        return await this.send<T>(request);
      } catch (error) {
        const { status, code } = error as CloudApiError;
        if (!passes(status, code)) throw error;
      }
      await sleep(seconds * 1000);
    }
    return this.send(request);
  }

  private async send<T>(request: Request): Promise<T> {
    const { method, path, query, body } = request;
    const { token, timeoutSeconds = 20 } = this.options;
    let response: Response, text: string;
    try {
      response = await fetch(`${this.endpoint}${path}?${new URLSearchParams(query).toString()}`, {
        method,
        headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) },
        body: JSON.stringify(body),
        redirect: "manual",
        signal: AbortSignal.timeout(timeoutSeconds * 1000),
      });
      text = await response.text();
      const remaining = response.headers.get("ratelimit-remaining") ?? "";
      if (/^\d+$/.test(remaining)) this.remaining = Number(remaining);
    } catch (error) {
      // The message of such an error may quote the URL, credentials included.
      const { name, cause } = error as Error & { cause?: { code?: string } };
      throw this.failure(0, request, `no answer (${cause?.code ?? name})`);
    }
    if (!response.ok) {
      const code = codeIn(text);
      throw this.failure(response.status, request, `${response.status} ${code ?? ""}`.trim(), code);
    }
    try {
      return (response.status === 204 ? {} : JSON.parse(text)) as T;
    } catch {
      throw this.failure(response.status, request, "the answer is not JSON");
    }
  }
}
