/** The Hetzner provider's environment and JSON. The real one ignores keys that it does not know; this does not. */
import { readFileSync } from "node:fs";
import { z } from "zod";
import { goBoolean, type GroupSpec } from "./flags";

const labels = z.record(z.string(), z.string()).default({});
const images = z.strictObject({ amd64: z.string().default(""), arm64: z.string().default("") });
const range = z.union([z.literal(""), z.cidrv4()]).default("");
const taint = z.strictObject({
  key: z.string(),
  value: z.string().optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
});
const nodeConfig = z.strictObject({
  cloudInit: z.string().default(""),
  labels,
  taints: z.array(taint).default([]),
  serverLabels: labels,
  placementGroup: z.string().default(""),
  subnetIPRange: range,
  imagesForArch: images.optional(),
});
const clusterConfig = z.strictObject({
  imagesForArch: images.prefault({}),
  defaultSubnetIPRange: range,
  nodeConfigs: z.record(z.string(), nodeConfig),
});

const environment = z.strictObject({
  HCLOUD_TOKEN: z.string(),
  // The real one has a default. The stand-in talks to the lab alone.
  HCLOUD_ENDPOINT: z.url(),
  HCLOUD_CLUSTER_CONFIG: z.base64().optional(),
  HCLOUD_CLUSTER_CONFIG_FILE: z.string().optional(),
  HCLOUD_NETWORK: z.string().optional(),
  HCLOUD_FIREWALL: z.string().optional(),
  HCLOUD_SSH_KEY: z.string().optional(),
  HCLOUD_PUBLIC_IPV4: goBoolean.default(true),
  HCLOUD_PUBLIC_IPV6: goBoolean.default(true),
  HCLOUD_SERVER_CREATION_TIMEOUT: z.coerce.number().int().positive().default(5),
});

export type Group = GroupSpec & Required<z.output<typeof nodeConfig>>;
export type Settings = z.output<typeof environment> & { groups: Group[] };

function check<T>(what: string, schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input);
  if (!result.success) throw new Error(`invalid ${what}: ${z.prettifyError(result.error)}`);
  return result.data;
}

export function readSettings(env: NodeJS.ProcessEnv, specs: readonly GroupSpec[]): Settings {
  // Kubernetes adds variables for each Service, and the CCM's and the CSI driver's start alike.
  const own = Object.entries(env).filter(
    ([name, value]) => name.startsWith("HCLOUD_") && !/_(SERVICE_HOST|PORT)(_|$)/.test(name) && value !== "",
  );
  const variables = check("environment", environment, Object.fromEntries(own));
  const { HCLOUD_CLUSTER_CONFIG: inline, HCLOUD_CLUSTER_CONFIG_FILE: file } = variables;
  const text = inline ? Buffer.from(inline, "base64").toString() : file && readFileSync(file, "utf8");
  if (text === undefined) throw new Error("set HCLOUD_CLUSTER_CONFIG or HCLOUD_CLUSTER_CONFIG_FILE");
  const config = check("cluster config", clusterConfig, JSON.parse(text));
  if (Object.keys(config.nodeConfigs).length === 0) throw new Error("nodeConfigs is empty");
  const groups = specs.map((spec): Group => {
    const settings = config.nodeConfigs[spec.name];
    if (settings === undefined) throw new Error(`nodeConfigs has no entry for the group ${spec.name}`);
    return {
      ...{ ...spec, ...settings },
      imagesForArch: settings.imagesForArch ?? config.imagesForArch,
      subnetIPRange: settings.subnetIPRange || config.defaultSubnetIPRange,
    };
  });
  return { ...variables, groups };
}
