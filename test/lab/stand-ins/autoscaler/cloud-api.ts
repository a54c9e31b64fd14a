/** Calls the Cloud API as the autoscaler's Go client does, since tests count the calls. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Action, retrying } from "../../cloud/client";
import { HttpError, requestJson } from "../../http";

const USER_AGENT = "cluster-autoscaler/1.36.1 stand-in";

type Page<T> = Record<string, T[]> & { meta: { pagination: { next_page: number | null } } };

export class CloudApi {
  constructor(
    private readonly endpoint: string,
    private readonly token: string,
  ) {}

  call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const headers = { authorization: `Bearer ${this.token}`, "user-agent": USER_AGENT };
    return retrying(() => requestJson<T>(this.endpoint + path, { method, headers, agent: false }, body));
  }

  async list<T>(plural: string, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    for (let page: number | null = 1; page !== null;) {
      const search = new URLSearchParams({ ...query, page: `${page}`, per_page: "50" }).toString();
      const answer: Page<T> = await this.call("GET", `/${plural}?${search}`);
      items.push(...(answer[plural] ?? []));
      page = answer.meta.pagination.next_page;
    }
    return items;
  }

  /** By ID if it is a number, and otherwise, or failing that, by name. */
  async find<T>(
    plural: string,
    reference: string,
    query: Record<string, string> = {},
  ): Promise<T | undefined> {
    if (/^\d+$/.test(reference)) {
      try {
        return (await this.call<Record<string, T>>("GET", `/${plural}/${reference}`))[plural.slice(0, -1)];
      } catch (error) {
        if (!(error instanceof HttpError && error.status === 404)) throw error;
      }
    }
    return (await this.list<T>(plural, { ...query, name: reference }))[0];
  }

  /** Polls after half a second, and then twice as long each time. */
  async waitFor(started: Action[], signal: AbortSignal): Promise<void> {
    for (let actions = started, polls = 0; ; polls++) {
      const failure = actions.find(({ error }) => error)?.error;
      if (failure) throw new Error(failure.message);
      const ids = actions.filter(({ status }) => status === "running").map(({ id }) => `id=${id}`);
      if (ids.length === 0) return;
      await sleep(Math.min(500 * 2 ** polls, 60_000), undefined, { signal });
      ({ actions } = await this.call<{ actions: Action[] }>("GET", `/actions?${ids.join("&")}`));
    }
  }
}
