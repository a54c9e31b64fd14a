/** What the planner gives an add-on, and gets from it. The spec's schema imports the add-ons, so they cannot import it. */
import type { z } from "zod";
import type { AddressOwner } from "./ccm-values";
import type { IpFamily } from "../base/families";
import type { Taint } from "../base/labels";
import type { Problem } from "../base/problems";
import type { Deferrable, Mapping } from "../base/values";
import type { PlannedLoadBalancer } from "../network/service-binding";

/** An autoscaled pool. */
export interface NodeGroup {
  name: string;
  min: number;
  max: number;
  serverType: string;
  location: string;
  /** Whether its servers have public addresses. */
  publicNetwork: boolean;
}

/** The cluster, as far as it is planned before its add-ons. */
export interface Surroundings {
  k3s: { version: string; cni: string; hardened: boolean; localStorage: boolean };
  addressOwner: AddressOwner;
  families: readonly IpFamily[];
  nodeCidrs: readonly string[];
  podCidrs: readonly string[];
  /** Between nodes. */
  mtu: number;
  /** Absent on a mesh. It has an ID only if it exists already. */
  privateNetwork?: { id?: Deferrable<string>; zone: string; loadBalancerCidr: string };
  /** Over which the nodes talk. */
  interfaces: readonly string[];
  /** Whether the spec opens them to anyone. */
  nodePorts: boolean;
  loadBalancers: Record<string, PlannedLoadBalancer>;
  hasCloudServers: boolean;
  hasRobotServers: boolean;
  nodeGroups: readonly NodeGroup[];
  /** The Secret from which the autoscaler takes its token. */
  tokenSecret: Deferrable<string>;
  controlPlanes: number;
  /** Add-ons are installed before any worker joins, so they have to fit on a control plane. The usual taint is left out. */
  controlPlaneTaints: readonly Taint[];
}

export interface Installation<Facts> {
  /** For its component. */
  facts: Facts;
  /** Of its chart. `plan --json` prints them as `<name>Values`. */
  values: Mapping;
  /** Its Helm releases and Secrets, which a restore brings back in an older state. */
  releases: string[];
  secrets: string[];
}

export interface AddOnPlan<Facts> {
  /** Absent if the cluster does not have it. */
  installation?: Installation<Facts>;
  problems: Problem[];
  warnings: Problem[];
}

export interface AddOn<Settings, Facts> {
  /** Of its section in the spec. */
  schema: z.ZodType<Settings>;
  plan(settings: Settings, cluster: Surroundings): AddOnPlan<Facts>;
}
