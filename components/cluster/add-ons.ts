/** What a plan installs between the control planes and the workers. */
import type * as pulumi from "@pulumi/pulumi";
import { createBudgets } from "../addons/budgets";
import type { InCluster, Site } from "../addons/installer";
import { INSTALLERS } from "../addons/list";
import type { PrivateNetwork } from "../cloud/network";
import type { AddOnObjects } from "../k3s/types";
import { existingTokenSecret } from "../plan/addons/add-ons";
import { TOKEN_SECRET } from "../plan/addons/autoscaler";
import { planUpdate } from "../plan/nodes/repair";
import type { Plan } from "../plan/plan";
import type { Fabric } from "./network";
import { robotAccount } from "./robot";
import type { Context } from "./servers";

export function addOnObjects(plan: Plan): AddOnObjects {
  const { addOns, spec } = plan;
  const hasToken = planUpdate(plan) && existingTokenSecret(spec) === undefined;
  const installations = Object.values(addOns).map(({ installation }) => installation);
  return {
    releases: installations.flatMap((installation) => installation?.releases ?? []),
    secrets: [
      ...installations.flatMap((installation) => installation?.secrets ?? []),
      ...(hasToken ? [TOKEN_SECRET] : []),
    ],
  };
}

/** Returns what the workers wait for. */
export function createAddOns(
  { name, parent, plan, provider, secret }: Context,
  inCluster: InCluster,
  network: PrivateNetwork | undefined,
  { members }: Fabric,
): pulumi.Resource[] {
  const site: Site = {
    ...{ name, parent, plan, inCluster, secret },
    hcloudProvider: provider,
    robotAccount: robotAccount(plan),
    networkId: network?.networkId,
    interfaces: [
      ...Object.values(members).map((member) => member.interface),
      ...plan.autoscaled.map(({ template }) => template.interface),
    ],
  };
  // The add-ons wait for them, so they are in place before any drain, and no worker's state has to name them.
  const budgets = createBudgets(site);
  return Object.values(INSTALLERS).reduce<pulumi.Resource[]>(
    (earlier, installer) => [...earlier, ...(installer.install?.(site, [...budgets, ...earlier]) ?? [])],
    [],
  );
}
