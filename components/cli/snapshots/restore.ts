/** What a person has to do for a restore. It changes nothing itself. */
import { closest } from "fastest-levenshtein";
import { quote } from "../../plan/base/problems";
import { InputError } from "../input-error";
import { serverUrn } from "../nodes/server";
import type { KnownCluster } from "../stack/cluster";
import { describeEdit, type Edit, editCommand } from "../stack/config";
import { formatPulumi } from "../stack/pulumi";
import { stackFlag } from "../state-file";
import type { Listing, Snapshot } from "./list";

export interface RestoreGuide {
  restore: { snapshot?: string; survivor?: true; generation?: number; tokenGeneration?: number };
  /** If it has to be another. */
  coordinator?: string;
  /** In this order. With a spec in a program, `edits` comes before the last. */
  commands: string[];
  edits: string[];
  warnings: string[];
}

function pick({ snapshots }: Listing, name: string | undefined): Snapshot {
  const chosen = name === undefined ? snapshots.at(-1) : snapshots.find((one) => one.name === name);
  if (chosen) return chosen;
  if (snapshots.length === 0)
    throw new InputError("No snapshot was found. If one control plane still runs, give --survivor.");
  throw new InputError(
    `There is no snapshot ${quote(name)}. Did you mean ${quote(
      closest(
        name ?? "",
        snapshots.map((one) => one.name),
      ),
    )}?`,
  );
}

type Source = Pick<RestoreGuide, "restore" | "warnings"> & { node?: string };

function fromSnapshot({ inventory, credentials }: KnownCluster, snapshot: Snapshot): Source {
  const { name, inS3, node, path, taken, tokenGeneration } = snapshot;
  const now = inventory.maintenance.tokenGeneration;
  // Beside a bucket, a bare name would be looked for there.
  const source = { snapshot: inS3 || !credentials.backups ? name : path };
  const stated = (tokenGeneration ?? now) !== now || inventory.restore?.tokenGeneration !== undefined;
  return {
    restore: { ...source, ...(stated && { tokenGeneration: tokenGeneration ?? now }) },
    node: inS3 ? undefined : node,
    warnings: [
      `All that was written to the cluster after ${taken.toISOString()} will be lost. Volumes stay as they are.`,
      ...(tokenGeneration === null && now > 0
        ? [
            "It is not known which generation of the k3s token this snapshot was taken with. If k3s cannot load the snapshot, nothing is changed: set restore.tokenGeneration to an earlier generation, and try again.",
          ]
        : []),
    ],
  };
}

function fromSurvivor({ inventory }: KnownCluster, { silent }: Listing, node: string): Source {
  const controlPlanes = inventory.groups
    .filter(({ role }) => role === "controlPlane")
    .flatMap(({ nodes }) => nodes);
  if (!controlPlanes.includes(node))
    throw new InputError(
      `${quote(node)} is not a control plane. Did you mean ${quote(closest(node, controlPlanes))}?`,
    );
  if (silent.includes(node))
    throw new InputError(`${node} does not answer. Choose a running control plane, or restore a snapshot.`);
  return {
    restore: { survivor: true },
    node,
    warnings: [
      `The cluster will be restored from the etcd data of ${node}, and all other control planes will lose theirs.`,
    ],
  };
}

/** A server that Hetzner no longer has is made anew. One that is only silent may still be needed, so that is the user's call. */
function aboutLost(
  cluster: KnownCluster,
  silent: readonly string[],
  existing: readonly string[] | undefined,
): Pick<RestoreGuide, "commands" | "warnings"> {
  const isGone = (node: string): boolean =>
    existing?.includes(node) === false && serverUrn(cluster, node) !== undefined;
  const targets = silent.filter(isGone).flatMap((node) => ["--target", serverUrn(cluster, node) ?? ""]);
  return {
    commands: targets.length > 0 ? [formatPulumi(["refresh", ...targets, ...stackFlag(cluster.stack)])] : [],
    warnings: silent
      .filter((node) => !isGone(node))
      .map(
        (node) =>
          `${node} does not answer, and a restore needs every node. Start it, or delete its server at Hetzner and run this command again with HCLOUD_TOKEN set.`,
      ),
  };
}

export interface Wish {
  snapshot?: string;
  survivor?: string;
  /** That of the spec in the stack's configuration, if it is there. */
  key?: string;
  /** The names of the cluster's servers at Hetzner, if they are known. */
  existing?: readonly string[];
}

export function guideRestore(
  cluster: KnownCluster,
  listing: Listing,
  { snapshot, survivor, key, existing }: Wish,
): RestoreGuide {
  const { inventory, stack } = cluster;
  const source =
    survivor === undefined
      ? fromSnapshot(cluster, pick(listing, snapshot))
      : fromSurvivor(cluster, listing, survivor);
  // The hosts pass over one that they have been through, which the spec may have forgotten.
  const restore = { ...source.restore, generation: Math.floor(Date.now() / 60_000) % 1_000_000 };
  const coordinator = source.node === inventory.coordinator ? undefined : source.node;
  const edits: Edit[] = [
    ...Object.entries(restore).flatMap(([field, value]) =>
      value === undefined ? [] : [{ path: ["restore", field], value }],
    ),
    ...(coordinator ? [{ path: ["coordinator"], value: coordinator }] : []),
  ];
  const lost = aboutLost(cluster, listing.silent, existing);
  const clear = inventory.restore ? [["config", "rm", "--path", `${key}.restore`, ...stackFlag(stack)]] : [];
  const configuring = key === undefined ? [] : [...clear, editCommand(key, edits, stack)];
  return {
    ...{ restore, coordinator },
    commands: [...lost.commands, ...[...configuring, ["up", ...stackFlag(stack)]].map(formatPulumi)],
    edits: key === undefined ? edits.map(describeEdit) : [],
    warnings: [...source.warnings, ...lost.warnings],
  };
}
