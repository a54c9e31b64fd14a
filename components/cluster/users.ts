/** The kubeconfigs of people other than the administrator. */
import * as pulumi from "@pulumi/pulumi";
import { stepName } from "../host/definition";
import { createStep } from "../host/step";
import type { K3sControlPlane } from "../k3s/control-plane";
import { restoreSetting } from "../k3s/node";
import { oidcKubeconfig, userKubeconfig } from "../k3s/people";
import { USERS } from "../k3s/steps";
import { entry, mapValues } from "../plan/base/values";
import { planGrants } from "../plan/k3s/users";
import type { Context } from "./servers";

export interface People {
  userKubeconfigs: Record<string, pulumi.Output<string>>;
  oidcKubeconfig?: pulumi.Output<string>;
}

export function createUsers(
  { name, parent, plan }: Context,
  { cluster }: K3sControlPlane,
  admin: pulumi.Output<string>,
): People {
  const { access, api, timeouts } = plan.spec;
  const settings = {
    timeout: timeouts.joinSeconds,
    users: mapValues(access.users, ({ generation }) => generation),
    grants: planGrants(plan.spec),
    // A snapshot brings back those who have been removed since.
    restore: restoreSetting(cluster.layout),
  };
  const step = createStep(
    `${name}-${stepName(USERS)}`,
    USERS,
    { node: plan.coordinator, host: cluster.coordinator, settings, input: {}, secretOutput: true },
    { parent, dependsOn: [entry(cluster.joined, plan.coordinator).step] },
  );
  const { oidc } = api;
  return {
    userKubeconfigs: mapValues(access.users, ({ namespaces }, user) =>
      pulumi.secret(
        // A step that `--target` left out has its earlier result.
        pulumi
          .all([admin, step.result()])
          .apply(([text, { tokens }]) => userKubeconfig(text, user, tokens[user] ?? "", namespaces)),
      ),
    ),
    oidcKubeconfig: oidc && pulumi.unsecret(admin.apply((text) => oidcKubeconfig(text, oidc))),
  };
}
