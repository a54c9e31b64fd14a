/** What the join loop is told about each autoscaled pool. */
import * as pulumi from "@pulumi/pulumi";
import type { InputOf, SettingsOf } from "../host/definition";
import type { HostSetup } from "../host/host";
import { deriveFirstContactKey, saltedDigest } from "../host/keys";
import { setupInput, setupSettings } from "../host/setup";
import type { Given } from "../host/step";
import type { K3sCluster } from "../k3s/control-plane";
import { describeTemplate, expectationOf, type Template } from "../k3s/node";
import type { K3sNode } from "../k3s/types";
import { summarise } from "../plan/nodes/annotations";
import type { AutoscaledPool } from "../plan/nodes/autoscaled";
import type { PUBLISH } from "./steps";

export interface GroupDescription {
  /** The config.yaml of its nodes, and the files that they share with other workers. */
  template: Template;
  settings: Given<SettingsOf<typeof PUBLISH>["groups"][string]>;
  input: Given<InputOf<typeof PUBLISH>["groups"][string]>;
}

export function describeGroup(
  { pool, group, min, max, template: planned, addresses }: AutoscaledPool,
  node: Pick<K3sNode, "files" | "networkUnit"> & { setup: HostSetup; keyGenerations: number[] },
  { layout, shared, agentToken }: K3sCluster,
  secret: pulumi.Output<string>,
): GroupDescription {
  const { name, role, hostDigest, nodeIps, externalIps, providerId, labels, taints, overrides } = planned;
  const facts = { name, role, hostDigest, nodeIps, externalIps, providerId, labels, taints };
  const { annotations } = pool.spec;
  const template = describeTemplate(
    { ...facts, interface: planned.interface },
    { ...node, annotations, config: overrides, rebootGeneration: pool.spec.rebootGeneration },
    layout,
    { token: agentToken },
  );
  const join = { ...template.settings, owner: "autoscaler", fetched: shared.fetched };
  const setup = setupSettings(node.setup);
  const { script } = setupInput(node.setup);
  const digestOf = (value: unknown): pulumi.Output<string> =>
    pulumi.unsecret(
      pulumi.all([secret, pulumi.jsonStringify(value)]).apply(([salt, text]) => saltedDigest(salt, text)),
    );
  // Only where there are any, since a first preview knows no digest, and would then show no setting.
  const hasSecrets = join.secretConfig !== undefined || Object.keys(node.files ?? {}).length > 0;
  const secrets = hasSecrets ? digestOf(template.input) : undefined;
  return {
    template,
    settings: {
      pool: pool.name,
      min,
      max,
      join,
      setup,
      annotations: summarise([annotations]),
      egress: planned.group.reach.egress === "gateway" || undefined,
      script: script && digestOf(script),
      secrets,
    },
    input: {
      digest: digestOf([
        join,
        template.input,
        setup,
        script,
        ...(node.keyGenerations.some(Boolean) ? node.keyGenerations : []),
        ...Object.entries(annotations),
      ]),
      hostKey: secret.apply((known) => deriveFirstContactKey(known, group).publicKey),
      addresses,
      secretConfig: template.input.config,
      scriptText: script,
      expectation: expectationOf(template),
    },
  };
}
