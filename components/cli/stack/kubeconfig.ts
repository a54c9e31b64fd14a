import { closest } from "fastest-levenshtein";
import { oidcKubeconfig, userKubeconfig } from "../../k3s/people";
import { USERS } from "../../k3s/steps";
import { quote } from "../../plan/base/problems";
import { InputError } from "../input-error";
import { known, type StackCluster } from "./cluster";
import { runsOf } from "./connections";

/**
 * Pulumi stores a stack's outputs only when the program gets to its end. A cluster's Kubernetes provider
 * is in the state from the moment that the first control plane runs.
 */
export function adminKubeconfig({ resources }: StackCluster): string | undefined {
  const { kubeconfig } = resources.find(({ type }) => type === "pulumi:providers:kubernetes")?.inputs ?? {};
  return typeof kubeconfig === "string" ? kubeconfig : undefined;
}

export interface Person {
  user?: string;
  oidc?: boolean;
}

export function kubeconfigOf(cluster: StackCluster, { user, oidc }: Person): string {
  const admin = adminKubeconfig(cluster);
  if (admin === undefined)
    throw new InputError(
      `The first control plane of ${cluster.name} has not started yet. Run \`pulumi up\`.`,
    );
  if (oidc) {
    const client = known(cluster).inventory.oidc;
    if (client === undefined)
      throw new InputError(`${cluster.name} has no api.oidc. Add it to the spec, and run \`pulumi up\`.`);
    return oidcKubeconfig(admin, client);
  }
  if (user === undefined) return admin;
  const { tokens = {} } = USERS.result.safeParse(runsOf(cluster.resources, USERS)[0]?.result).data ?? {};
  const token = new Map(Object.entries(tokens)).get(user);
  if (token) return userKubeconfig(admin, user, token, known(cluster).inventory.users[user]);
  const names = Object.keys(tokens);
  const hint = names.length > 0 ? ` Did you mean ${quote(closest(user, names))}?` : "";
  throw new InputError(
    `${cluster.name} has no user ${quote(user)}.${hint} To add one, put it into access.users and run \`pulumi up\`.`,
  );
}
