import type { AddOnPlans } from "./addons/add-ons";
import type { ClusterFacts } from "./k3s/config";
import type { FirewallRule } from "./network/firewall";
import type { PlannedGateway } from "./network/gateway";
import type { Mtu } from "./network/mtu";
import type { NetworkPlan } from "./network/network";
import type { PlannedPeer } from "./network/peers";
import type { PlannedLoadBalancer } from "./network/service-binding";
import type { AutoscaledPool } from "./nodes/autoscaled";
import type { PlannedHost } from "./nodes/foreign";
import type { PlannedNode } from "./nodes/nodes";
import type { Pool, Role } from "./nodes/pools";
import type { PlannedRobot } from "./nodes/robot";
import type { FileSpec, Spec } from "./spec/schema";

/** Every decision about a cluster. */
export interface Decisions {
  spec: Spec;
  cluster: ClusterFacts;
  network: NetworkPlan;
  pools: Pool[];
  robots: PlannedRobot[];
  hosts: PlannedHost[];
  gateway?: PlannedGateway;
  peers: PlannedPeer[];
  /** Those that the stack makes. */
  nodes: PlannedNode[];
  autoscaled: AutoscaledPool[];
  coordinator: string;
  mtu: Mtu;
  /** As `first-last`. */
  nodePorts: string;
  firewalls: Record<Role, FirewallRule[]>;
  loadBalancers: Record<string, PlannedLoadBalancer>;
  files: Record<string, FileSpec>;
  addOns: AddOnPlans;
}
