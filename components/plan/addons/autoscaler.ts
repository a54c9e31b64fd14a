/** Kubernetes's cluster autoscaler, and the values of its chart. `plan` and `pulumi up` both get them from here. */
import coerce from "semver/functions/coerce";
import gte from "semver/functions/gte";
import type { z } from "zod";
import type { AddOn, NodeGroup } from "./add-on";
import { monitorWarnings } from "./definitions";
import { contradictions, CREDENTIALS_ANNOTATION, merge, tolerationsFor } from "./helm-values";
import * as f from "../base/fields";
import { CONTROL_PLANE_ROLE, parseTaints, type Taint } from "../base/labels";
import type { Path, Problem } from "../base/problems";
import { isMapping, type Mapping, toList } from "../base/values";
import { chartVersion, passThrough } from "../spec/common-fields";

export const AUTOSCALER_RELEASE = "cluster-autoscaler";
/** Holds the groups' configuration, and the IDs of what their servers are attached to. */
export const AUTOSCALER_SECRET = "cluster-autoscaler-hetzner";
/** Holds the Cloud API token of the autoscaler and the join loop. */
export const TOKEN_SECRET = "hetzner-k3s-token";
export const CONFIG_KEY = "cluster-config.json";
const CONFIG_FOLDER = "/etc/hetzner";

/** The first that gives servers labels of our choice, without which none could be told from another cluster's. */
const OLDEST_RELEASE = "1.36.0";
/** From 1.36 on, the autoscaler does not start without the API resource.k8s.io/v1. */
const OLDEST_KUBERNETES_MINOR = 34;

const section = f
  .section({
    version: chartVersion.default("9.59.0"),
    repository: f.url("https", "http").default("https://kubernetes.github.io/autoscaler"),
    release: chartVersion
      .refine((release) => gte(coerce(release) ?? OLDEST_RELEASE, OLDEST_RELEASE), {
        error: `before ${OLDEST_RELEASE}, the autoscaler cannot label its servers as this cluster's, so none of them could join`,
        params: { remedy: `Use ${OLDEST_RELEASE} or later, or leave it out` },
      })
      .default("1.36.1"),
    scanSeconds: f.integer(1, 3600).default(10),
    provisionSeconds: f.integer(60, 86_400).default(900),
    unneededSeconds: f.integer(0, 604_800).default(600),
    unreadySeconds: f.integer(0, 604_800).default(1200),
    delayAfterAddSeconds: f.integer(0, 604_800).default(600),
    values: passThrough,
    token: f.input.optional(),
  })
  .prefault({});
type Settings = z.output<typeof section>;

/** The autoscaler's flag for each timing of the spec. */
const TIMINGS = {
  scanSeconds: "scan-interval",
  provisionSeconds: "max-node-provision-time",
  unneededSeconds: "scale-down-unneeded-time",
  unreadySeconds: "scale-down-unready-time",
  delayAfterAddSeconds: "scale-down-delay-after-add",
} as const;

export interface AutoscalerFacts extends Pick<Settings, "release" | keyof typeof TIMINGS> {
  groups: readonly NodeGroup[];
  privateNetwork: boolean;
  cilium: boolean;
  controlPlanes: number;
  tolerations: readonly Taint[];
  /** The name of the Secret with the token. */
  tokenSecret: string;
  /** The Cloud API, where it is not Hetzner's usual one. */
  endpoint?: string;
  /** Changes with the token and the configuration, which it reads once. */
  credentialsDigest: string;
}

/** What the user may repeat, and not change. */
function fixedValues(facts: AutoscalerFacts): Mapping {
  const own = (key: string): Mapping => ({ name: AUTOSCALER_SECRET, key });
  const timings = Object.entries(TIMINGS).map(([key, flag]): [string, string] => [
    flag,
    `${facts[key as keyof typeof TIMINGS]}s`,
  ]);
  const isPublic = facts.groups.every(({ publicNetwork }) => publicNetwork);
  return {
    cloudProvider: "hetzner",
    fullnameOverride: AUTOSCALER_RELEASE,
    image: { tag: `v${facts.release}` },
    // No group holds a control plane, so it never removes the node that it runs on.
    nodeSelector: { [CONTROL_PLANE_ROLE]: "true" },
    podAnnotations: { [CREDENTIALS_ANNOTATION]: facts.credentialsDigest },
    // The join loop learns from that ConfigMap when to ask Hetzner for new servers.
    extraArgs: {
      "enforce-node-group-min-size": true,
      "write-status-configmap": true,
      ...Object.fromEntries(timings),
    },
    extraEnv: {
      HCLOUD_CLUSTER_CONFIG_FILE: `${CONFIG_FOLDER}/${CONFIG_KEY}`,
      ...(!isPublic && { HCLOUD_PUBLIC_IPV4: "false", HCLOUD_PUBLIC_IPV6: "false" }),
    },
    extraEnvSecrets: {
      HCLOUD_TOKEN: { name: facts.tokenSecret, key: "token" },
      // Hetzner refuses a firewall for a server without a public address.
      ...(isPublic && { HCLOUD_FIREWALL: own("firewall") }),
      HCLOUD_SSH_KEY: own("ssh-key"),
      ...(facts.privateNetwork && { HCLOUD_NETWORK: own("network") }),
    },
    extraVolumeSecrets: { config: { name: AUTOSCALER_SECRET, mountPath: CONFIG_FOLDER } },
  };
}

/** Values that the user may replace or add to. */
function defaultValues(facts: AutoscalerFacts): Mapping {
  const apart = {
    labelSelector: { matchLabels: { "app.kubernetes.io/instance": AUTOSCALER_RELEASE } },
    topologyKey: "kubernetes.io/hostname",
  };
  return {
    autoscalingGroups: facts.groups.map(({ name, min, max, serverType, location }) => ({
      name,
      minSize: min,
      maxSize: max,
      instanceType: serverType,
      region: location,
    })),
    // The pod of a control plane that dies is replaced only after five minutes, and a standby takes over in seconds.
    replicaCount: Math.min(2, facts.controlPlanes),
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
    updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
    tolerations: tolerationsFor(facts.tolerations),
    // CoreDNS may itself be waiting for a node.
    dnsPolicy: "Default",
    extraArgs: { v: 2, ...(facts.cilium && { "startup-taint_cilium": "node.cilium.io/agent-not-ready" }) },
    // The chart puts it between quotes as it is.
    ...(facts.endpoint && { extraEnv: { HCLOUD_ENDPOINT: JSON.stringify(facts.endpoint).slice(1, -1) } }),
  };
}

export function autoscalerValues(facts: AutoscalerFacts, overrides: Mapping): Mapping {
  return [defaultValues(facts), overrides, fixedValues(facts)].reduce(merge, {}) as Mapping;
}

/** Through these, it would buy servers that the join loop cannot admit, or escape a pause for a restore. */
const DECIDED_FLAGS = [
  ...["nodes", "cloud-provider", "namespace", "status-config-map-name"],
  ...["leader-elect", "leader-elect-resource-name"],
];
const DECIDED_VARIABLES = /^HCLOUD_(TOKEN|CLUSTER_CONFIG(_FILE)?|NETWORK|FIREWALL|SSH_KEY|PUBLIC_IPV[46])$/;

function keysOf(value: unknown): string[] {
  return Object.keys(isMapping(value) ? value : {});
}

function flagRemedy(flag: string): string {
  const field = Object.entries(TIMINGS).find(([, name]) => name === flag)?.[0];
  if (field !== undefined) return `Remove it, and use autoscaler.${field}`;
  return flag === "nodes" ? "Remove it, and set autoscale on a worker pool" : "Remove it";
}

/** The chart has several ways to give a flag or a variable, and the last one wins. */
function checkOtherWays(fixed: Mapping, overrides: Mapping, path: Path): Problem[] {
  const planned = keysOf(fixed.extraArgs);
  const flags = [
    ...keysOf(overrides.extraArgs)
      .filter((key) => !planned.includes(key))
      .map((key) => ({ at: ["extraArgs", key], flag: key.replace(/_.*/s, "") })),
    ...toList(overrides.customArgs).map((text, index) => ({
      at: ["customArgs", index],
      flag: typeof text === "string" ? text.replace(/^-+|=.*/gs, "") : "",
    })),
  ].filter(({ flag }) => planned.includes(flag) || DECIDED_FLAGS.includes(flag));
  const variables = ["extraEnv", "extraEnvSecrets", "extraEnvConfigMaps"].flatMap((way) =>
    keysOf(overrides[way])
      .filter((name) => DECIDED_VARIABLES.test(name) && !keysOf(fixed[way]).includes(name))
      .map((name) => ({ at: [way, name], flag: name })),
  );
  const groups =
    toList(overrides.autoscalingGroups ?? []).length > 0
      ? [{ at: ["autoscalingGroups"], flag: "nodes" }]
      : [];
  return [...flags, ...variables, ...groups].map(({ at, flag }) => ({
    path: [...path, ...at],
    cause: `this package manages the autoscaler's ${flag}`,
    remedy: flagRemedy(flag),
  }));
}

export function checkAutoscalerValues(facts: AutoscalerFacts, overrides: Mapping, path: Path): Problem[] {
  const fixed = fixedValues(facts);
  const contrary = contradictions(fixed, overrides, path, false).map((problem) => {
    const keys = problem.path.slice(path.length).join(".");
    if (keys.includes("HCLOUD_TOKEN")) return { ...problem, remedy: "Remove it, and use autoscaler.token" };
    if (keys === "image.tag") return { ...problem, remedy: "Remove it, and use autoscaler.release" };
    return { ...problem, remedy: flagRemedy(keys.replace(/^extraArgs\./, "")) };
  });
  return [...contrary, ...checkOtherWays(fixed, overrides, path)];
}

function checkVersions(release: string, k3sVersion: string): Record<"problems" | "warnings", Problem[]> {
  const [own, minor] = [release, k3sVersion].map((version) => coerce(version)?.minor ?? 0);
  if (own === minor) return { problems: [], warnings: [] };
  if ((minor ?? 0) < OLDEST_KUBERNETES_MINOR) {
    const cause = `autoscaling needs Kubernetes 1.${OLDEST_KUBERNETES_MINOR} or later, and this is 1.${minor}`;
    const remedy = "Upgrade k3s first, or use count instead of autoscale";
    return { problems: [{ path: ["k3s", "version"], cause, remedy }], warnings: [] };
  }
  const cause = `the autoscaler ${release} is tested only with Kubernetes 1.${own}, and this is 1.${minor}`;
  const remedy = `Use the same minor version for both, ${OLDEST_RELEASE} or later`;
  return { problems: [], warnings: [{ path: ["autoscaler", "release"], cause, remedy }] };
}

export const autoscaler: AddOn<Settings, AutoscalerFacts> = {
  schema: section,
  plan({ values, release, ...settings }, cluster) {
    if (cluster.nodeGroups.length === 0) return { problems: [], warnings: [] };
    const path = ["autoscaler", "values"];
    const { scanSeconds, provisionSeconds, unneededSeconds, unreadySeconds, delayAfterAddSeconds } = settings;
    const facts = {
      ...{ release, scanSeconds, provisionSeconds, unneededSeconds, unreadySeconds, delayAfterAddSeconds },
      groups: cluster.nodeGroups,
      privateNetwork: cluster.privateNetwork !== undefined,
      cilium: cluster.k3s.cni === "cilium",
      controlPlanes: cluster.controlPlanes,
      tolerations: [...parseTaints([`${CONTROL_PLANE_ROLE}:NoSchedule`]), ...cluster.controlPlaneTaints],
      tokenSecret: typeof cluster.tokenSecret === "string" ? cluster.tokenSecret : "<existing-secret>",
      credentialsDigest: "<credentials-digest>",
    };
    const versions = checkVersions(release, cluster.k3s.version);
    return {
      installation: {
        facts,
        values: autoscalerValues(facts, values),
        releases: [AUTOSCALER_RELEASE],
        secrets: [AUTOSCALER_SECRET],
      },
      problems: [...versions.problems, ...checkAutoscalerValues(facts, values, path)],
      warnings: [...versions.warnings, ...monitorWarnings(values, path)],
    };
  },
};
