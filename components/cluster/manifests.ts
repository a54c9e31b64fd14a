/** The user's own YAML, in the cluster. */
import * as pulumi from "@pulumi/pulumi";
import { stepName } from "../host/definition";
import { createStep } from "../host/step";
import type { K3sControlPlane } from "../k3s/control-plane";
import { restoreSetting } from "../k3s/node";
import { MANIFESTS } from "../k3s/steps";
import { entry } from "../plan/base/values";
import { readManifests, titleOf } from "../plan/k3s/manifests";
import { refuseInputs } from "../pulumi/refusal";
import type { Context } from "./servers";

export function createManifests(
  { name, parent, plan }: Context,
  { cluster }: K3sControlPlane,
  retirement: pulumi.Resource,
): void {
  const { manifests: given, timeouts } = plan.spec;
  const manifests = pulumi.output(Object.entries(given)).apply((known) => {
    const { problems, ...read } = readManifests(Object.fromEntries(known));
    refuseInputs(problems);
    return read;
  });
  const hasAny = Object.keys(given).length > 0;
  const settings = {
    timeout: timeouts.joinSeconds,
    objects: pulumi.unsecret(manifests.apply(({ objects }) => objects.map(titleOf))),
    // A snapshot brings back earlier objects.
    restore: restoreSetting(cluster.layout),
  };
  const input = hasAny
    ? pulumi.secret(manifests.apply(({ texts, objects }) => ({ manifests: texts, objects })))
    : { manifests: {}, objects: [] };
  createStep(
    `${name}-${stepName(MANIFESTS)}`,
    MANIFESTS,
    { node: plan.coordinator, host: cluster.coordinator, settings, input },
    // With none, it need not make an update longer by coming last.
    { parent, dependsOn: hasAny ? [retirement] : [entry(cluster.joined, plan.coordinator).step] },
  );
}
