/** The plan as `pulumi-hetzner-k3s plan --json` prints it. */
import type { AddOnName } from "../addons/list";
import { drawTopology } from "./diagram";
import { k3sConfig, secretKeys } from "../k3s/config";
import { readManifests, titleOf } from "../k3s/manifests";
import { holderOf } from "../network/floating-ips";
import type { K3sConfig } from "../k3s/merge";
import type { Mtu } from "../network/mtu";
import type { PlannedNode } from "../nodes/nodes";
import type { Plan } from "../plan";
import { Role } from "../nodes/pools";
import { apiUrl } from "../base/ports";
import { formatProblem } from "../base/problems";
import { topologyOf } from "./topology";
import type { Mapping } from "../base/values";

export interface NodeReport {
  name: string;
  role: Role;
  pool: string;
  serverType: string;
  location: string;
  internalIps: string[];
  k3sConfig: K3sConfig;
}

export interface AutoscaledPoolReport extends Omit<NodeReport, "name" | "role" | "internalIps"> {
  nodeGroup: string;
  min: number;
  max: number;
  /** On a mesh, those of each node that it may have. */
  internalIps: string[][];
}

export interface VolumeReport {
  node: string;
  name: string;
  size: number;
  mountPath: string;
  encrypted: boolean;
  reclaimPolicy: string;
}

/** Each only with its add-on. */
type ChartValues = Partial<Record<`${AddOnName}Values`, Mapping>>;

export interface PlanReport extends Omit<ChartValues, "ccmValues"> {
  nodes: NodeReport[];
  /** Only if there are any. */
  autoscaledPools?: AutoscaledPoolReport[];
  gateway?: { name: string; serverType: string; location: string; internalIp: string };
  /** Only if there are any: their addresses in the tunnel, by name. */
  peers?: Record<string, string>;
  /** These three only if there are any. */
  volumes?: VolumeReport[];
  floatingIps?: { name: string; family: string; node: string }[];
  /** The objects of those that are plain text. */
  manifests?: string[];
  mtu: Mtu;
  /** `null` if the CCM is turned off. */
  ccmValues: Mapping | null;
  warnings: string[];
  /** In Mermaid. */
  diagram: string;
}

/** The keys that reach a host apart from the rest: its tokens, and how it enters a new cluster. */
function entryConfig(node: PlannedNode, coordinator: PlannedNode | undefined): K3sConfig {
  const tokens =
    node.role === Role.ControlPlane
      ? { token: "<server-token>", "agent-token": "<agent-token>" }
      : { token: "<agent-token>" };
  return {
    ...tokens,
    ...(node === coordinator ? { "cluster-init": true } : { server: apiUrl(coordinator?.nodeIps[0] ?? "") }),
  };
}

function chartValues({ addOns }: Plan): ChartValues {
  return Object.fromEntries(
    Object.entries(addOns).flatMap(([name, { installation }]) =>
      installation ? [[`${name}Values`, installation.values]] : [],
    ),
  );
}

function attachments({ spec, pools }: Plan): Pick<PlanReport, "volumes" | "floatingIps" | "manifests"> {
  const volumes = pools.flatMap((pool) =>
    pool.nodes.flatMap(({ name: node }) =>
      Object.entries(pool.spec.volumes).map(([name, volume]) => ({ node, name, ...volume })),
    ),
  );
  const floatingIps = Object.entries(spec.floatingIps).map(([name, ip]) => ({
    name,
    family: ip.family,
    node: holderOf(pools, ip),
  }));
  const manifests = readManifests(spec.manifests).objects.map(titleOf);
  return {
    ...(volumes.length > 0 && { volumes }),
    ...(floatingIps.length > 0 && { floatingIps }),
    ...(manifests.length > 0 && { manifests }),
  };
}

export function reportPlan(plan: Plan): PlanReport {
  const coordinator = plan.nodes.find((node) => node.name === plan.coordinator);
  const configOf = (node: PlannedNode): K3sConfig => ({
    ...k3sConfig(plan.cluster, node, node.overrides),
    ...Object.fromEntries(secretKeys(node.overrides).map((key) => [key, "<secret>"])),
    ...entryConfig(node, coordinator),
  });
  const autoscaledPools = plan.autoscaled.map(({ pool, group, min, max, template, addresses }) => ({
    ...{ pool: pool.name, nodeGroup: group, min, max },
    ...{ serverType: pool.spec.serverType, location: pool.spec.location },
    internalIps: addresses,
    k3sConfig: configOf(template),
  }));
  const { gateway, peers } = plan;
  return {
    nodes: plan.nodes.map((node) => ({
      name: node.name,
      role: node.role,
      pool: node.group.name,
      serverType: node.group.serverType,
      location: node.group.location,
      internalIps: [...node.nodeIps],
      k3sConfig: configOf(node),
    })),
    ...(autoscaledPools.length > 0 && { autoscaledPools }),
    ...(gateway && {
      gateway: {
        name: gateway.name,
        serverType: gateway.serverType,
        location: gateway.location,
        internalIp: gateway.ipv4,
      },
    }),
    ...(peers.length > 0 && { peers: Object.fromEntries(peers.map(({ name, address }) => [name, address])) }),
    ...attachments(plan),
    mtu: plan.mtu,
    ccmValues: null,
    ...chartValues(plan),
    warnings: plan.warnings.map(formatProblem),
    diagram: drawTopology(topologyOf(plan)),
  };
}
