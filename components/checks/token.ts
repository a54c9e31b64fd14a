/** Whether Hetzner takes the token, and lets it write. */
import { CloudApi, CloudApiError } from "../cloud/api";
import { type Finding, finding, type Severity } from "../plan/live/findings";
import { TIMEOUT_SECONDS } from "./request";

export interface CloudLogin {
  token?: string;
  endpoint?: string;
}

/** Without `api`, `findings` says why Hetzner cannot be asked. */
export interface Connection {
  api?: CloudApi;
  findings: Finding[];
}

const path = ["hcloudToken"];
const TOKEN_LENGTH = 64;
const NEW_TOKEN =
  "Create a token with Read & Write permission in the Hetzner Console, under the project's Security, API tokens";

/** The result of `check`, or else why the API gave nothing to go by. */
export async function unlessUnanswered(what: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof CloudApiError)) throw error;
    return finding("unchecked", {
      path,
      cause: `${what} not checked. ${error.reason}`,
      remedy: error.remedy,
    });
  }
}

export async function connect({ token: given, endpoint }: CloudLogin): Promise<Connection> {
  const token = given?.trim();
  const refused = (cause: string): Finding[] => finding("error", { path, cause, remedy: NEW_TOKEN });
  if (!token) {
    const cause = "nothing was checked in Hetzner Cloud, since no token is known here";
    return { findings: finding("unchecked", { path, cause, remedy: "Set hcloud:token or HCLOUD_TOKEN" }) };
  }
  if (token.length !== TOKEN_LENGTH)
    return {
      findings: refused(
        `the token has ${token.length} characters, and a Hetzner API token has ${TOKEN_LENGTH}`,
      ),
    };

  let api: CloudApi | undefined;
  const findings = await unlessUnanswered("the token, types, images and names were", async () => {
    const tried = new CloudApi({ token, endpoint, timeoutSeconds: TIMEOUT_SECONDS, retrySeconds: [0.5] });
    try {
      await tried.get("/locations");
    } catch (error) {
      if (error instanceof CloudApiError && error.status === 401) return refused("Hetzner refuses the token");
      throw error;
    }
    api = tried;
    return [];
  });
  return { api, findings };
}

/** The API does not tell a token's permission. It refuses an SSH key with no name and no key as invalid, or else as forbidden. */
export function checkWriting(api: CloudApi, severity: Severity): Promise<Finding[]> {
  return unlessUnanswered("the token's permission to write was", async () => {
    try {
      await api.change("POST", "/ssh_keys", {});
    } catch (error) {
      if (!(error instanceof CloudApiError)) throw error;
      if (/\b(token_readonly|forbidden|unauthorized)\b/.test(error.reason))
        return finding(severity, {
          path,
          cause: "the token is read-only, and an update needs write permission",
          remedy: NEW_TOKEN,
        });
      if (error.status !== 400 && error.status !== 422) throw error;
    }
    return [];
  });
}
