import type * as pulumi from "@pulumi/pulumi";
import type { CcmArgs } from "../addons/ccm";
import type { CiliumOptions } from "../addons/cilium";
import type { CsiArgs } from "../addons/csi";
import type { TraefikArgs } from "../addons/traefik";
import type { Bastion } from "../host/host";
import type { K3sChecksums, Maintenance, NodeFile, Restore, Timeouts } from "../k3s/types";
import type { AddressOwner } from "../plan/addons/ccm-values";
import type { IpFamily } from "../plan/base/families";
import type { Cni } from "../plan/k3s/config";
import type { Check } from "../plan/live/findings";
import type { Role } from "../plan/nodes/pools";
import type { ForeignHostArgs, GatewayArgs, PeerArgs } from "./reach-args";
import type { OidcArgs, UserArgs } from "./people-args";
import type { FloatingIpArgs, PoolVolumeArgs, SwapArgs } from "./pool-args";
import type { RobotAccount } from "../robot/account";
import type { RobotMachine } from "../robot/types";

/* eslint-disable @typescript-eslint/no-explicit-any -- Pulumi's analyser takes no `unknown` */

export const NetworkMode = { Mesh: "mesh", Private: "private" } as const;
export type NetworkMode = (typeof NetworkMode)[keyof typeof NetworkMode];

export interface AutoscaleArgs {
  /** So many nodes are kept, needed or not. Default: 0. */
  min?: number;
  /** At least 1. */
  max: number;
}

/** The cluster autoscaler, which runs if a pool has `autoscale`. */
export interface AutoscalerArgs {
  /** Of the chart. Default: 9.59.0. */
  version?: string;
  /** A Helm repository with the chart. Default: the Kubernetes project's. */
  repository?: string;
  /** Of the program, from 1.36.0 on. Its minor version should be that of Kubernetes. Default: 1.36.1. */
  release?: string;
  /** How often it looks at the cluster. Default: 10. */
  scanSeconds?: number;
  /** How long a new server has to join, before it is deleted. Default: 900. */
  provisionSeconds?: number;
  /** How long a node must be unneeded, before it is removed. Default: 600. */
  unneededSeconds?: number;
  /** The same for a node that is not Ready. Default: 1200. */
  unreadySeconds?: number;
  /** How long no node is removed after one was added. Default: 600. */
  delayAfterAddSeconds?: number;
  /** Merged into the chart's values. One that contradicts the plan is refused. */
  values?: Record<string, any>;
  /** A Cloud API token of the servers' project, for repair too. Default: the one that the CCM has. */
  token?: pulumi.Input<string>;
}

/** Powers on or resets, once, a Cloud worker that stays NotReady. If that does not help, an autoscaled one is replaced. */
export interface RepairArgs {
  enabled: boolean;
  /** How long a node must be NotReady, before its restart and again after it. At least 30. Default: 300. */
  afterSeconds?: number;
}

/** Cloud servers of one kind. A change of `serverType`, `location`, `image` or `generation` makes new nodes, and then retires the old. */
export interface PoolArgs {
  /** Such as `cpx22`, or `cax21` for Arm. For new servers, a preview checks that Hetzner has it in stock. */
  serverType: string;
  /** fsn1, nbg1, hel1, ash, hil or sin. */
  location: string;
  /** Default: 1. */
  count?: number;
  /** For workers, in place of `count`: the cluster autoscaler buys and deletes the servers. Adding or removing it makes new nodes, and then retires the old. */
  autoscale?: AutoscaleArgs;
  /** `debian-N`, `ubuntu-N.N`, or the ID of a snapshot of one. Default: debian-12. */
  image?: string;
  /** Of the Nodes. Those that a kubelet may not set are refused. */
  labels?: Record<string, string>;
  /** Of the Nodes, at most 16 KiB. A change restarts nothing, and one that leaves the map is removed. */
  annotations?: Record<string, string>;
  /** Each as `key=value:Effect`. */
  taints?: string[];
  /** Keys of k3s's config.yaml for this pool. */
  k3sConfig?: Record<string, any>;
  /** Raise it to replace the pool's nodes. Default: 0. */
  generation?: number;
  /** Raise it to drain and reboot the pool's nodes in turn. Default: 0. */
  rebootGeneration?: number;
  /** Node numbers to leave out. The pool keeps its count: `count: 3, skip: [2]` gives nodes 1, 3 and 4. */
  skip?: number[];
  /** Whether new servers go into spread placement groups, ten to a group. All control planes share one. Default: true, but for an autoscaled pool whose `max` is over 10. */
  spread?: boolean;
  /** Names from the cluster's `publicAddresses`. Node number N has the Nth. Default: each server has its own, which goes with it. */
  publicAddresses?: string[];
  /** With `false`, its servers have no public address in either family, and need the `gateway`. A change makes new nodes, and then retires the old. All autoscaled pools must agree. Default: true. */
  publicNetwork?: boolean;
  /** Default: none. */
  swap?: SwapArgs;
  /** By a name of your choice, at most 16. Another name is another volume. Not with `autoscale`. */
  volumes?: Record<string, PoolVolumeArgs>;
  /** Installed from the distribution before k3s. One that leaves the list stays installed. */
  packages?: string[];
  /** Set at once and at every boot. One that leaves the map gets its earlier value back. */
  sysctls?: Record<string, string>;
  /** Runs as root before k3s is installed, and again whenever it changes. It is kept secret. */
  setupScript?: pulumi.Input<string>;
}

/** None of this can change once the cluster exists. */
export interface NetworkArgs {
  /** `mesh` (the default): WireGuard between public addresses. `private`: a Hetzner Network. */
  mode?: NetworkMode;
  /** Who initialises Nodes. On a mesh, `k3s` (the default), or `hcloud` for Hetzner's CCM, which leaves them only public addresses. In a private cluster it is `hcloud`. */
  addressOwner?: AddressOwner;
  /** `["ipv4"]` (the default), or on a mesh both families in either order. */
  ipFamilies?: IpFamily[];
  /** One for each family, like the next two. In IPv4, from /8 to /24. Default: 10.64.0.0/10 on a mesh, 10.0.0.0/16 for a Network, and a unique local /64. In an existing Network, a part of it that is free. */
  nodeCidrs?: string[];
  /** Each node takes a /24 and a /64. Default: 10.128.0.0/12, and a unique local /52. */
  podCidrs?: string[];
  /** In IPv4, from /12 to /28. Default: 10.43.0.0/16, and a unique local /112. */
  serviceCidrs?: string[];
  /** Between nodes, for a path that is narrower than Hetzner's links. Default: what those carry. */
  mtu?: number;
  /** Of an existing Network. Default: a new one. */
  id?: pulumi.Input<string>;
  /** Joins Robot servers to the Network. */
  vSwitch?: ClusterVSwitchArgs;
}

export interface ClusterVSwitchArgs {
  /** From 4000 to 4091. */
  vlan: number;
  /** Of an existing vSwitch. Default: a new one. */
  id?: pulumi.Input<string>;
  /** Its part of `nodeCidrs`. Default: the second quarter. */
  cidr?: string;
  /** Whether the existing Network has that subnet for the existing vSwitch already. Default: false. */
  coupled?: boolean;
}

export interface RobotNodeArgs extends RobotMachine {
  /** Default: worker. */
  role?: Role;
  /** Default: `<cluster>-robot-<server number>`. It cannot change. */
  nodeName?: string;
  /** Its address on the vSwitch or the mesh. Default: the one that it has on the VLAN, or else a planned one. */
  privateIp?: string;
  /** Whether it gets a host firewall with the rules of the Cloud servers. Default: true. */
  firewall?: boolean;
  /** Of its Node. */
  labels?: Record<string, string>;
  /** Of the Nodes, at most 16 KiB. A change restarts nothing, and one that leaves the map is removed. */
  annotations?: Record<string, string>;
  /** Each as `key=value:Effect`. */
  taints?: string[];
  /** Keys of k3s's config.yaml for this server. */
  k3sConfig?: Record<string, any>;
  /** Raise it to drain and reboot the server. Default: 0. */
  rebootGeneration?: number;
  /** Installed from the distribution before k3s. One that leaves the list stays installed. */
  packages?: string[];
  /** Set at once and at every boot. One that leaves the map gets its earlier value back. */
  sysctls?: Record<string, string>;
  /** Runs as root before k3s is installed, and again whenever it changes. It is kept secret. */
  setupScript?: pulumi.Input<string>;
}

export interface RobotArgs extends RobotAccount {
  /** By a name of your choice, which can change. */
  servers?: Record<string, RobotNodeArgs>;
}

export interface ApiLoadBalancerArgs {
  /** Such as `fsn1`. */
  location: string;
  /** Default: lb11. */
  type?: string;
}

export interface ClusterLoadBalancerArgs extends ApiLoadBalancerArgs {
  /** Whether it tells the backends the client's address, which they must then expect. Default: only if it is Traefik's. */
  proxyProtocol?: boolean;
  /** Shown as its Service's address, instead of the IP addresses. */
  hostname?: string;
}

export interface ClusterFile extends NodeFile {
  /** Default: all nodes. */
  role?: Role;
}

export interface K3sArgs {
  /** Such as `v1.36.5+k3s1`. There is no default, since one would upgrade clusters unasked. */
  version: string;
  /** Serves `k3s`, `k3s-arm64` and `sha256sum-<arch>.txt` under `<mirror>/<version>/`. No credentials in the URL. Default: k3s's releases on GitHub. */
  mirror?: string;
  /** Pins the binary itself. Default: the sums that the mirror lists. */
  sha256?: K3sChecksums;
  /** It cannot change. With `none`, you install one. Default: flannel. */
  cni?: Cni;
  cilium?: CiliumOptions;
  /** Whether to apply k3s's CIS hardening guide. Default: false. */
  hardened?: boolean;
  /** Whether etcd, the controller manager and the scheduler serve their metrics on the node network. A change restarts the control planes. Default: false. */
  controlPlaneMetrics?: boolean;
  /** Whether k3s's local-path provisioner runs. Default: true. */
  localStorage?: boolean;
  /** Default: true, but for the address owner `hcloud` on a mesh. */
  metricsServer?: boolean;
  /** By absolute path. */
  files?: Record<string, ClusterFile>;
  /** Keys of k3s's config.yaml for all nodes. Lists are appended; a value that contradicts the plan is refused. */
  config?: Record<string, any>;
  /** The same, for control planes. */
  controlPlaneConfig?: Record<string, any>;
  /** The same, for workers. */
  workerConfig?: Record<string, any>;
}

export interface RegistryLogin {
  username: pulumi.Input<string>;
  password: pulumi.Input<string>;
}

export interface RegistriesArgs {
  /** By a registry's host, or `*` for all: the URLs to try before it. */
  mirrors?: Record<string, string[]>;
  /** By the host of a registry or a mirror, with its port if the URL has one. */
  credentials?: Record<string, RegistryLogin>;
  /** Whether nodes fetch images from each other first, over the node network. Default: false. */
  embedded?: boolean;
  /** Merged into k3s's registries.yaml, for TLS and rewrites. */
  values?: Record<string, any>;
}

/** An IPv4 address that is kept while it is in the spec, whatever becomes of its server. */
export interface PublicAddressArgs {
  /** It cannot change. */
  location: string;
}

export const Protocol = { Tcp: "tcp", Udp: "udp" } as const;
export type Protocol = (typeof Protocol)[keyof typeof Protocol];

/** Opens ports on every node that has a public address. */
export interface AccessRule {
  /** Default: tcp. */
  protocol?: Protocol;
  /** One port, or `first-last`. */
  port: string;
  /** Addresses or CIDRs. */
  sources: string[];
  /** Default: all nodes. */
  role?: Role;
}

export interface ApiArgs {
  /** A DNS name that you point at the control planes. It goes into the certificate and the kubeconfig. */
  hostname?: string;
  /** The kubeconfig's `proxy-url`, such as `socks5://localhost:1080`. */
  proxyUrl?: string;
  /** A public load balancer before the control planes, for the certificate and the kubeconfig. It cannot be combined with `access.api`. */
  loadBalancer?: ApiLoadBalancerArgs;
  oidc?: OidcArgs;
}

/** Who may connect from outside, as addresses or CIDRs. `[]` is closed. */
export interface AccessArgs {
  /** Default: everyone, with a warning. */
  ssh?: string[];
  /** Default: everyone, with a warning. */
  api?: string[];
  /** For TCP and UDP. Default: nobody. */
  nodePorts?: string[];
  /** By a name of your choice. */
  rules?: Record<string, AccessRule>;
  /** By a name of your choice, at most 200. With one, `ssh` and `api` can be `[]`. A private cluster needs a `gateway` for them. */
  peers?: Record<string, PeerArgs>;
  /** By name. Each gets a kubeconfig, which stops working in the update that removes them. */
  users?: Record<string, UserArgs>;
  /** From which each peer's key picks its address. A change gives every peer a new file. Default: 10.44.0.0/16. */
  peerCidr?: string;
}

export interface SshArgs {
  /** Your own public keys, which may log in as root on every node. One that leaves the list is removed. */
  authorizedKeys?: string[];
  bastion?: Bastion;
}

/** Scheduled snapshots of etcd, which each control plane uploads to S3-compatible storage. */
export interface BackupsArgs {
  /** Such as `fsn1.your-objectstorage.com`. */
  endpoint: string;
  /** It must exist. */
  bucket: string;
  /** Default: us-east-1. */
  region?: string;
  /** Default: the cluster's name. */
  folder?: string;
  accessKey: pulumi.Input<string>;
  secretKey: pulumi.Input<string>;
  /** Five cron fields, or the likes of `@daily` and `@every 2h`. Default: every six hours. */
  schedule?: string;
  /** How many scheduled snapshots are kept. Default: 28. */
  retention?: number;
}

/** What is asked of Hetzner, the mirror and the bucket before a server is bought. */
export interface ChecksArgs {
  /** The checks to leave out. With `stock`, a type that is sold out is ordered anyway. Default: none. */
  skip?: Check[];
}

export interface ClusterMaintenance extends Maintenance {
  /** Raise it, by four at most, to rotate the key with which the stack logs in to its servers. Default: 0. */
  sshKeyGeneration?: number;
  /** On a mesh: raise it to give every node a new WireGuard key. Default: 0. */
  wireGuardKeyGeneration?: number;
}

export interface ClusterRestore extends Restore {
  /** What `maintenance.tokenGeneration` was when the snapshot was taken. Default: what it is now. */
  tokenGeneration?: number;
}

export interface ClusterArgs {
  /** The prefix of everything at Hetzner. It cannot change. Default: `<resource name>-<stack>`, which in the root project is `k3s-<stack>`. */
  name?: string;
  k3s: K3sArgs;
  /** Pools by name. One node, or three or five to survive a failure; at most 10. */
  controlPlanes?: Record<string, PoolArgs>;
  /** Pools by name. A cluster may have 2,000 nodes in all, counting each `autoscale.max`. */
  workers?: Record<string, PoolArgs>;
  /** If not, they get the taint `node-role.kubernetes.io/control-plane:NoSchedule`. Default: only when there are no workers. */
  scheduleOnControlPlanes?: boolean;
  /** Whether removing a control plane and destroying the cluster are refused. Default: false. */
  protectControlPlanes?: boolean;
  /** The control plane, or its pool, that runs the cluster-wide steps. Name another while that one is down. Default: the first by name. */
  coordinator?: string;
  robot?: RobotArgs;
  /** On a mesh: workers that are not Hetzner's, by name. Another name is another node. */
  hosts?: Record<string, ForeignHostArgs>;
  /** In a private cluster: the NAT and bastion of pools with `publicNetwork: false`, and where `access.peers` end. */
  gateway?: GatewayArgs;
  network?: NetworkArgs;
  /** By name. Each outlives the Services that are bound to it. */
  loadBalancers?: Record<string, ClusterLoadBalancerArgs>;
  /** By name, for pools to use. */
  publicAddresses?: Record<string, PublicAddressArgs>;
  /** By name. */
  floatingIps?: Record<string, FloatingIpArgs>;
  /** YAML by a name of your choice, at most 2 MB and 500 objects. It is applied once all nodes are up, and kept secret. An object that leaves it is deleted. */
  manifests?: Record<string, pulumi.Input<string>>;
  ccm?: CcmArgs;
  /** Hetzner's volumes. Default: none. */
  csi?: CsiArgs;
  /** Default: off. */
  traefik?: TraefikArgs;
  autoscaler?: AutoscalerArgs;
  /** Default: off. */
  repair?: RepairArgs;
  registries?: RegistriesArgs;
  /** Whether every node installs security updates daily. They never reboot it. Default: as its system has it. */
  securityUpdates?: boolean;
  api?: ApiArgs;
  access?: AccessArgs;
  ssh?: SshArgs;
  checks?: ChecksArgs;
  timeouts?: Timeouts;
  maintenance?: ClusterMaintenance;
  backups?: BackupsArgs;
  restore?: ClusterRestore;
  /** Default: `hcloud:token`, or else HCLOUD_TOKEN. */
  hcloudToken?: pulumi.Input<string>;
  /** At least 32 random characters, from which the tokens and SSH keys are derived. It cannot change. Default: 32 random bytes. */
  secret?: pulumi.Input<string>;
}
