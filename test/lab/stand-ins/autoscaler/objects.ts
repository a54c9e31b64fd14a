/** The Kubernetes objects that the autoscaler reads, and what it makes of them. */
import type { Flags } from "./flags";

export type Labels = Record<string, string>;
export type Quantities = Record<string, string>;

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: { kind: string; controller?: boolean }[];
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

interface Condition {
  type: string;
  status: string;
  reason?: string;
  lastTransitionTime?: string;
}

export interface Node {
  metadata: Metadata;
  spec: { providerID?: string; unschedulable?: boolean; taints?: Taint[] };
  status: { allocatable?: Quantities; conditions?: Condition[] };
}

export interface Selector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Container {
  resources?: { requests?: Quantities };
  ports?: { hostPort?: number; protocol?: string }[];
  restartPolicy?: string;
}

export interface AffinityTerm {
  labelSelector?: Selector;
  namespaces?: string[];
  topologyKey: string;
}

export interface Pod {
  metadata: Metadata;
  spec: {
    nodeName?: string;
    priority?: number;
    terminationGracePeriodSeconds?: number;
    containers: Container[];
    initContainers?: Container[];
    nodeSelector?: Labels;
    tolerations?: { key?: string; operator?: string; value?: string; effect?: string }[];
    affinity?: {
      nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: { nodeSelectorTerms: Selector[] } };
      podAntiAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: AffinityTerm[] };
    };
    volumes?: { name: string; hostPath?: object; emptyDir?: { medium?: string } }[];
  };
  status?: { phase?: string; conditions?: Condition[] };
}

export interface DaemonSet {
  metadata: Metadata;
  spec: { template: Pod };
}

export interface Budget {
  metadata: Metadata;
  spec: { selector?: Selector };
  status: { disruptionsAllowed: number };
}

/** A Node, real or imagined, with its pods. */
export interface Host {
  node: Node;
  pods: Pod[];
}

export const HOSTNAME = "kubernetes.io/hostname";
export const TO_BE_DELETED = "ToBeDeletedByClusterAutoscaler";
export const CANDIDATE = "DeletionCandidateOfClusterAutoscaler";
export const ANNOTATIONS = "cluster-autoscaler.kubernetes.io";

export function taintOf(node: Node, key: string): Taint | undefined {
  return node.spec.taints?.find((taint) => taint.key === key);
}

export function ageOf({ metadata }: { metadata: Metadata }, now: number): number {
  return now - Date.parse(metadata.creationTimestamp ?? "");
}

export function controllerOf(pod: Pod): string | undefined {
  return pod.metadata.ownerReferences?.find(({ controller }) => controller)?.kind;
}

/** DaemonSets' pods and static pods, which come and go with their node. */
export function belongsToNode(pod: Pod): boolean {
  return (
    controllerOf(pod) === "DaemonSet" ||
    pod.metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined
  );
}

export function isStartupTaint({ key }: Taint, flags: Flags): boolean {
  return (
    flags["startup-taint"].includes(key) ||
    ["startup-taint", "ignore-taint"].some((kind) => key.startsWith(`${kind}.${ANNOTATIONS}/`))
  );
}

const UNREADY_TAINTS = ["not-ready", "disk-pressure", "network-unavailable"].map(
  (name) => `node.kubernetes.io/${name}`,
);

export function isReady(node: Node, flags: Flags): boolean {
  const holds = (name: string): boolean =>
    node.status.conditions?.some(({ type, status }) => type === name && status === "True") ?? false;
  return (
    holds("Ready") &&
    !holds("DiskPressure") &&
    !holds("NetworkUnavailable") &&
    !node.spec.taints?.some((taint) => UNREADY_TAINTS.includes(taint.key) || isStartupTaint(taint, flags))
  );
}

/** The scheduler has tried it, and found no node. */
export function isUnschedulable(pod: Pod): boolean {
  const scheduled = pod.status?.conditions?.find(({ type }) => type === "PodScheduled");
  return !pod.spec.nodeName && !pod.metadata.deletionTimestamp && scheduled?.reason === "Unschedulable";
}
