/** What a clean-up is told on its standard input. The state keeps it beside the script that reads it. */

export interface Protection {
  action: "protect" | "unprotect";
  /** Of a load balancer. */
  id: string;
}

export interface OfCluster {
  cluster: string;
  /** The keys of the labels. Each has the cluster's name as its value. */
  labels: { cluster: string; left: string; kept: string };
}

/** The three keys are in Base64. */
export type KubernetesAccess = Partial<Record<"server" | "ca" | "cert" | "key", string>>;

export interface Mark extends OfCluster {
  action: "mark";
  kubernetes: KubernetesAccess;
  /** Of those servers of the cluster that carry no label. */
  addresses: string[];
}

export interface Sweep extends OfCluster {
  action: "sweep";
}

export interface DeleteGroup {
  action: "delete-group";
  cluster: string;
  /** The autoscaler's node group. */
  group: string;
  /** The keys of the labels that have those two as their values. */
  labels: { cluster: string; group: string };
}

export interface StopAutoscaler {
  action: "stop-autoscaler";
  kubernetes: KubernetesAccess;
}

export type CleanUp = Protection | Mark | Sweep | DeleteGroup | StopAutoscaler;

/** The CCM's label on what it manages for a Service. */
export const SERVICE_LABEL = "hcloud-ccm/service-uid";
