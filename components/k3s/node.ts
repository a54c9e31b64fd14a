/** What the steps are told about one node. */
import * as pulumi from "@pulumi/pulumi";
import { stepName } from "../host/definition";
import type { FirstStep } from "../host/runtime";
import { refuseInputs, refusing } from "../pulumi/refusal";
import { createStep, type Given, type Step } from "../host/step";
import { restoreId } from "../plan/k3s/backups";
import { checkNode, type K3sLayout, planAnnotations, planFiles } from "../plan/k3s/layout";
import { Cni, k3sConfig, type NodeFacts, secretKeys } from "../plan/k3s/config";
import { combine, type K3sConfig } from "../plan/k3s/merge";
import { checkOverrides } from "../plan/k3s/overrides";
import { parseTaints, splitPair } from "../plan/base/labels";
import { smallestNodeMtu } from "../plan/network/mtu";
import { fallbackResolvers } from "../plan/nodes/foreign";
import { Role } from "../plan/nodes/pools";
import { k3sDownloads } from "../plan/nodes/prefetch";
import { isRobotProviderId } from "../plan/nodes/robot";
import { canonicalAddress } from "../plan/base/cidrs";
import { mapValues, sha256, toList } from "../plan/base/values";
import {
  type ClusterSettings,
  type Expectation,
  type HostMarks,
  type InstallInput,
  type InstallSettings,
  JOIN,
} from "./steps";
import type { K3sNode } from "./types";

type NodeOptions = Pick<K3sNode, "networkUnit" | "annotations" | "config" | "files" | "rebootGeneration">;

/** All of an install that needs no host. */
export interface Template {
  node: NodeOptions;
  layout: K3sLayout;
  facts: pulumi.Output<NodeFacts>;
  config: pulumi.Output<K3sConfig>;
  settings: { [Key in keyof InstallSettings]: Given<InstallSettings[Key]> };
  input: { [Key in keyof InstallInput]: Given<InstallInput[Key]> };
}

export interface Install extends Template {
  name: string;
  node: K3sNode;
}

export interface Joined {
  step: Step;
  annotations: K3sNode["annotations"];
  expectation: pulumi.Output<Expectation>;
}

export function k3sRole(role: Role): "server" | "agent" {
  return role === Role.ControlPlane ? "server" : "agent";
}

function hostDigest({ host }: K3sNode): pulumi.Output<string> {
  return pulumi.output(host.id).apply((id) => sha256(id).slice(0, 16));
}

/** What the cluster-wide steps know of each node's host. */
export function hostsOf(nodes: Record<string, K3sNode>): Record<string, Given<HostMarks>> {
  return mapValues(nodes, (node) => ({
    host: hostDigest(node),
    robot: pulumi.output(node.providerId).apply((id) => (isRobotProviderId(id) ? true : undefined)),
  }));
}

function rebootGeneration(node: NodeOptions, { maintenance }: K3sLayout): number {
  return maintenance.rebootGeneration + (node.rebootGeneration ?? 0);
}

export function restoreSetting({ restore }: K3sLayout): { id: string; snapshot?: string } | undefined {
  return restore && { id: restoreId(restore), snapshot: restore.snapshot };
}

/** Left out at 0, so that a cluster which has never rotated runs no step for them. */
export function rotationsOf(
  role: Role,
  { maintenance }: K3sLayout,
): Pick<InstallSettings, "tokenGeneration" | "encryptionKeyGeneration"> {
  if (role !== Role.ControlPlane) return {};
  return {
    tokenGeneration: maintenance.tokenGeneration || undefined,
    encryptionKeyGeneration: maintenance.encryptionKeyGeneration || undefined,
  };
}

function canonical(addresses: K3sNode["nodeIps"]): pulumi.Output<string[]> {
  return pulumi.output(addresses).apply((known) => known.map(canonicalAddress));
}

export function describeInstall(
  name: string,
  role: Role,
  node: K3sNode,
  layout: K3sLayout,
  tokens: K3sConfig,
): Install {
  const { nodeIps, externalIps = [], apiAddress, providerId, labels = {}, taints = [] } = node;
  const facts = pulumi.output({
    name,
    role,
    hostDigest: hostDigest(node),
    nodeIps: canonical(nodeIps),
    externalIps: canonical(externalIps),
    apiAddress,
    interface: node.interface,
    providerId,
    labels,
    taints,
  });
  return {
    ...describe({ name, role, interface: node.interface }, facts, node, layout, tokens, checkNode),
    name,
    node,
  };
}

/** For the nodes of an autoscaled pool, whose facts hold the plan's placeholders. */
export function describeTemplate(
  facts: NodeFacts,
  node: NodeOptions,
  layout: K3sLayout,
  tokens: K3sConfig,
): Template {
  const check: Check = (cluster, known, _, config) =>
    checkOverrides(cluster, known, { path: ["k3sConfig"], config });
  return describe(facts, pulumi.output(facts), node, layout, tokens, check);
}

type Check = typeof checkNode;

function describe(
  { name, role, interface: device }: { name: string; role: Role; interface: pulumi.Input<string> },
  facts: pulumi.Output<NodeFacts>,
  node: NodeOptions,
  layout: K3sLayout,
  tokens: K3sConfig,
  check: Check,
): Template {
  const files = refusing(() => planFiles(node.files, ["nodes", name, "files"]));
  const cluster = pulumi.output(layout.apiAddress).apply((address) => ({
    ...layout.facts,
    apiNames: [...layout.facts.apiNames, ...(address === undefined ? [] : [address])],
  }));
  const overrides = combine([node.config ?? {}]);
  const hidden = secretKeys(overrides);
  const whole = pulumi
    .all([
      role === Role.ControlPlane ? cluster : pulumi.output(layout.facts),
      facts,
      pulumi.output(overrides),
      pulumi.output(node.networkUnit),
    ])
    .apply(([shared, known, config, unit]) => {
      refuseInputs(check(shared, known, unit, config));
      return k3sConfig(shared, known, config);
    });
  const part = (secret: boolean): pulumi.Output<K3sConfig> =>
    whole.apply((config) =>
      Object.fromEntries(Object.entries(config).filter(([key]) => hidden.includes(key) === secret)),
    );
  const { version, sha256: sums, timeouts } = layout;
  return {
    node,
    layout,
    facts,
    config: whole,
    settings: {
      role: k3sRole(role),
      version,
      downloads: k3sDownloads(layout),
      sha256: sums,
      interface: device,
      networkUnit: node.networkUnit,
      smallestMtu: smallestNodeMtu(layout.cni, layout.facts.families, false),
      awaitReady: layout.cni !== Cni.None,
      files: mapValues(files, ({ mode }) => mode),
      fallbackResolvers: facts.apply(({ providerId }) => fallbackResolvers(providerId)),
      timeout: timeouts.joinSeconds,
      rebootGeneration: rebootGeneration(node, layout),
      certificateGeneration: layout.maintenance.certificateGeneration,
      ...rotationsOf(role, layout),
      restore: restoreSetting(layout),
      config: pulumi.unsecret(part(false)),
      secretConfig: hidden.length > 0 ? hidden : undefined,
    },
    // Without `whole` where it adds nothing: a preview would show the secret input as changed with every setting.
    input: {
      files: pulumi.secret(mapValues(files, ({ content }) => content)),
      config: pulumi.secret(
        hidden.length > 0 ? part(true).apply((config) => ({ ...config, ...tokens })) : tokens,
      ),
    },
  };
}

/** What the rolling update checks a Node against, but for what the node's own step prints. */
export function expectationOf(
  template: Template,
): pulumi.Output<Omit<Expectation, "revision" | "nonce" | "upgrade">> {
  const { node, layout } = template;
  const annotations = refusing(() => planAnnotations(node.annotations));
  return pulumi.all([template.facts, template.config]).apply(([facts, config]) => ({
    reboot: rebootGeneration(node, layout),
    internalIps: layout.facts.publicKubelet ? [] : facts.nodeIps,
    externalIps: facts.externalIps,
    providerId: facts.providerId,
    labels: toList(config["node-label"]).map((label) => splitPair(String(label))[0]),
    ...(annotations && { annotations }),
    taints: parseTaints(toList(config["node-taint"])),
  }));
}

export function joinName(prefix: string, node: string): string {
  return `${prefix}-${stepName(JOIN, node)}`;
}

/** Give `first` if the host has no runtime yet. */
export function createJoin(
  prefix: string,
  install: Install,
  servers: pulumi.Input<string>[],
  opts: pulumi.CustomResourceOptions,
  first?: FirstStep,
): Joined {
  const { name, node, layout, settings, input } = install;
  // k3s learns the current servers from the one that it joins, so a changed control plane restarts no node.
  const step = createStep(
    joinName(prefix, name),
    JOIN,
    {
      node: name,
      host: node.host,
      ...first,
      settings,
      input,
      once: { servers },
      onceGeneration: restoreSetting(layout)?.id,
    },
    opts,
  );
  const expectation = pulumi
    .all([step.result(), expectationOf(install)])
    .apply(([{ revision, nonce, upgrade }, planned]): Expectation => ({
      revision,
      nonce,
      upgrade,
      ...planned,
    }));
  return { step, annotations: node.annotations, expectation: pulumi.unsecret(expectation) };
}

/** What every step that looks at the whole cluster is told. */
export function clusterSettings({ facts, timeouts, maintenance }: K3sLayout): ClusterSettings {
  return {
    cluster: facts.name,
    timeout: timeouts.joinSeconds,
    discardLocalVolumes: maintenance.discardLocalVolumes,
  };
}
