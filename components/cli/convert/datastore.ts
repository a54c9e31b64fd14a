/** etcd's snapshots. */
import { ENCRYPTED } from "../../plan/base/values";
import type { Conversion } from "./draft";
import type { Setting } from "./setting";

const HOURLY = "0 * * * *";
const S3_KEYS = ["endpoint", "region", "bucket", "folder", "force_path_style"];

function convertS3({ draft }: Conversion, etcd: Setting, clusterName: string): void {
  for (const field of ["endpoint", "region", "bucket"])
    draft.map(etcd.at(`s3_${field}`), ["backups", field], etcd.at(`s3_${field}`).text());
  const folder = etcd.at("s3_folder");
  draft.map(
    folder,
    ["backups", "folder"],
    folder.text()?.replace(/\/*$/, () => `/${clusterName}`),
    "It has a folder of its own there, or the two clusters would prune each other's snapshots",
  );
  for (const [key, field] of [
    ["s3_access_key", "accessKey"],
    ["s3_secret_key", "secretKey"],
  ] as const) {
    draft.set(["backups", field], ENCRYPTED);
    etcd.at(key).secret(draft.askFor(["backups", field], `the bucket's ${key}`));
  }
  const pathStyle = etcd.at("s3_force_path_style");
  if (pathStyle.flag())
    draft.map(pathStyle, ["k3s", "controlPlaneConfig", "etcd-s3-bucket-lookup-type"], "path");
  pathStyle.unneeded("That is the default");
}

export function convertDatastore(conversion: Conversion, clusterName: string): void {
  const { root, draft, legacy } = conversion;
  const [mode, etcd] = [root.at("datastore", "mode"), root.at("datastore", "etcd")];
  if (mode.text() === "external") mode.unsupported("The datastore is embedded etcd. Use 3 control planes");
  mode.unneeded("The datastore is embedded etcd");
  root.at("datastore", "external_datastore_endpoint").secret("No external datastore is used");

  const [s3, cron, kept] = ["s3_enabled", "snapshot_schedule_cron", "snapshot_retention"].map((key) =>
    etcd.at(key),
  ) as [Setting, Setting, Setting];
  const [schedule, retention] = [cron.text() ?? HOURLY, kept.number() ?? 24];
  if (s3.flag()) {
    s3.mapped(["backups"]);
    convertS3(conversion, etcd, clusterName);
    draft.carry(cron, ["backups", "schedule"], schedule);
    draft.carry(kept, ["backups", "retention"], retention);
    return;
  }
  for (const key of ["enabled", ...S3_KEYS]) etcd.at(`s3_${key}`).unneeded("Snapshots do not go to S3");
  for (const key of ["s3_access_key", "s3_secret_key"]) etcd.at(key).secret("Snapshots do not go to S3");
  if (legacy && !etcd.given) return;
  draft.carry(cron, ["k3s", "controlPlaneConfig", "etcd-snapshot-schedule-cron"], schedule);
  draft.carry(kept, ["k3s", "controlPlaneConfig", "etcd-snapshot-retention"], retention);
}
