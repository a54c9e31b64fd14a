/** The cluster autoscaler's Secret and chart, and the token that it shares with the join loop. */
import { Release } from "@pulumi/kubernetes/helm/v3/release";
import * as pulumi from "@pulumi/pulumi";
import { inheritedCredentials } from "../cloud/credentials";
import { hasReadOnlyToken } from "../cloud/read-only";
import { existingTokenSecret } from "../plan/addons/add-ons";
import {
  AUTOSCALER_RELEASE,
  AUTOSCALER_SECRET,
  type AutoscalerFacts,
  autoscalerValues,
  checkAutoscalerValues,
  CONFIG_KEY,
  TOKEN_SECRET,
} from "../plan/addons/autoscaler";
import type { NodeConfig } from "../plan/addons/autoscaler-config";
import { ADD_ON_NAMESPACE, CREDENTIALS_ANNOTATION, merge } from "../plan/addons/helm-values";
import type { Mapping } from "../plan/base/values";
import { restoreId } from "../plan/k3s/backups";
import { Cni } from "../plan/k3s/config";
import { refuseInputs } from "../pulumi/refusal";
import type { Site } from "./installer";
import { createAddOnSecret } from "./secret";
import { checkedToken, digestOf } from "./token";

type Place = Pick<Site, "name" | "parent" | "plan" | "inCluster" | "hcloudProvider">;

export interface CloudAccess {
  /** The name of the Secret with the token. */
  tokenSecret: pulumi.Input<string>;
  /** Set only where the API is not at Hetzner's usual address. */
  endpoint: pulumi.Output<string | undefined>;
  /** Absent if the Secret is the user's. */
  own?: { secret: pulumi.Resource; digest: pulumi.Output<string>; borrowed: boolean };
}

/** A restore puts back what the snapshot had. With its ID among their data, the Secrets and the release are written again. */
function restoreMark({ plan: { spec } }: Place): Record<string, string> {
  return spec.restore ? { restore: restoreId(spec.restore) } : {};
}

export function createCloudAccess(place: Place): CloudAccess {
  const { name, parent, plan, inCluster, hcloudProvider } = place;
  const { token: inherited, endpoint } = inheritedCredentials(parent, hcloudProvider);
  const existing = existingTokenSecret(plan.spec);
  if (existing !== undefined) return { tokenSecret: existing, endpoint };
  const given = plan.spec.autoscaler.token ?? plan.spec.ccm.token;
  const borrowed = hasReadOnlyToken() && given === undefined;
  const data = pulumi.secret(given ?? inherited).apply((token): Record<string, string> => ({
    token: checkedToken(token, "set autoscaler.token"),
    ...restoreMark(place),
  }));
  const secret = createAddOnSecret(
    `${name}-token`,
    { name: TOKEN_SECRET, data, keepData: borrowed },
    { parent, ...inCluster },
  );
  return { tokenSecret: TOKEN_SECRET, endpoint, own: { secret, digest: digestOf(data), borrowed } };
}

export interface AutoscalerOrder {
  facts: AutoscalerFacts;
  access: CloudAccess;
  /** By node group. */
  nodeConfigs: Record<string, pulumi.Output<NodeConfig>>;
  firewallId: pulumi.Input<string>;
  sshKeyId: pulumi.Input<string>;
  networkId?: pulumi.Input<string>;
}

/** Restarts it for a new token. The other annotation does for all else, which a preview with a read-only token still shows. */
const TOKEN_ANNOTATION = `${CREDENTIALS_ANNOTATION}-token`;

export function createAutoscaler(
  place: Place,
  { facts, access, nodeConfigs, firewallId, sshKeyId, networkId }: AutoscalerOrder,
  dependsOn: pulumi.Input<pulumi.Resource[]>,
): Release {
  const { name, parent, plan, inCluster } = place;
  const { version, repository, values: given } = plan.spec.autoscaler;
  const data = pulumi.output<Record<string, pulumi.Input<string>>>({
    [CONFIG_KEY]: pulumi.jsonStringify({ nodeConfigs }),
    firewall: firewallId,
    "ssh-key": sshKeyId,
    ...(networkId && { network: networkId }),
    ...restoreMark(place),
  });
  const secret = createAddOnSecret(
    `${name}-autoscaler-config`,
    { name: AUTOSCALER_SECRET, data, keepData: false },
    { parent, ...inCluster },
  );
  const { tokenSecret, endpoint, own } = access;
  const values = pulumi
    .all([
      pulumi.output({ tokenSecret, endpoint, credentialsDigest: digestOf(data) }),
      pulumi.output(given),
      pulumi.output(own && { [TOKEN_ANNOTATION]: own.digest }),
    ])
    .apply(([known, overrides, podAnnotations]) => {
      refuseInputs(checkAutoscalerValues({ ...facts, ...known }, overrides, ["autoscaler", "values"]));
      return merge(autoscalerValues({ ...facts, ...known }, overrides), { podAnnotations }) as Mapping;
    });
  return new Release(
    `${name}-autoscaler`,
    {
      name: AUTOSCALER_RELEASE,
      namespace: ADD_ON_NAMESPACE,
      chart: AUTOSCALER_RELEASE,
      version,
      repositoryOpts: { repo: repository },
      skipAwait: plan.cluster.cni === Cni.None ? true : undefined,
      values,
    },
    {
      parent,
      ...inCluster,
      dependsOn: pulumi
        .output(dependsOn)
        .apply((earlier) => [secret, ...(own ? [own.secret] : []), ...earlier]),
      ignoreChanges: own?.borrowed ? [`values.podAnnotations["${TOKEN_ANNOTATION}"]`] : [],
    },
  );
}
