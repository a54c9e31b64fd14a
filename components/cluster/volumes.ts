/** The volumes of a plan's pools: at Hetzner, attached, and mounted before their nodes join. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { type Host, hostAfter } from "../host/host";
import { derivePoolVolumePassphrase } from "../host/keys";
import { createStep } from "../host/step";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { entry, mapValues } from "../plan/base/values";
import type { Pool } from "../plan/nodes/pools";
import { VOLUME_LABELS } from "../plan/base/volume-labels";
import { volumeName } from "../plan/nodes/volumes";
import { MOUNT_VOLUMES } from "../volume/steps";
import type { Fabric } from "./network";
import type { Context } from "./servers";

/** `undefined` if none of the pools has an encrypted volume. */
export function passphraseOf({ secret }: Context, pools: readonly Pool[]): pulumi.Output<string> | undefined {
  const needed = pools.some(({ spec }) => Object.values(spec.volumes).some(({ encrypted }) => encrypted));
  return needed ? secret.apply(derivePoolVolumePassphrase) : undefined;
}

function mountOn(context: Context, pool: Pool, node: string, host: Host): pulumi.Resource {
  const { name, parent, plan, provider, checked } = context;
  const { location, volumes } = pool.spec;
  const attachments: pulumi.Resource[] = [];
  const ids = mapValues(volumes, ({ size, reclaimPolicy }, key) => {
    const resource = `${name}-volume-${node}.${key}`;
    const suffix = new random.RandomId(resource, { byteLength: 4 }, { parent }).hex;
    const volume = new hcloud.Volume(
      resource,
      {
        name: suffix.apply((known) => volumeName(node, key, known)),
        size,
        location,
        labels: {
          [CLUSTER_LABEL]: plan.cluster.name,
          [VOLUME_LABELS.node]: node,
          [VOLUME_LABELS.name]: key,
          [VOLUME_LABELS.reclaimPolicy]: reclaimPolicy,
        },
      },
      { parent, provider, dependsOn: checked, retainOnDelete: reclaimPolicy === "Retain" },
    );
    attachments.push(
      new hcloud.VolumeAttachment(
        resource,
        {
          volumeId: volume.id.apply(Number),
          serverId: pulumi.output(host.id).apply(Number),
          automount: false,
        },
        // One at a time, since Hetzner locks the server for each. Deleting an attachment detaches the volume from whichever server has it.
        { parent, provider, dependsOn: attachments.slice(-1), deleteBeforeReplace: true },
      ),
    );
    return volume.id;
  });
  const settings = {
    volumes: mapValues(volumes, ({ size, mountPath, encrypted }) => ({ size, mountPath, encrypted })),
  };
  return createStep(
    `${name}-volumes-${node}`,
    MOUNT_VOLUMES,
    { node, host, settings, input: { ids, passphrase: passphraseOf(context, [pool]) } },
    { parent, dependsOn: attachments },
  );
}

/** Returns the members with hosts whose later steps wait for their volumes. */
export function mountVolumes(context: Context, members: Fabric["members"]): Fabric["members"] {
  const mounted = context.plan.pools
    .filter(({ spec }) => Object.keys(spec.volumes).length > 0)
    .flatMap((pool) =>
      pool.nodes.map(({ name: node }) => {
        const member = entry(members, node);
        const step = mountOn(context, pool, node, member.host);
        return [node, { ...member, host: hostAfter(member.host, [step]) }] as const;
      }),
    );
  return { ...members, ...Object.fromEntries(mounted) };
}
