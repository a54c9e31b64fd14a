import type * as pulumi from "@pulumi/pulumi";
import type { Host } from "../host/host";

/** A host, and the addresses that Kubernetes is to know it by. */
export interface K3sNode {
  host: Host;
  /** Of a control plane, as a WireGuardMesh gives it. What needs no new peer then runs while the mesh admits those. Default: `host`. */
  hostBeforeAdmission?: Host;
  /** Addresses on `interface`, at which all other nodes reach this one: one for each of the cluster's families, in their order. */
  nodeIps: pulumi.Input<pulumi.Input<string>[]>;
  /** Public addresses. The kubeconfig names a control plane by the host's address if that is among them or there are none, and else by the first. */
  externalIps?: pulumi.Input<pulumi.Input<string>[]>;
  /** Of a control plane that is reached through a proxy or a NAT: that address, for its certificate and the kubeconfig. */
  apiAddress?: pulumi.Input<string>;
  /** The interface that carries all traffic between nodes. */
  interface: pulumi.Input<string>;
  /** The systemd unit that makes that interface. k3s starts after it, and restarts with it. */
  networkUnit?: pulumi.Input<string>;
  /** Such as `hcloud://123`. It cannot change once the node has joined. */
  providerId?: pulumi.Input<string>;
  labels?: Record<string, pulumi.Input<string>>;
  /** Of the Node. A change restarts nothing. */
  annotations?: Record<string, string>;
  /** Each as `key=value:Effect`. */
  taints?: string[];
  /** Keys of k3s's config.yaml. One that holds an Output is kept secret. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Pulumi's analyser takes no `unknown`
  config?: Record<string, any>;
  /** By absolute path. They are written just before k3s starts, so a change restarts it. */
  files?: Record<string, NodeFile>;
  /** Raise it to drain and reboot this node. Default: 0. */
  rebootGeneration?: number;
}

export interface NodeFile {
  /** Kept secret, whether or not it is marked so. */
  content: pulumi.Input<string>;
  /** In octal. Default: "0600". */
  mode?: string;
}

/** SHA-256 sums of the k3s binary. */
export interface K3sChecksums {
  amd64?: string;
  arm64?: string;
}

/** How running nodes are changed. */
export interface Maintenance {
  /** How many workers restart, upgrade or reboot together. Control planes always go singly. Default: 1. */
  maxUnavailable?: number;
  /** The same as a share of the workers, from 1 to 100, rounded down to at least one. Fixed and autoscaled workers are counted apart. Give only one of the two. */
  maxUnavailablePercent?: number;
  /** Raise it to drain and reboot every node in turn. Default: 0. */
  rebootGeneration?: number;
  /** Raise it to renew the certificates of every node and of the kubeconfig. Default: 0. */
  certificateGeneration?: number;
  /** Raise it to rotate k3s's server token. For a K3sControlPlane, give another `token` with it. Default: 0. */
  tokenGeneration?: number;
  /** Raise it to rotate the key that encrypts Secrets. Each control plane restarts three times. Default: 0. */
  encryptionKeyGeneration?: number;
  /** Nodes or pools that may be retired although they hold local PersistentVolumes, whose data is then lost. */
  discardLocalVolumes?: string[];
}

/** Replaces the cluster's data, once. Give `snapshot` or `survivor`. */
export interface Restore {
  /** Its name in the backups' folder, or without backups among the coordinator's own; or its absolute path there. */
  snapshot?: string;
  /** Goes on from the coordinator's own data, after most control planes were lost. Default: false. */
  survivor?: boolean;
  /** Raise it to do the same restore again. Default: 0. */
  generation?: number;
}

/** What the stack itself installs in kube-system. */
export interface AddOnObjects {
  releases?: string[];
  secrets?: string[];
}

/** Deadlines, in seconds. */
export interface Timeouts {
  /** About how long a new server may take to answer on SSH. Default: 300. */
  connectSeconds?: number;
  /** For each reboot, and each boot while a Robot server is installed. Default: 900. */
  bootSeconds?: number;
  /** For each wait while a node joins or restarts. Default: 600. */
  joinSeconds?: number;
  /** For draining one node. Default: 600. */
  drainSeconds?: number;
}
