/** Real snapshots of etcd, on disk and in S3, and `--cluster-reset`. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { eventually } from "../../run";
import { callS3 } from "../../s3-client";
import { Kube } from "../kube";
import { heldToken, loadBootstrap } from "./bootstrap";
import type { Config } from "./config";
import { etcdctl, FOLDER, LOCAL_ETCD, members, self, startEtcd } from "./etcd";
import { adminIdentity } from "./pki";
import { DATA, fatal, write } from "./system";

const SNAPSHOTS = `${DATA}/server/db/snapshots`;
export const RESET_FLAG = `${DATA}/server/db/reset-flag`;

const tokenHash = (): string => createHash("sha256").update(heldToken()).digest("hex").slice(0, 12);

/** k3s describes each snapshot in an ETCDSnapshotFile. */
async function describe(config: Config, name: string): Promise<void> {
  const kube = new Kube("https://127.0.0.1:6443", await adminIdentity());
  const names = { kind: "ETCDSnapshotFile", plural: "etcdsnapshotfiles" };
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await kube.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: `${names.plural}.k3s.cattle.io` },
    spec: {
      group: "k3s.cattle.io",
      scope: "Cluster",
      names,
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
  const file = {
    ...{ apiVersion: "k3s.cattle.io/v1", kind: names.kind },
    metadata: {
      name: `local-${name}`,
      annotations: { "etcd.k3s.cattle.io/snapshot-token-hash": tokenHash() },
    },
    spec: { snapshotName: name, nodeName: config.nodeName, location: `file://${SNAPSHOTS}/${name}` },
  };
  await eventually("its kind", () =>
    kube.create(`/apis/k3s.cattle.io/v1/${names.plural}`, file).then(() => true),
  );
}

function transfer(config: Config, name: string, option: "--upload-file" | "--output"): Promise<string> {
  const [endpoint, bucket = "", folder = "", region, accessKey, secretKey] = [
    "endpoint",
    "bucket",
    "folder",
    "region",
    "access-key",
    "secret-key",
  ].map((key) => config.get(`etcd-s3-${key}`));
  const url = `${config.isOn("etcd-s3-insecure") ? "http" : "https"}://${endpoint}/${path.join(bucket, folder, name)}`;
  const metadata =
    option === "--upload-file" ? ["--header", `x-amz-meta-k3s-token-hash: ${tokenHash()}`] : [];
  return callS3(url, { region, accessKey, secretKey }, [option, path.join(SNAPSHOTS, name), ...metadata]);
}

/** Returns its name once for each place that has it. A failed upload is only logged. */
export async function saveSnapshot(config: Config, prefix: string): Promise<string[]> {
  const name = `${prefix}-${config.nodeName}-${Math.floor(Date.now() / 1000)}`;
  mkdirSync(SNAPSHOTS, { recursive: true });
  await etcdctl(["snapshot", "save", path.join(SNAPSHOTS, name)]);
  await describe(config, name);
  if (!config.isOn("etcd-s3")) return [name];
  return transfer(config, name, "--upload-file").then(
    () => [name, name],
    (error: Error) => {
      console.error(
        `Error received during snapshot upload to S3: ${error.message.trim().split("\n").at(-1)}`,
      );
      return [name];
    },
  );
}

/** Of k3s's schedules it follows `@every Ns` alone, and it prunes nothing. */
export function scheduleSnapshots(config: Config): void {
  const seconds = /^@every (\d+)s$/.exec(config.get("etcd-snapshot-schedule-cron") ?? "")?.[1];
  if (seconds && !config.isOn("etcd-disable-snapshots"))
    setInterval(
      () => void saveSnapshot(config, "etcd-snapshot").catch(console.error),
      Number(seconds) * 1000,
    );
}

/** With S3 configured, the path names a snapshot there. */
async function restore(config: Config, given: string, useS3: boolean): Promise<void> {
  mkdirSync(SNAPSHOTS, { recursive: true });
  if (useS3)
    await transfer(config, given, "--output").catch(() => fatal("failed to download snapshot from S3"));
  const file = useS3 ? path.join(SNAPSHOTS, given) : given;
  if (!existsSync(file)) fatal(`etcd: snapshot path does not exist: ${file}`);
  if (existsSync(FOLDER)) renameSync(FOLDER, `${FOLDER}-old-${Date.now()}`);
  const { name, peerUrl } = self(config);
  const member = [
    "--name",
    name,
    "--initial-cluster",
    `${name}=${peerUrl}`,
    "--initial-advertise-peer-urls",
    peerUrl,
  ];
  await etcdctl(["snapshot", "restore", file, "--data-dir", `${FOLDER}/restored`, ...member]);
  renameSync(`${FOLDER}/restored/member`, `${FOLDER}/member`);
  rmSync(`${FOLDER}/restored`, { recursive: true });
}

export async function resetCluster(
  config: Config,
  snapshot: string | undefined,
  useS3: boolean,
): Promise<never> {
  if (config.get("server")) fatal("cannot perform cluster-reset while server URL is set");
  if (snapshot === undefined && existsSync(RESET_FLAG))
    fatal("Managed etcd cluster membership was previously reset");
  if (snapshot !== undefined) await restore(config, snapshot, useS3);
  write(RESET_FLAG, "");
  startEtcd(config, undefined, {
    "force-new-cluster": "true",
    "listen-peer-urls": "http://127.0.0.1:2380",
    "listen-client-urls": LOCAL_ETCD,
  });
  await eventually(
    "etcd",
    async () => (await members()).length === 1 && etcdctl(["endpoint", "health"]).then(() => true),
  );
  await loadBootstrap(config.get("token") ?? "");
  return fatal("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now");
}
