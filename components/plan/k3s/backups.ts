/** Snapshots of etcd in S3, and the restore from one. */
import type { z } from "zod";
import * as f from "../base/fields";
import type { K3sConfig } from "./merge";
import { checkSchedule } from "./schedule";
import type { Path, Problem } from "../base/problems";
import { sha256 } from "../base/values";

/** k3s takes only a host, and a switch for plain HTTP. */
const endpoint = f.textField('an S3 endpoint, such as "fsn1.your-objectstorage.com"', (text) => {
  const given = /^\w+:\/\//.test(text) ? text : `https://${text}`;
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url === undefined || !["https:", "http:"].includes(url.protocol) || url.href !== `${url.origin}/`) {
    // The text is left out of the message, since it may hold credentials.
    return new f.Rejection(
      "this must be a host name, with no path or credentials",
      "Give only the host here, and put the bucket and the keys in their own fields",
    );
  }
  return { host: url.host, plain: url.protocol === "http:" };
});

export const backupsSchema = f.section({
  endpoint,
  bucket: f.lowerCase("the name of a bucket", /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/),
  region: f.text.optional(),
  folder: f.textField("a folder in the bucket", (text) => text.replace(/^\/+|\/+$/g, "")).optional(),
  accessKey: f.input,
  secretKey: f.input,
  schedule: f
    .textField('a schedule, such as "0 */6 * * *"', (text) => checkSchedule(text) ?? text)
    .default("0 */6 * * *"),
  retention: f.integer(1, 10_000).default(28),
});
export type BackupsSpec = z.output<typeof backupsSchema>;

/** The control planes' settings. */
export function backupConfig(backups: BackupsSpec | undefined, clusterName: string): K3sConfig {
  if (backups === undefined) return {};
  return {
    "etcd-disable-snapshots": false,
    "etcd-snapshot-schedule-cron": backups.schedule,
    "etcd-snapshot-retention": backups.retention,
    "etcd-s3": true,
    "etcd-s3-endpoint": backups.endpoint.host,
    "etcd-s3-insecure": backups.endpoint.plain,
    "etcd-s3-bucket": backups.bucket,
    "etcd-s3-region": backups.region,
    // k3s prunes by a name's start, so two clusters in one folder would delete each other's snapshots.
    "etcd-s3-folder": backups.folder ?? clusterName,
    "etcd-s3-access-key": backups.accessKey,
    "etcd-s3-secret-key": backups.secretKey,
  };
}

export const restoreFields = {
  snapshot: f
    .textField(
      "a snapshot's name without its folder, or the absolute path of one on the coordinator",
      (text) => (/^(\/[^\p{Cc}]+|\w[\w.+-]*)$/u.test(text) ? text : undefined),
    )
    .optional(),
  survivor: f.boolean.default(false),
  generation: f.integer(0, 1_000_000).default(0),
};
export type RestoreSpec = z.output<z.ZodObject<typeof restoreFields>>;

export function checkRestore(restore: RestoreSpec | undefined, path: Path): Problem[] {
  if (restore === undefined || (restore.snapshot === undefined) === restore.survivor) return [];
  return [
    { path, cause: "it is unclear what to restore from", remedy: "Give either snapshot, or survivor: true" },
  ];
}

/** The stack and the hosts remember it, so that a restore runs once. Another derivation would run a past one again, so this can never change. */
export function restoreId({ snapshot, generation }: RestoreSpec): string {
  return sha256(JSON.stringify([snapshot ?? "", generation])).slice(0, 10);
}

/** For the mesh: workers are given the control planes again with each restore, since all may be new. */
export function hubGeneration(restore: RestoreSpec | undefined): number {
  return restore ? 1 + (Number.parseInt(restoreId(restore), 16) % 1_000_000) : 0;
}
