import * as pulumi from "@pulumi/pulumi";
import { type StepDefinition, stepName } from "../host/definition";
import { coordinating } from "../host/host";
import { createStep, type Step, type StepArgs } from "../host/step";
import type { K3sLayout } from "../plan/k3s/layout";
import { entry, mapValues } from "../plan/base/values";
import { clusterSettings, hostsOf, type Install, restoreSetting } from "./node";
import { type ADMIT, RESTORE_CLEAR, RESTORE_LOAD, RESTORE_REVIVE } from "./steps";

/**
 * The steps of restore.sh, if the cluster is to be restored; returns those to wait for. Their names hold the restore's ID and
 * they ignore every change, so each runs once. The hosts' own records stand in for that when the state has lost it.
 */
export function createRestore(
  name: string,
  layout: K3sLayout,
  installs: Record<string, Install>,
  admits: Record<string, Step<typeof ADMIT>>,
  parent: pulumi.Resource,
): Step[] {
  const restore = restoreSetting(layout);
  if (restore === undefined) return [];
  const { coordinator } = layout;
  const run = <Definition extends StepDefinition>(
    definition: Definition,
    keys: string[],
    args: Omit<StepArgs<Definition>, "host">,
    dependsOn: Step[],
  ): Step<Definition> =>
    createStep(
      `${name}-${stepName(definition, restore.id, ...keys)}`,
      definition,
      { ...args, host: coordinating(entry(installs, args.node).node.host) },
      { parent, dependsOn, ignoreChanges: ["*"] },
    );

  const { settings, input } = entry(installs, coordinator);
  const snapshotToken = layout.snapshotToken && pulumi.secret(layout.snapshotToken);
  const seenElsewhere = pulumi
    .all(Object.values(admits).map((step) => step.result()))
    .apply((reports) => reports.some(({ restores }) => restores.includes(restore.id)));
  const load = run(
    RESTORE_LOAD,
    ["load"],
    {
      node: coordinator,
      settings: { ...settings, restore, phase: "load", seenElsewhere },
      input: { ...input, snapshotToken },
    },
    Object.values(admits),
  );
  const shared = { ...clusterSettings(layout), restore, loaded: load.result().loaded };
  const cleared = Object.keys(installs)
    .filter((node) => node !== coordinator)
    .map((node) =>
      run(RESTORE_CLEAR, ["clear", node], { node, settings: { ...shared, phase: "clear" }, input: {} }, [
        load,
        entry(admits, node),
      ]),
    );
  const nodes = hostsOf(mapValues(installs, ({ node }) => node));
  const revive = run(
    RESTORE_REVIVE,
    ["revive"],
    { node: coordinator, settings: { ...settings, ...shared, phase: "revive" }, input: { ...input, nodes } },
    cleared,
  );
  return [...cleared, revive];
}
