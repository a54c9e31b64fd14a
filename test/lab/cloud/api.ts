/** The Cloud API's protocol: tokens, the rate limit, pages, selectors and actions. */
import type http from "node:http";
import { READ_ONLY_TOKEN, TOKEN } from "../addresses";
import { listener } from "../http";
import { apiError, read } from "./errors";
import { pricing } from "./pricing";
import { checkUnique, find, type Named, selects } from "./project";
import * as requests from "./requests";
import type { Collection, StartAction } from "./collection";
import { type Cloud, collections } from "./routes";

export interface CloudFault {
  /** How the method and path start. */
  request: string;
  /** An error's status; or none, for a request that is carried out and never answered. */
  status?: 429 | 500 | 502;
  times: number;
}

export interface Caller {
  /** The method and path. */
  call: string;
  /** The address that it came from, or `tests`. A pod has its server's. */
  source: string;
  userAgent: string;
  /** As `Date.now()` gives it. */
  time: number;
}

/** What tests change, and look at. */
export interface Conditions {
  token: string;
  faults: CloudFault[];
  calls: string[];
  callers: Caller[];
}

const FAULT_CODES = { 429: "rate_limit_exceeded", 500: "server_error", 502: "bad_gateway" };
const REQUESTS_PER_HOUR = 3600;

/** Whether a request is within the limit, which refills by one a second. */
function rateLimiter(): (response: http.ServerResponse) => boolean {
  let remaining = REQUESTS_PER_HOUR;
  let last = Date.now();
  return (response) => {
    remaining = Math.min(REQUESTS_PER_HOUR, remaining + (Date.now() - last) / 1000);
    last = Date.now();
    const allowed = remaining >= 1;
    if (allowed) remaining--;
    response.setHeader("RateLimit-Limit", REQUESTS_PER_HOUR);
    response.setHeader("RateLimit-Remaining", Math.floor(remaining));
    response.setHeader("RateLimit-Reset", Math.ceil(last / 1000 + REQUESTS_PER_HOUR - remaining));
    return allowed;
  };
}

function authorise({ headers, method }: http.IncomingMessage, valid: string): void {
  const token = headers.authorization?.replace(/^Bearer /, "");
  if (token !== valid && token !== READ_ONLY_TOKEN)
    throw apiError(401, "unauthorized", "unable to authenticate");
  if (token === READ_ONLY_TOKEN && method !== "GET")
    throw apiError(403, "token_readonly", "the token is read-only");
}

function matches(item: Named, query: URLSearchParams): boolean {
  const fields = new Map<string, unknown>(Object.entries(item));
  return (
    ["name", "architecture", "fingerprint"].every(
      (key) => !query.has(key) || fields.get(key) === query.get(key),
    ) &&
    (!fields.get("deprecation") || query.get("include_deprecated") === "true") &&
    selects(query.get("label_selector"), item)
  );
}

function page(plural: string, items: object[], query: URLSearchParams): object {
  const number = Number(query.get("page") ?? 1) || 1;
  const size = Math.min(50, Number(query.get("per_page") ?? 25) || 25);
  const last = Math.max(1, Math.ceil(items.length / size));
  const neighbours = {
    previous_page: number > 1 ? number - 1 : null,
    next_page: number < last ? number + 1 : null,
  };
  const pagination = {
    page: number,
    per_page: size,
    ...neighbours,
    last_page: last,
    total_entries: items.length,
  };
  return { [plural]: items.slice((number - 1) * size, number * size), meta: { pagination } };
}

function route(
  collection: Collection,
  method: string,
  url: URL,
  body: unknown,
  response: http.ServerResponse,
): object | undefined {
  const [plural = "", id, , action] = url.pathname.split("/").slice(2);
  const singular = plural.slice(0, -1);
  const describe = (item: Named): object => collection.describe?.(item) ?? item;
  const unknown = apiError(404, "not_found", `the lab has no ${method} ${url.pathname}`);
  if (id === undefined) {
    if (method === "GET")
      return page(
        plural,
        [...collection.items()].filter((item) => matches(item, url.searchParams)).map(describe),
        url.searchParams,
      );
    if (method !== "POST" || !collection.create) throw unknown;
    const [item, rest] = collection.create(body);
    response.statusCode = 201;
    return { [singular]: describe(item), ...rest };
  }
  const item = find(collection.items(), Number(id), singular);
  if (action !== undefined) {
    const answer = method === "POST" ? collection.act?.(item, action, body) : undefined;
    if (answer === undefined) throw unknown;
    response.statusCode = 201;
    return answer;
  }
  if (method === "DELETE" && collection.remove) {
    const answer = collection.remove(item);
    if (answer === undefined) {
      response.statusCode = 204;
      response.removeHeader("content-type");
    }
    return answer;
  }
  if (method === "PUT" && collection.create) {
    const changes = read(requests.update, body);
    if (changes.name !== undefined && changes.name !== item.name)
      checkUnique(collection.items(), changes.name);
    Object.assign(item, changes);
    collection.updated?.(item);
  } else if (method !== "GET") {
    throw unknown;
  }
  return { [singular]: describe(item) };
}

export function cloudApi(cloud: Cloud, conditions: Conditions): http.RequestListener {
  const actions = new Set<Named>();
  const start: StartAction = (command, work) => {
    const action = {
      id: actions.size + 1,
      name: command,
      command,
      status: "running",
      progress: 0,
      resources: [],
      error: null,
    };
    actions.add(action);
    work.then(
      () => Object.assign(action, { status: "success", progress: 100 }),
      (error: Error) =>
        Object.assign(action, { status: "error", error: { code: "action_failed", message: error.message } }),
    );
    return action;
  };
  const all = collections(cloud, start);
  const isWithinLimit = rateLimiter();

  return listener((request, text, response) => {
    const url = new URL(request.url ?? "", "http://lab");
    // The tests themselves come over a socket, and keep their first token.
    const fromTests = request.socket.remoteAddress === undefined;
    const call = `${request.method} ${url.pathname}`;
    const fault = conditions.faults.find(
      (one) => !fromTests && one.times > 0 && call.startsWith(one.request),
    );
    if (fault) fault.times--;
    conditions.calls.push(fault ? `${call} ${fault.status ?? "hangs"}` : call);
    conditions.callers.push({
      call,
      source: request.socket.remoteAddress ?? "tests",
      userAgent: request.headers["user-agent"] ?? "",
      time: Date.now(),
    });
    response.setHeader("content-type", "application/json");
    authorise(request, fromTests ? TOKEN : conditions.token);
    if (fault?.status) throw apiError(fault.status, FAULT_CODES[fault.status], "a test asked for this error");
    if (!isWithinLimit(response)) {
      conditions.calls.splice(-1, 1, `${call} 429`);
      throw apiError(429, "rate_limit_exceeded", "limit of 3600 requests per hour reached");
    }
    if (call === "GET /v1/pricing") return pricing();
    const plural = url.pathname.split("/")[2] ?? "";
    const ids = url.searchParams.getAll("id");
    const polled = {
      items: (): Named[] => [...actions].filter(({ id }) => ids.length === 0 || ids.includes(`${id}`)),
    };
    const collection = plural === "actions" ? polled : all.get(plural);
    if (collection === undefined) throw apiError(404, "not_found", `the lab has no ${url.pathname}`);
    const answer = route(collection, request.method ?? "", url, JSON.parse(text || "{}"), response);
    return fault ? new Promise(() => undefined) : answer;
  });
}
