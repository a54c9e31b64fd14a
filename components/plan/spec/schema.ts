import { z } from "zod";
import { addOnSchemas } from "../addons/list";
import { backupsSchema, restoreFields } from "../k3s/backups";
import { annotationsSchema } from "../nodes/annotations";
import * as f from "../base/fields";
import { bastionSchema, ipFamiliesSchema, passThrough, taint } from "./common-fields";
import { foreignHostFields } from "./foreign-schema";
import { grantFields } from "./grant-schema";
import { oidcSchema } from "../k3s/oidc";
import { hostSetupFields, swapSize } from "./host-setup";
import { registriesSchema } from "../k3s/registries";
import { Check } from "../live/findings";
import { robotCredentialFields, robotServerFields } from "./robot-schema";
import { type Deferrable, isDeferred, isMapping } from "../base/values";
import { wireGuardKey } from "./wireguard-key";

export const MAX_NODES = 2000;
const MOST_ROTATIONS = 1000;
export const DEFAULT_K3S_MIRROR = "https://github.com/k3s-io/k3s/releases/download";

const k3sVersion = f.textField('a k3s release, such as "v1.36.5+k3s1"', (text) => {
  const [, kubernetes, release] = /^v?(1\.\d+\.\d+(?:-rc\d+)?)(\+k3s\d+)?$/.exec(text.toLowerCase()) ?? [];
  if (kubernetes === undefined) return undefined;
  if (release !== undefined) return `v${kubernetes}${release}`;
  return new f.Rejection(`"${text}" names no k3s release`, `Add the release, as in "v${kubernetes}+k3s1"`);
});

const checksum = f.lowerCase("a SHA-256 sum of 64 hexadecimal digits", /^[0-9a-f]{64}$/);
const hostName = f.lowerCase(
  "a DNS name",
  /^(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.|$))+(?<!\.)$/,
);
const generation = f.integer(0, 1_000_000).default(0);
/** Each earlier generation is derived again, to be revoked or recognised. */
const keyGeneration = f.integer(0, MOST_ROTATIONS).default(0);
const seconds = f.integer(1, 86_400);

const location = f.lowerCase('a location, such as "fsn1"', /^[a-z][a-z0-9]{1,15}$/);

const serverType = f.lowerCase('a server type, such as "cpx22"', /^[a-z][a-z0-9-]{0,30}[a-z0-9]$/);
const image = f.lowerCase(
  'a Debian or Ubuntu image, such as "debian-12" or "ubuntu-24.04", or the ID of a snapshot of one',
  /^(debian-\d+|ubuntu-\d+\.\d+|\d+)$/,
);

/** What a pool, a Robot server and a foreign host all say about their Nodes. */
const nodeFields = {
  labels: f.map(z.preprocess((value) => value ?? "", f.text)).default({}),
  annotations: annotationsSchema,
  taints: f.list(taint).default([]),
  k3sConfig: passThrough,
  rebootGeneration: generation,
  ...hostSetupFields,
  setupScript: f.input.optional(),
};

const swap = f.section({
  size: swapSize,
  behavior: f.choice(["LimitedSwap", "NoSwap"]).default("LimitedSwap"),
});

const volume = f.section({
  size: f.integer(10, 10_240),
  mountPath: f.textField("an absolute path", (text) => text.replace(/(?<=.)\/+$/, "")),
  encrypted: f.boolean.default(false),
  reclaimPolicy: f.choice(["Retain", "Delete"]).default("Retain"),
});

const poolFields = f.section({
  serverType,
  location,
  count: f.integer(0, MAX_NODES).optional(),
  autoscale: f.section({ min: f.integer(0, MAX_NODES).default(0), max: f.integer(1, MAX_NODES) }).optional(),
  image: image.optional(),
  ...nodeFields,
  generation,
  skip: f.list(f.integer(1, 9999)).default([]),
  spread: f.boolean.optional(),
  publicAddresses: f.list(f.text).default([]),
  publicNetwork: f.boolean.default(true),
  swap: swap.optional(),
  volumes: f.map(volume).default({}),
});

/** The most servers that one of Hetzner's spread placement groups holds. */
export const SPREAD_LIMIT = 10;

/** `count` is that of the nodes which the stack makes, so an autoscaled pool has none. */
const pool = poolFields
  .superRefine(({ count, spread, autoscale }, context) => {
    const add = (key: string, message: string, remedy: string): void =>
      context.addIssue({ code: "custom", path: [key], message, params: { remedy } });
    if (autoscale && count !== undefined)
      add(
        "count",
        "the pool has autoscale too, which leaves the count to the autoscaler",
        "Keep one of the two",
      );
    if (autoscale && spread && autoscale.max > SPREAD_LIMIT) {
      const cause = `the autoscaler gives a pool one placement group, which holds ${SPREAD_LIMIT} of its ${autoscale.max} servers`;
      add("spread", cause, `Remove it, or use several pools with a max of ${SPREAD_LIMIT}`);
    }
  })
  .overwrite(({ count, spread, ...rest }) => ({
    ...rest,
    count: count ?? (rest.autoscale ? 0 : 1),
    spread: spread ?? (rest.autoscale?.max ?? 0) <= SPREAD_LIMIT,
  })) as z.ZodType<z.output<typeof poolFields> & { count: number; spread: boolean }>;

const role = f.choice(["worker", "controlPlane"]);
const robotServer = f.section({
  ...robotServerFields,
  ...nodeFields,
  role: role.default("worker"),
  nodeName: f.text.optional(),
  privateIp: f.ipv4.optional(),
  firewall: f.boolean.default(true),
});

const foreignHost = f.section({ ...foreignHostFields, ...nodeFields });

const peer = f.section({
  publicKey: wireGuardKey,
  tcpPorts: f.list(f.ports).default([]),
  udpPorts: f.list(f.ports).default([]),
});

const accessRule = f.section({
  protocol: f.choice(["tcp", "udp"]).default("tcp"),
  port: f.ports,
  sources: f.list(f.cidr),
  role: role.optional(),
});

const loadBalancerFields = {
  location,
  type: f.lowerCase('a type of load balancer, such as "lb11"', /^lb\d+$/).default("lb11"),
};
const loadBalancer = f.section({
  ...loadBalancerFields,
  proxyProtocol: f.boolean.optional(),
  hostname: hostName.optional(),
});

const content = z.custom<Deferrable<string>>((value) => typeof value === "string" || isDeferred(value), {
  error: "a file's content is required, as text",
  params: { remedy: "Give a string, or an Output of one" },
});
const manifest = z.custom<Deferrable<string>>((value) => typeof value === "string" || isDeferred(value), {
  error: "this is not text",
  params: { remedy: 'Give the YAML as one string. In a YAML file, put "|" after the name' },
});
const mode = f.field('a mode in quotes, such as "0644"', (value) =>
  typeof value === "string" && /^0?[0-7]{3}$/.test(value) ? value.slice(-3) : undefined,
);
/** A file, or only its content. */
const file = z.preprocess(
  (value) => (isMapping(value) ? value : { content: value }),
  f.section({ content, mode: mode.default("600"), role: role.optional() }),
);
export const filesSchema = f.map(file).default({});

export const cniSchema = f.choice(["flannel", "cilium", "none"]).default("flannel");
export const vlanSchema = f.integer(4000, 4091);

/** Where k3s comes from. */
export const releaseFields = {
  version: k3sVersion,
  mirror: f.url("https", "http").default(DEFAULT_K3S_MIRROR),
  sha256: f.section({ amd64: checksum.optional(), arm64: checksum.optional() }).prefault({}),
};

export const timeoutsSchema = f
  .section({
    connectSeconds: seconds.default(300),
    bootSeconds: seconds.default(900),
    joinSeconds: seconds.default(600),
    drainSeconds: seconds.default(600),
  })
  .prefault({});

export const maintenanceFields = {
  maxUnavailable: f.integer(1, MAX_NODES).optional(),
  maxUnavailablePercent: f.integer(1, 100).optional(),
  rebootGeneration: generation,
  certificateGeneration: generation,
  tokenGeneration: keyGeneration,
  encryptionKeyGeneration: keyGeneration,
  discardLocalVolumes: f.list(f.text).default([]),
};

/** A family without a CIDR gets its default. */
export const cidrsSchema = f.list(f.cidr).default([]);

const { cilium, ...addOns } = addOnSchemas;

export const specSchema = f.section({
  name: f.text.optional(),
  controlPlanes: f.map(pool).default({}),
  workers: f.map(pool).default({}),
  scheduleOnControlPlanes: f.boolean.optional(),
  protectControlPlanes: f.boolean.default(false),
  coordinator: f.text.optional(),
  network: f
    .section({
      mode: f.choice(["mesh", "private"]).default("mesh"),
      addressOwner: f.choice(["k3s", "hcloud"]).optional(),
      ipFamilies: ipFamiliesSchema,
      nodeCidrs: cidrsSchema,
      podCidrs: cidrsSchema,
      serviceCidrs: cidrsSchema,
      mtu: f.integer(1280, 9000).optional(),
      id: f.reference.optional(),
      vSwitch: f
        .section({
          vlan: vlanSchema,
          id: f.reference.optional(),
          cidr: f.cidr.optional(),
          coupled: f.boolean.default(false),
        })
        .optional(),
    })
    .prefault({}),
  k3s: f
    .section({
      ...releaseFields,
      cni: cniSchema,
      cilium,
      hardened: f.boolean.default(false),
      controlPlaneMetrics: f.boolean.default(false),
      localStorage: f.boolean.optional(),
      metricsServer: f.boolean.optional(),
      config: passThrough,
      controlPlaneConfig: passThrough,
      workerConfig: passThrough,
      files: filesSchema,
    })
    .prefault({}),
  ...addOns,
  api: f
    .section({
      hostname: hostName.optional(),
      proxyUrl: f.url("socks5", "https", "http").optional(),
      loadBalancer: f.section(loadBalancerFields).optional(),
      oidc: oidcSchema.optional(),
    })
    .prefault({}),
  access: f
    .section({
      ssh: f.list(f.cidr).optional(),
      api: f.list(f.cidr).optional(),
      nodePorts: f.list(f.cidr).optional(),
      rules: f.map(accessRule).default({}),
      peers: f.map(peer).default({}),
      users: f.map(f.section({ ...grantFields, generation })).default({}),
      peerCidr: f.cidr.default("10.44.0.0/16"),
    })
    .prefault({}),
  ssh: f
    .section({
      authorizedKeys: f.list(f.publicKey).default([]),
      bastion: bastionSchema.optional(),
    })
    .prefault({}),
  checks: f.section({ skip: f.list(f.choice(Object.values(Check))).default([]) }).prefault({}),
  timeouts: timeoutsSchema,
  maintenance: f
    .section({ ...maintenanceFields, sshKeyGeneration: keyGeneration, wireGuardKeyGeneration: keyGeneration })
    .prefault({}),
  repair: f.section({ enabled: f.boolean, afterSeconds: f.integer(30, 86_400).default(300) }).optional(),
  backups: backupsSchema.optional(),
  restore: f
    .section({ ...restoreFields, tokenGeneration: f.integer(0, MOST_ROTATIONS).optional() })
    .optional(),
  hcloudToken: f.input.optional(),
  secret: f.input.optional(),
  robot: f.section({ ...robotCredentialFields, servers: f.map(robotServer).default({}) }).prefault({}),
  hosts: f.map(foreignHost).default({}),
  gateway: f.section({ serverType, location, image: image.optional(), generation }).optional(),
  loadBalancers: f.map(loadBalancer).default({}),
  publicAddresses: f.map(f.section({ location })).default({}),
  floatingIps: f
    .map(f.section({ pool: f.text, location, family: f.choice(["ipv4", "ipv6"]).default("ipv4") }))
    .default({}),
  manifests: f.map(manifest).default({}),
  registries: registriesSchema.optional(),
  securityUpdates: f.boolean.default(false),
});

/** A spec with every default filled in, and every value in its clean form. */
export type Spec = z.output<typeof specSchema>;
export type PoolSpec = z.output<typeof pool>;
export type RobotServerSpec = z.output<typeof robotServer>;
export type ForeignHostSpec = z.output<typeof foreignHost>;
export type FileSpec = z.output<typeof file>;

/** The most nodes that a pool can have. */
export function sizeOf({ count, autoscale }: PoolSpec): number {
  return autoscale?.max ?? count;
}
