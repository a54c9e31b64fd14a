import { formatJson, formatLines } from "../../doctor/format";
import { runStep } from "../../host/ssh";
import { SNAPSHOTS } from "../../k3s/tasks";
import { InputError } from "../input-error";
import { cloudOf, known, type KnownCluster, openCluster } from "../stack/cluster";
import { configuredSpec } from "../stack/config";
import { runningControlPlane } from "../stack/control-plane";
import type { StackOptions } from "../stack/export";
import { onStack } from "../stack/failures";
import { listServers } from "../stack/nodes";
import { formatTable } from "../table";
import { type Listing, listSnapshots } from "./list";
import { guideRestore } from "./restore";

async function listWithWarnings(cluster: KnownCluster): Promise<Listing> {
  const listing = await listSnapshots(cluster);
  for (const reason of listing.unread) console.error(formatLines([`warning: ${reason}`]));
  return listing;
}

function formatListing({ snapshots }: Listing): string {
  if (snapshots.length === 0) return "No snapshot was found. `snapshots save` takes one.";
  const rows = snapshots.map(({ name, taken, bytes, inS3, node, tokenGeneration }) => [
    name,
    taken.toISOString().replace(/\.\d+/, ""),
    `${(bytes / 1e6).toFixed(1)} MB`,
    `${tokenGeneration ?? "unknown"}`,
    [...(inS3 ? ["S3"] : []), ...(node ? [node] : [])].join(", "),
  ]);
  return formatTable([["NAME", "TAKEN", "SIZE", "TOKEN-GENERATION", "WHERE"], ...rows]);
}

export function listCommand(options: StackOptions): Promise<void> {
  return onStack(async () => {
    const listing = await listWithWarnings(known(await openCluster(options)));
    console.log(
      options.json
        ? JSON.stringify({ snapshots: listing.snapshots, unread: listing.unread }, null, 2)
        : formatListing(listing),
    );
    process.exitCode = listing.unread.length > 0 ? 1 : 0;
  });
}

export function saveCommand(prefix: string, options: StackOptions): Promise<void> {
  // k3s prunes the scheduled ones by that start of their names.
  if (!/^(?!etcd-snapshot)[a-z0-9][a-z0-9-]{0,39}$/.test(prefix))
    throw new InputError(
      'The snapshot\'s prefix is not valid. Use up to 40 lower-case letters, digits and hyphens, and do not start with a hyphen or "etcd-snapshot".',
    );
  return onStack(async () => {
    const cluster = known(await openCluster(options));
    const { name: node, target } = await runningControlPlane(cluster);
    const { saved: name } = await runStep(target, node, SNAPSHOTS, { save: prefix }, {});
    const inS3 = cluster.credentials.backups !== undefined;
    console.log(
      options.json
        ? formatJson({ name, node, inS3 })
        : formatLines([`Took ${name} on ${node}${inS3 ? ", and stored it in S3" : ""}.`]),
    );
  });
}

export interface RestoreOptions extends StackOptions {
  survivor?: string;
}

export function restoreCommand(snapshot: string | undefined, options: RestoreOptions): Promise<void> {
  const { survivor } = options;
  if (snapshot !== undefined && survivor !== undefined)
    throw new InputError("Give either a snapshot, or --survivor.");
  return onStack(async () => {
    const cluster = known(await openCluster(options));
    const api = cloudOf(cluster);
    const [listing, configured, servers] = await Promise.all([
      listWithWarnings(cluster),
      configuredSpec(cluster),
      api && listServers(api, cluster),
    ]);
    const guide = guideRestore(cluster, listing, {
      snapshot,
      survivor,
      key: configured?.key,
      existing: servers?.map(({ name }) => name),
    });
    const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
    const text = [
      ...guide.warnings,
      "",
      ...(guide.edits.length > 0
        ? ["Set this in the cluster's spec, replacing any earlier restore section:", ...indented(guide.edits)]
        : []),
      "Nothing has been changed. To restore, run:",
      ...indented(guide.commands),
      "Afterwards run `pulumi refresh` and `pulumi up`, since the restore also rolls back the stack's Kubernetes resources.",
    ];
    console.log(options.json ? formatJson(guide) : formatLines(text));
  });
}
