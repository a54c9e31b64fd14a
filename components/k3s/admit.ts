/** What the step is told that clears the way for new nodes. */
import * as pulumi from "@pulumi/pulumi";
import type { StepArgs } from "../host/step";
import { k3sConfig, secretKeys } from "../plan/k3s/config";
import type { K3sLayout } from "../plan/k3s/layout";
import { combine } from "../plan/k3s/merge";
import { fetchedDigest, pickShared, sharedSettings } from "../plan/k3s/shared-settings";
import { Role } from "../plan/nodes/pools";
import type { Autoscaling } from "./autoscaling";
import { clusterSettings, hostsOf, k3sRole, restoreSetting, rotationsOf } from "./node";
import type { ADMIT } from "./steps";
import type { K3sNode } from "./types";

/** What depends on the settings of a control plane. */
export interface SharedSettings {
  /** Without those whose values may be secret. */
  byRole: Record<Role, Record<string, string[]>>;
  fetched: pulumi.Output<string | undefined>;
}

export function sharedSettingsOf({ config = {} }: K3sNode, { facts }: K3sLayout): SharedSettings {
  const overrides = pickShared(combine([config]));
  const hidden = secretKeys(overrides);
  // None of these settings depends on the node.
  const any = {
    name: "",
    hostDigest: "",
    interface: "",
    nodeIps: [],
    externalIps: [],
    labels: {},
    taints: [],
  };
  const without = <T>(all: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(all).filter(([key]) => !hidden.includes(key)));
  const whole = k3sConfig(facts, { ...any, role: Role.ControlPlane }, without(overrides));
  return {
    byRole: {
      controlPlane: without(sharedSettings(Role.ControlPlane, whole)),
      worker: without(sharedSettings(Role.Worker, whole)),
    },
    fetched: pulumi.unsecret(pulumi.output(overrides).apply(fetchedDigest)),
  };
}

/** The step that clears the way for `nodes` on the control plane `on`. */
export function admitStep(
  on: string,
  host: K3sNode["host"],
  role: Role,
  nodes: Record<string, K3sNode>,
  { layout, shared, autoscaling }: { layout: K3sLayout; shared: SharedSettings; autoscaling?: Autoscaling },
): StepArgs<typeof ADMIT> {
  return {
    node: on,
    host,
    settings: {
      ...clusterSettings(layout),
      role: k3sRole(role),
      version: layout.version,
      tokenGeneration: rotationsOf(role, layout).tokenGeneration,
      restore: restoreSetting(layout),
      shared: shared.byRole[role],
      update: autoscaling?.update,
    },
    input: { nodes: hostsOf(nodes) },
  };
}
