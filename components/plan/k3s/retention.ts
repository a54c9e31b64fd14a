/** How many snapshots stay in S3. Each control plane uploads its own, and then prunes those of all to one number. */
import type { K3sConfig } from "./merge";
import { hasChange } from "./releases";
import type { Problem } from "../base/problems";
import { readGoBoolean } from "../base/values";
import { type Spec, SPREAD_LIMIT } from "../spec/schema";

const IN_S3 = "etcd-s3-retention";
const ON_DISK = "etcd-snapshot-retention";
/** Before these, the number for the disk holds for the bucket too. */
const SINCE = ["1.31.12", "1.32.8", "1.33.4"];
const K3S_DEFAULT = 5;
/** Three and their replacements. The number is in every control plane's config, so up to here a new one restarts no other. */
const USUAL_ROOM = 6;

function count(value: unknown): number {
  return typeof value === "number" || typeof value === "string" ? Number(value) : NaN;
}

/** How many scheduled points in time are asked for, if config.yaml decides how many the bucket gets. */
function pointsOf(config: K3sConfig): number | undefined {
  // k3s ignores that Secret if config.yaml has S3 settings of its own.
  const bySecret = config["etcd-s3-config-secret"] !== undefined && config["etcd-s3-bucket"] === undefined;
  const points = count(config[ON_DISK] ?? K3S_DEFAULT);
  return readGoBoolean(String(config["etcd-s3"])) && !bySecret && points >= 0 ? points : undefined;
}

/** What a control plane's `config` lacks for the bucket to hold as many points in time as its disk. */
export function retentionConfig(config: K3sConfig, release: string, controlPlanes: number): K3sConfig {
  const points = pointsOf(config);
  if (points === undefined || config[IN_S3] !== undefined || !hasChange(release, SINCE)) return {};
  return { [IN_S3]: points * (controlPlanes <= USUAL_ROOM ? USUAL_ROOM : SPREAD_LIMIT) };
}

export function retentionWarnings(
  config: K3sConfig,
  { k3s, backups }: Spec,
  controlPlanes: number,
): Problem[] {
  const points = pointsOf(config);
  if (points === undefined) return [];
  const known = hasChange(k3s.version, SINCE);
  const kept = known ? count(config[IN_S3]) : points;
  // With 0, k3s prunes nothing.
  if (!(kept > 0 && kept < points * controlPlanes)) return [];
  const cause = `k3s keeps ${kept} snapshots in S3 for all ${controlPlanes} control planes together, which are ${Math.floor(kept / controlPlanes)} whole points in time and not ${points}`;
  if (known) {
    const path = ["k3s", "controlPlaneConfig", IN_S3];
    return [{ path, cause, remedy: `Remove it, or raise it to ${points * controlPlanes}` }];
  }
  const path = backups ? ["backups", "retention"] : ["k3s", "controlPlaneConfig", ON_DISK];
  return [{ path, cause, remedy: `Upgrade k3s to one that has ${IN_S3}: ${SINCE.join(", ")} or later` }];
}
