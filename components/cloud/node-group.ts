/** What an autoscaled pool has at Hetzner, besides the servers that the autoscaler buys. */
import * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import { CLUSTER_LABEL, GROUP_LABEL } from "../plan/base/labels";
import { spreadGroupName } from "../plan/live/names";
import { createCleanUp } from "./at-deletion";
import type { CloudCredentials } from "./credentials";

export interface NodeGroupResources {
  placementGroup: hcloud.PlacementGroup;
  /** Deleting it deletes the group's servers. Whatever could buy another must depend on it, and so go first. */
  servers: pulumi.Resource;
}

export interface NodeGroupArgs {
  cluster: string;
  group: string;
  credentials: CloudCredentials;
  /** What its servers use, and so must outlast them. */
  uses: pulumi.Resource[];
}

export function createNodeGroup(
  name: string,
  { cluster, group, credentials, uses }: NodeGroupArgs,
  opts: pulumi.CustomResourceOptions,
): NodeGroupResources {
  // Even where new servers do not go into it: after `max` has risen past its size, it still holds the earlier ones.
  const placementGroup = new hcloud.PlacementGroup(
    `${name}-spread`,
    { name: spreadGroupName(group), type: "spread", labels: { [CLUSTER_LABEL]: cluster } },
    opts,
  );
  const servers = createCleanUp(
    `${name}-servers`,
    { action: "delete-group", cluster, group, labels: { cluster: CLUSTER_LABEL, group: GROUP_LABEL } },
    credentials,
    { parent: opts.parent, dependsOn: [placementGroup, ...uses] },
  );
  return { placementGroup, servers };
}
