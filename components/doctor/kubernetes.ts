/** The parts of Kubernetes's objects that the doctor reads. */
import type { Labels } from "../plan/base/labels";
import type { Family } from "./ip";

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  creationTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
}

interface Condition {
  type: string;
  status: string;
  reason?: string;
}

export interface KubeNode {
  metadata: Metadata;
  spec?: { providerID?: string; podCIDRs?: string[]; taints?: { key: string; value?: string }[] };
  status?: { addresses?: { type: string; address: string }[]; conditions?: Condition[] };
}

export interface Service {
  metadata: Metadata;
  spec: {
    type?: string;
    clusterIP?: string;
    ipFamilies?: Family[];
    loadBalancerClass?: string;
    externalTrafficPolicy?: string;
    ports?: { port: number; protocol?: string }[];
  };
  status?: { loadBalancer?: { ingress?: { ip?: string; ipMode?: string }[] } };
}

export interface EndpointSlice {
  metadata: Metadata;
  endpoints?: unknown[] | null;
}

export interface KubeEvent {
  involvedObject: { kind?: string; name?: string; namespace?: string };
  reason?: string;
  /** Anyone may write one, so it is matched and never printed. */
  message?: string;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

export interface Reference {
  name: string;
  optional?: boolean;
}

export interface Container {
  image?: string;
  command?: string[];
  args?: string[];
  env?: {
    name: string;
    value?: string;
    valueFrom?: { secretKeyRef?: Reference & { key: string }; configMapKeyRef?: Reference & { key: string } };
  }[];
  volumeMounts?: { mountPath: string }[];
  envFrom?: { prefix?: string; secretRef?: Reference; configMapRef?: Reference }[];
}

/** A Deployment or a DaemonSet. */
export interface Workload {
  kind: string;
  metadata: Metadata;
  spec: {
    replicas?: number;
    selector?: { matchLabels?: Labels };
    template: { spec: { containers: Container[]; nodeSelector?: Labels } };
  };
  status?: { readyReplicas?: number; numberReady?: number };
}

export interface Pod {
  spec?: { nodeName?: string };
  status?: {
    phase?: string;
    conditions?: Condition[];
    containerStatuses?: { restartCount?: number; state?: { waiting?: { reason?: string } } }[];
  };
}

export interface Lease {
  metadata: Metadata;
  spec?: { holderIdentity?: string; renewTime?: string | null; leaseDurationSeconds?: number };
}

export function qualifiedName({ namespace, name }: Metadata): string {
  return `${namespace ?? "default"}/${name}`;
}

export function timeOf({ lastTimestamp, eventTime }: KubeEvent): number {
  return Date.parse(lastTimestamp ?? eventTime ?? "");
}

/** The CCM repeats an event at each retry, and its retries are at most 1,000 s apart. */
const EVENT_LIFE_MS = 20 * 60_000;

export function isCurrent(event: KubeEvent, now: number): boolean {
  return !(now - timeOf(event) > EVENT_LIFE_MS);
}

export function eventsCommand({ metadata: { namespace, name } }: Service): string {
  return `kubectl events --namespace ${namespace} --for service/${name}`;
}
