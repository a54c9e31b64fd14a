/** The protocol of Robot's web service: logins, forms and limits; and the faults that tests ask for. */
import type http from "node:http";
import { ROBOT_LOGIN } from "../addresses";
import { listener } from "../http";
import { type Account, robotError } from "./account";
import { robotRoutes } from "./routes";

/** Strikes one request, such as "POST /reset/N". */
export interface Fault {
  request: string;
  /** `hang` carries the request out and never answers. */
  kind: "hang" | "rateLimit";
  /** How many such requests pass first. */
  after?: number;
}

/** Requests an hour. */
function limitOf(request: string): number {
  if (request === "POST /reset/N") return 50;
  if (/^(POST|DELETE) \/vswitch/.test(request)) return 100;
  return /^\w+ \/server|^(POST|DELETE) \/key/.test(request) ? 200 : 500;
}

export class RobotService {
  /** Each request so far; one with a wrong login as "401". */
  readonly calls: string[] = [];
  readonly faults: Fault[] = [];
  readonly listener: http.RequestListener;

  constructor(account: Account) {
    const routes = robotRoutes(account);
    const login = `Basic ${Buffer.from(`${ROBOT_LOGIN.user}:${ROBOT_LOGIN.password}`).toString("base64")}`;
    this.listener = listener(async ({ method, url = "", headers }, body, response) => {
      response.setHeader("content-type", "application/json");
      const count = (call: string): number => this.calls.filter((earlier) => earlier === call).length;
      // Three failed logins block the caller.
      if (headers.authorization !== login || count("401") >= 3) {
        this.calls.push("401");
        throw robotError(401, "UNAUTHORIZED");
      }
      const id = decodeURIComponent(url.split("/")[2] ?? "");
      const request = `${method} ${url.replace(/^(\/\w+)\/[^/]+/, "$1/N")}`;
      const route = routes.get(request);
      if (route === undefined) throw robotError(404, "NOT_FOUND");
      if (body !== "" && !headers["content-type"]?.startsWith("application/x-www-form-urlencoded"))
        throw robotError(400, "INVALID_INPUT");

      const fault = this.takeFault(request);
      const limit =
        fault === "rateLimit"
          ? { max_request: 1, interval: 2 }
          : { max_request: limitOf(request), interval: 3600 };
      const refused = fault === "rateLimit" || count(request) >= limit.max_request;
      const answer: unknown = refused ? undefined : await route(id, new URLSearchParams(body));
      this.calls.push(fault === "hang" ? `${request} hangs` : request);
      if (refused) throw robotError(403, "RATE_LIMIT_EXCEEDED", limit);
      return fault === "hang" ? new Promise(() => undefined) : answer;
    });
  }

  private takeFault(request: string): Fault["kind"] | undefined {
    const index = this.faults.findIndex((fault) => fault.request === request);
    const fault = this.faults[index];
    if (fault?.after) return void fault.after--;
    return fault && this.faults.splice(index, 1)[0]?.kind;
  }
}
