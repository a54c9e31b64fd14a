import type * as pulumi from "@pulumi/pulumi";
import type { CcmOptions } from "./addons/ccm";
import type { Bastion } from "./host/host";
import type { K3sChecksums, Timeouts } from "./k3s/types";
import type { AddressOwner } from "./plan/ccm-values";

/* eslint-disable @typescript-eslint/no-explicit-any -- Pulumi's analyser takes no `unknown` */

export const NetworkMode = { Mesh: "mesh", Private: "private" } as const;
export type NetworkMode = (typeof NetworkMode)[keyof typeof NetworkMode];

export const IpFamily = { Ipv4: "ipv4", Ipv6: "ipv6" } as const;
export type IpFamily = (typeof IpFamily)[keyof typeof IpFamily];

export const Cni = { Flannel: "flannel", Cilium: "cilium", None: "none" } as const;
export type Cni = (typeof Cni)[keyof typeof Cni];

/** Cloud servers of one kind. A change of `serverType`, `location`, `image` or `generation` makes new nodes, and then retires the old. */
export interface PoolArgs {
  /** Such as `cx23`, or `cax21` for Arm. */
  serverType: string;
  /** fsn1, nbg1, hel1, ash, hil or sin. */
  location: string;
  /** Default: 1. */
  count?: number;
  /** A Debian or Ubuntu image, or the ID of a snapshot of one. Default: debian-12. */
  image?: string;
  /** Of the Nodes. */
  labels?: Record<string, string>;
  /** Each as `key=value:Effect`. */
  taints?: string[];
  /** Keys of k3s's config.yaml for this pool. */
  k3sConfig?: Record<string, any>;
  /** Raise it to replace the pool's nodes. Default: 0. */
  generation?: number;
  /** Node numbers to leave out. The pool keeps its count, with the next free numbers. */
  skip?: number[];
  /** Whether new servers go into spread placement groups. Default: true. */
  spread?: boolean;
}

/** None of this can change once the cluster exists. */
export interface NetworkArgs {
  /** Only `mesh`, the default, is supported yet: WireGuard between public addresses. */
  mode?: NetworkMode;
  /** Who initialises Nodes. Only `k3s`, the default, is supported yet. */
  addressOwner?: AddressOwner;
  /** Only `["ipv4"]`, the default, is supported yet. */
  ipFamilies?: IpFamily[];
  /** Default: 10.64.0.0/10. */
  nodeCidrs?: string[];
  /** Each node takes a /24. Default: 10.128.0.0/12. */
  podCidrs?: string[];
  /** Default: 10.43.0.0/16. */
  serviceCidrs?: string[];
}

export interface K3sArgs {
  /** Such as `v1.36.5+k3s1`. There is no default, since one would upgrade clusters unasked. */
  version: string;
  /** Serves `<mirror>/<version>/k3s` and the checksums beside it. Default: k3s's releases on GitHub. */
  mirror?: string;
  /** Default: the sums that the mirror lists. */
  sha256?: K3sChecksums;
  /** Only `flannel`, the default, is supported yet. */
  cni?: Cni;
  /** Keys of k3s's config.yaml for all nodes. Lists are appended; a value that contradicts the plan is refused. */
  config?: Record<string, any>;
  /** The same, for control planes. */
  controlPlaneConfig?: Record<string, any>;
  /** The same, for workers. */
  workerConfig?: Record<string, any>;
}

export interface CcmArgs extends CcmOptions {
  /** Default: true. */
  enabled?: boolean;
}

export interface ApiArgs {
  /** A DNS name that you point at the control planes. It goes into the certificate and the kubeconfig. */
  hostname?: string;
  /** The kubeconfig's `proxy-url`, such as `socks5://localhost:1080`. */
  proxyUrl?: string;
}

/** Who may connect from outside, as addresses or ranges. `[]` is closed. */
export interface AccessArgs {
  /** Default: everyone, with a warning. */
  ssh?: string[];
  /** Default: everyone, with a warning. */
  api?: string[];
  /** Default: nobody. */
  nodePorts?: string[];
}

export interface SshArgs {
  /** Your own public keys, which may log in as root on every node. */
  authorizedKeys?: string[];
  bastion?: Bastion;
}

export interface ClusterArgs {
  /** The prefix of everything at Hetzner. It cannot change. Default: `<resource name>-<stack>`. */
  name?: string;
  k3s: K3sArgs;
  /** Pools by name. One node, or three or five to survive a failure. */
  controlPlanes: Record<string, PoolArgs>;
  /** Pools by name. */
  workers?: Record<string, PoolArgs>;
  /** Default: only when there are no workers. */
  scheduleOnControlPlanes?: boolean;
  /** The control plane, or its pool, that runs the cluster-wide steps. Default: the first by name. */
  coordinator?: string;
  network?: NetworkArgs;
  ccm?: CcmArgs;
  api?: ApiArgs;
  access?: AccessArgs;
  ssh?: SshArgs;
  timeouts?: Timeouts;
  /** Default: the hcloud provider's own configuration, or HCLOUD_TOKEN. */
  hcloudToken?: pulumi.Input<string>;
  /** At least 32 random characters, from which the tokens and SSH keys are derived. It cannot change. Default: a new one. */
  secret?: pulumi.Input<string>;
}
