/** The protocol of Robot's web service. */
import { setTimeout as sleep } from "node:timers/promises";

export const DEFAULT_ENDPOINT = "https://robot-ws.your-server.de";

/** What is left out is read from ROBOT_USER, ROBOT_PASSWORD and ROBOT_ENDPOINT, and so stays out of the state. */
export interface Credentials {
  user?: string;
  password?: string;
  endpoint?: string;
}

export type Form = Record<string, string | number | readonly (string | number)[]>;

interface ErrorBody {
  code?: string;
  message?: string;
  missing?: string[] | null;
  invalid?: string[] | null;
  max_request?: number;
  interval?: number;
}

export class RobotError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export interface Pace {
  sleep(seconds: number): Promise<unknown>;
  warn(message: string): void;
  timeoutSeconds: number;
}

export const REAL_PACE: Pace = {
  sleep: (seconds) => sleep(seconds * 1000),
  warn: (message) => console.warn(`warning: ${message}`),
  timeoutSeconds: 30,
};

const LOGIN_REFUSED =
  "Robot refused the login, which is not tried again: three failures block this address for ten minutes. " +
  "Use the web service user from Robot's settings, not the account's own login.";
const RETRIES = 4;
const IN_PROCESS_SECONDS = 600;

export function withEnvironment({ user, password, endpoint }: Credentials): Required<Credentials> {
  const { ROBOT_USER = "", ROBOT_PASSWORD = "", ROBOT_ENDPOINT } = process.env;
  return {
    user: (user ?? ROBOT_USER).trim(),
    password: (password ?? ROBOT_PASSWORD).replace(/\r?\n$/, ""),
    endpoint: endpoint ?? (ROBOT_ENDPOINT || DEFAULT_ENDPOINT),
  };
}

export class Transport {
  /** Until one request has shown that the login works, the others wait: three failed ones block the address for ten minutes. */
  private first?: Promise<unknown>;
  private refusal?: RobotError;

  constructor(
    private readonly credentials: Required<Credentials>,
    readonly pace: Pace = REAL_PACE,
  ) {}

  async call<T>(method: string, path: string, form: Form = {}): Promise<T> {
    if (this.credentials.user === "" || this.credentials.password === "") {
      throw new RobotError(
        401,
        "UNAUTHORIZED",
        "Robot's web service needs credentials. Set robot.user and robot.password, or ROBOT_USER and ROBOT_PASSWORD.",
      );
    }
    const answer = (this.first ?? Promise.resolve()).then(() => this.persist<T>(method, path, form));
    this.first ??= answer.catch(() => undefined);
    return answer;
  }

  private async persist<T>(method: string, path: string, form: Form): Promise<T> {
    for (let attempt = 0, waited = 0; ; attempt++) {
      if (this.refusal) throw this.refusal;
      const outcome = await this.send(method, path, form);
      if ("text" in outcome) return (outcome.text.trim() === "" ? undefined : JSON.parse(outcome.text)) as T;
      const { status, body } = outcome;
      if (status === 401) throw (this.refusal = new RobotError(status, "UNAUTHORIZED", LOGIN_REFUSED));
      const backOff = Math.min(60, 2 ** attempt);
      let seconds: number | undefined;
      if (body.code === "RATE_LIMIT_EXCEEDED") {
        const { interval = 3600, max_request: requests = 1 } = body;
        if (attempt === 0)
          this.pace.warn(
            `Robot allows ${requests} such requests (${method} ${path}) in ${interval} s. Waiting for up to that long.`,
          );
        if (waited <= interval) seconds = Math.max(backOff, Math.min(300, interval / requests));
      } else if (body.code?.endsWith("_IN_PROCESS")) {
        if (waited < IN_PROCESS_SECONDS) seconds = Math.min(10, backOff);
      } else if (
        attempt < RETRIES &&
        (status === 503 || (method === "GET" && (status === 0 || status >= 500)))
      ) {
        // Any other failure of a write may have taken effect, and a second reset must not follow the first.
        seconds = backOff;
      }
      if (seconds === undefined) throw describe(`${method} ${path}`, status, body);
      waited += seconds;
      await this.pace.sleep(seconds);
    }
  }

  private async send(
    method: string,
    path: string,
    form: Form,
  ): Promise<{ text: string } | { status: number; body: ErrorBody }> {
    const { user, password, endpoint } = this.credentials;
    const fields = Object.entries(form).flatMap(([name, value]): [string, string][] =>
      typeof value === "object" ? value.map((item) => [`${name}[]`, `${item}`]) : [[name, `${value}`]],
    );
    let response: Response, text: string;
    try {
      response = await fetch(endpoint + path, {
        method,
        headers: { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` },
        body: fields.length > 0 ? new URLSearchParams(fields) : undefined,
        redirect: "error",
        signal: AbortSignal.timeout(this.pace.timeoutSeconds * 1000),
      });
      text = await response.text();
    } catch (error) {
      const { message, cause } = error as Error;
      return {
        status: 0,
        body: { message: `no answer from ${endpoint} (${(cause as Error | undefined)?.message ?? message})` },
      };
    }
    if (response.ok) return { text };
    const isJson = response.headers.get("content-type")?.includes("json");
    return {
      status: response.status,
      body: (isJson ? (JSON.parse(text || "{}") as { error?: ErrorBody }).error : undefined) ?? {
        message: response.statusText,
      },
    };
  }
}

function describe(
  request: string,
  status: number,
  { code = "", message = "", missing, invalid }: ErrorBody,
): RobotError {
  const fields = Object.entries({ missing, invalid }).flatMap(([kind, names]) =>
    names?.length ? [`; ${kind}: ${names.join(", ")}`] : [],
  );
  return new RobotError(
    status,
    code,
    `Robot failed on ${request}: ${[status || "", code, message].filter(Boolean).join(" ")}${fields.join("")}`,
  );
}
