import { z } from "zod";
import { nonce, nothing, owner, type StepDefinition } from "../host/definition";
import { objectReference } from "../plan/k3s/manifests";
import { Role } from "../plan/nodes/pools";

const names = z.array(z.string());
const count = z.number().int().nonnegative();
const role = z.enum(["server", "agent"]);
const revision = z.string().regex(/^[\da-f]{16}$/);
const restore = z.object({ id: z.string(), snapshot: z.string().optional() });
const config = z.record(z.string(), z.unknown());
const byArchitecture = z.object({ amd64: z.string(), arm64: z.string() });

const host = z.object({
  /** A digest, which tells two hosts of one name apart. */
  host: z.string(),
  /** Whether it is a Robot server. */
  robot: z.literal(true).optional(),
});
export type HostMarks = z.input<typeof host>;
const hosts = z.record(z.string(), host);

/** For the steps that put k3s on a node. */
const install = z.object({
  role,
  owner,
  version: z.string(),
  downloads: byArchitecture,
  sha256: byArchitecture.partial().optional(),
  interface: z.string(),
  networkUnit: z.string().optional(),
  smallestMtu: z.number().optional(),
  awaitReady: z.boolean(),
  /** The mode of each, by path. */
  files: z.record(z.string(), z.string()),
  fallbackResolvers: z.array(z.string()).readonly(),
  timeout: z.number(),
  rebootGeneration: count,
  certificateGeneration: count,
  /** These two only for a control plane, and only above 0. */
  tokenGeneration: count.optional(),
  encryptionKeyGeneration: count.optional(),
  restore: restore.optional(),
  config,
  /** The keys of config.yaml that are in the input, since their values are secret. */
  secretConfig: names.optional(),
  /** For a worker: a digest of the control planes' settings that it fetches when it starts. */
  fetched: z.string().optional(),
});
const installInput = z.object({ files: z.record(z.string(), z.string()), config });
export type InstallSettings = z.input<typeof install>;
export type InstallInput = z.input<typeof installInput>;

/** For the steps that look at the whole cluster. */
const cluster = z.object({
  cluster: z.string(),
  owner,
  timeout: z.number(),
  discardLocalVolumes: names,
  /** Only where there is a join loop: how long repair is paused for, and a digest of the plan. */
  update: z.object({ seconds: z.number(), digest: z.string().optional() }).optional(),
});
export type ClusterSettings = z.input<typeof cluster>;

const report = z.object({ datastore: z.boolean(), founded: z.boolean() });

export const ADMIT = {
  script: "k3s/admit.sh",
  settings: cluster.extend({
    role,
    version: z.string(),
    tokenGeneration: count.optional(),
    restore: restore.optional(),
    /** The control planes' settings that a new node of this role has to agree with. */
    shared: z.record(z.string(), names).optional(),
  }),
  input: z.object({ nodes: hosts }),
  once: nothing,
  result: report.extend({ nonce, restores: names }),
} satisfies StepDefinition;

export const BOOTSTRAP = {
  script: "k3s/found.sh",
  settings: install.extend({
    others: z.array(report.extend({ name: z.string(), url: z.string() })),
    reinstall: z.object({ releases: names, secrets: names }).partial().optional(),
  }),
  input: installInput,
  once: nothing,
  result: z.object({ founded: z.boolean() }),
} satisfies StepDefinition;

const staged = z.object({
  revision,
  nonce,
  /** Whether the revision has another version of k3s than the one that runs. */
  upgrade: z.boolean(),
});

export const JOIN = {
  script: "k3s/join.sh",
  settings: install.extend({
    /** Only in states from before there was a runtime, when the input held the scripts: their digest. */
    scripts: z.string().optional(),
  }),
  input: installInput,
  once: z.object({ servers: names.optional() }),
  result: staged,
} satisfies StepDefinition;

export const KUBECONFIG = {
  script: "k3s/kubeconfig.sh",
  settings: z.object({ certificateGeneration: count, restore: restore.optional() }),
  input: nothing,
  once: nothing,
  result: z.object({
    authority: z.base64().min(1),
    user: z.object({ "client-certificate-data": z.base64().min(1), "client-key-data": z.base64().min(1) }),
  }),
} satisfies StepDefinition;

export const USERS = {
  script: "k3s/users.sh",
  settings: z.object({
    timeout: z.number(),
    /** The generation of each one's token. */
    users: z.record(z.string(), count),
    grants: z.array(
      z.object({
        binding: z.string(),
        kind: z.enum(["ServiceAccount", "Group"]),
        subject: z.string(),
        clusterRole: z.string(),
        namespaces: names.optional(),
      }),
    ),
    restore: restore.optional(),
  }),
  input: nothing,
  once: nothing,
  result: z.object({ tokens: z.record(z.string(), z.string().regex(/^[\w.-]+$/)) }),
} satisfies StepDefinition;

export const MANIFESTS = {
  script: "k3s/manifests.sh",
  settings: z.object({
    timeout: z.number(),
    /** Only for the reader of a preview. */
    objects: names,
    restore: restore.optional(),
  }),
  input: z.object({ manifests: z.record(z.string(), z.string()), objects: z.array(objectReference) }),
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

export const RESTORE_LOAD = {
  script: "k3s/restore.sh",
  settings: install.extend({ phase: z.literal("load"), restore, seenElsewhere: z.boolean() }),
  input: installInput.extend({ snapshotToken: z.string().optional() }),
  once: nothing,
  result: z.object({ loaded: z.boolean() }),
} satisfies StepDefinition;

export const RESTORE_CLEAR = {
  script: "k3s/restore.sh",
  settings: cluster.extend({ phase: z.literal("clear"), restore, loaded: z.boolean() }),
  input: nothing,
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

export const RESTORE_REVIVE = {
  script: "k3s/restore.sh",
  settings: install.extend({ ...cluster.shape, phase: z.literal("revive"), restore, loaded: z.boolean() }),
  input: installInput.extend({ nodes: hosts }),
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

/** What the rolling update checks a Node against. */
const expectation = staged.extend({
  reboot: count,
  internalIps: names.readonly(),
  externalIps: names.readonly(),
  providerId: z.string().optional(),
  /** Only the keys, to know which were removed. k3s sets the values. */
  labels: names,
  annotations: z.record(z.string(), z.string()).optional(),
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })),
});
export type Expectation = z.input<typeof expectation>;

export const ROLLING_UPDATE = {
  script: "k3s/roll.sh",
  settings: cluster.extend({
    drainSeconds: z.number(),
    bootSeconds: z.number(),
    /** One of the two. */
    maxUnavailable: count.optional(),
    maxUnavailablePercent: count.optional(),
    /** Only for the reader of a preview: those of all nodes, as `key=value`, cut short. */
    annotations: names.optional(),
    encryptionKeyGeneration: count.optional(),
    protect: z.boolean(),
    protectControlPlanes: z.boolean(),
    awaitReady: z.boolean(),
  }),
  input: z.object({ nodes: z.record(z.string(), expectation), admitted: z.array(nonce) }),
  once: nothing,
  result: z.object({ nonce }),
} satisfies StepDefinition;

const place = { name: z.string(), location: z.string() };

export const RETIRE = {
  script: "k3s/retire.sh",
  settings: cluster.extend({
    drainSeconds: z.number(),
    /** The node groups whose nodes stay. */
    groups: names.optional(),
    /** Only for `review`, which draws it. */
    topology: z
      .object({
        name: z.string(),
        mesh: z.boolean(),
        pools: z.array(
          z.object({
            ...place,
            role: z.enum(Role),
            serverType: z.string(),
            count,
            autoscale: z.object({ min: count, max: count }).optional(),
            behind: z.string().optional(),
            nodes: names,
          }),
        ),
        morePools: count,
        loadBalancers: z.array(z.object({ ...place, type: z.string() })),
        gateway: z.object({ serverType: z.string(), location: z.string() }).optional(),
        peers: names.optional(),
      })
      .optional(),
  }),
  input: z.object({ nodes: z.record(z.string(), z.literal(true)), rolled: nonce }),
  once: nothing,
  result: z.object({ wanted: names, groups: names.optional() }),
} satisfies StepDefinition;
