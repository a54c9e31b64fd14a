export {
  type CcmArgs,
  type CcmOptions,
  HetznerCcm,
  type HetznerCcmArgs,
  type RobotCredentials,
} from "./addons/ccm";
export { Cilium, type CiliumArgs, type CiliumOptions } from "./addons/cilium";
export { type CsiArgs, type CsiOptions, HetznerCsi, type HetznerCsiArgs } from "./addons/csi";
export type { TraefikArgs } from "./addons/traefik";
export { LoadBalancer, type LoadBalancerArgs, type LoadBalancerNetwork } from "./cloud/load-balancer";
export { PrivateNetwork, type PrivateNetworkArgs, type VSwitchCoupling } from "./cloud/network";
export { CloudPool, type CloudPoolArgs, type LentAddress, type PoolNetwork } from "./cloud/pool";
export { Cluster, type ClusterLoadBalancer, type ClusterNode, type SshAccess } from "./cluster/cluster";
export type { ClusterPeer } from "./cluster/access";
export * from "./cluster/args";
export type * from "./cluster/people-args";
export * from "./cluster/pool-args";
export type * from "./cluster/reach-args";
export type { Bastion, Host, HostSetup } from "./host/host";
export { type K3sCluster, K3sControlPlane, type K3sControlPlaneArgs } from "./k3s/control-plane";
export type {
  AddOnObjects,
  K3sChecksums,
  K3sNode,
  Maintenance,
  NodeFile,
  Restore,
  Timeouts,
} from "./k3s/types";
export { K3sWorkers, type K3sWorkersArgs } from "./k3s/workers";
export { type MeshHost, type MeshMember, WireGuardMesh, type WireGuardMeshArgs } from "./mesh/mesh";
export { AddressOwner } from "./plan/addons/ccm-values";
export { IpFamily } from "./plan/base/families";
export type { HeadStart } from "./plan/nodes/prefetch";
export { Cni } from "./plan/k3s/config";
export { Check } from "./plan/live/findings";
export { Role } from "./plan/nodes/pools";
export { RobotIpv6 } from "./plan/nodes/robot";
export type {
  GatewayOutline,
  LoadBalancerOutline,
  PoolBounds,
  PoolOutline,
  Topology,
} from "./plan/report/topology";
export { type LinkedHost, type LinkHost, PrivateLinks, type PrivateLinksArgs } from "./link/links";
export type { RobotAccount } from "./robot/account";
export { RobotServer, type RobotServerArgs } from "./robot/server";
export type * from "./robot/types";
export { VSwitch, type VSwitchArgs, type VSwitchServer } from "./robot/vswitch";
