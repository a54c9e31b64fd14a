/** The credentials for `check`, from where `pulumi up` would take them. */
import path from "node:path";
import { z } from "zod";
import { TIMEOUT_SECONDS } from "../checks/request";
import type { Sources } from "../checks/run";
import { CloudApiError } from "../cloud/api";
import type { HandedOver } from "../cluster/handed-over";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { ENCRYPTED } from "../plan/base/values";
import type { LiveServer } from "../plan/live/catalogue";
import type { Plan } from "../plan/plan";
import { RobotClient } from "../robot/client";
import { type Pace, Transport, withEnvironment } from "../robot/transport";
import { pulumiJson } from "./pulumi-json";

const configSchema = z.record(z.string(), z.object({ value: z.string().optional() }));
type Config = z.output<typeof configSchema>;

const text = z.coerce.string().optional();
const secretsSchema = z.object({
  hcloudToken: text,
  robot: z.object({ user: text, password: text }).optional(),
  backups: z.object({ accessKey: text, secretKey: text }).optional(),
});

/** Robot's client would otherwise wait out a rate limit, for up to an hour. */
const ONE_ATTEMPT: Pace = {
  timeoutSeconds: TIMEOUT_SECONDS,
  warn: () => undefined,
  sleep: () => Promise.reject(new Error("Robot does not answer, or is busy")),
};

/** The decrypted configuration, if `file` is a stack's. */
async function stackConfig(file: string): Promise<Config> {
  const [, stack] = /^Pulumi\.(.+)\.(ya?ml|json)$/.exec(path.basename(file)) ?? [];
  if (stack === undefined) return {};
  const printed = await pulumiJson(
    ["config", "--json", "--show-secrets", `--stack=${stack}`],
    path.dirname(file),
  );
  if ("value" in printed) return configSchema.safeParse(printed.value).data ?? {};
  console.error(`warning: the stack's secrets were not read: ${printed.reason}.`);
  return {};
}

function secretsIn(config: Config): z.output<typeof secretsSchema> {
  const [, spec] =
    Object.entries(config).find(
      ([key, { value }]) => key.endsWith(":cluster") && value?.trimStart().startsWith("{"),
    ) ?? [];
  return secretsSchema.safeParse(JSON.parse(spec?.value ?? "{}")).data ?? {};
}

type Logins = Pick<HandedOver, "secrets" | "cloud">;

export async function loginsOfFile(file: string): Promise<Logins> {
  const config = await stackConfig(file);
  const cloud = { token: config["hcloud:token"]?.value, endpoint: config["hcloud:endpoint"]?.value };
  return { secrets: secretsIn(config), cloud };
}

export function sourcesFor({ secrets, cloud }: Logins, { spec, cluster }: Plan): Sources {
  /** `null` for what stays encrypted. The placeholder must never be sent: Robot would count it as a failed login. */
  const plain = (given: unknown, decrypted: string | undefined): string | null | undefined =>
    given === ENCRYPTED ? (decrypted ?? null) : (given as string | undefined);
  const user = plain(spec.robot.user, secrets.robot?.user);
  const password = plain(spec.robot.password, secrets.robot?.password);
  const accessKey = plain(spec.backups?.accessKey, secrets.backups?.accessKey);
  const secretKey = plain(spec.backups?.secretKey, secrets.backups?.secretKey);
  const { HCLOUD_TOKEN, HCLOUD_ENDPOINT, HETZNER_K3S_READ_ONLY } = process.env;

  return {
    stage: "alone",
    readOnly: HETZNER_K3S_READ_ONLY === "true",
    cloud: {
      token: plain(spec.hcloudToken, secrets.hcloudToken) ?? cloud.token ?? HCLOUD_TOKEN,
      endpoint: cloud.endpoint ?? (HCLOUD_ENDPOINT || undefined),
    },
    bucketKeys: accessKey && secretKey ? { accessKey, secretKey } : undefined,
    async servers(api): Promise<LiveServer[] | undefined> {
      try {
        return (await api?.list("servers", { label_selector: `${CLUSTER_LABEL}=${cluster.name}` })) as
          LiveServer[] | undefined;
      } catch (error) {
        if (!(error instanceof CloudApiError)) throw error;
        console.error(`warning: ${error.message}`);
        return undefined;
      }
    },
    async robot(): ReturnType<Sources["robot"]> {
      if (user === null || password === null) return undefined;
      const login = withEnvironment({ user, password, endpoint: spec.robot.endpoint });
      if (login.user === "" || login.password === "") return undefined;
      return new RobotClient(new Transport(login, ONE_ATTEMPT)).servers();
    },
  };
}
