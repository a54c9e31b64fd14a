/** A cluster's snapshots, wherever they are. */
import { deriveToken } from "../../host/keys";
import { runStep } from "../../host/ssh";
import { SNAPSHOTS } from "../../k3s/tasks";
import { sha256 } from "../../plan/base/values";
import type { KnownCluster } from "../stack/cluster";
import { controlPlanesIn } from "../stack/control-plane";
import { Bucket, type Stored } from "./bucket";

export interface Snapshot {
  name: string;
  taken: Date;
  bytes: number;
  inS3: boolean;
  /** The control plane whose disk has it, and its path there. */
  node?: string;
  path?: string;
  /** `null` where k3s's record of it cannot be read, or names the token of another secret. */
  tokenGeneration: number | null;
}

export interface Listing {
  /** The oldest first. */
  snapshots: Snapshot[];
  /** The places that gave no answer, each with the reason. */
  unread: string[];
  /** The control planes among them. */
  silent: string[];
}

/** k3s records the first 12 digits of the token's SHA-256 sum with each snapshot. */
function generationsByHash({ credentials, inventory }: KnownCluster): Map<string | null, number> {
  const length = inventory.maintenance.tokenGeneration + 1;
  return new Map(
    Array.from({ length }, (_, generation) => [
      sha256(deriveToken(credentials.secret, "server", generation)).slice(0, 12),
      generation,
    ]),
  );
}

export async function listSnapshots(cluster: KnownCluster): Promise<Listing> {
  const generations = generationsByHash(cluster);
  const found = new Map<string, Snapshot>();
  const [unread, silent]: [string[], string[]] = [[], []];
  const add = ({ name, bytes, time, tokenHash }: Stored, place: Partial<Snapshot>): void => {
    const other = found.get(name);
    const tokenGeneration = generations.get(tokenHash) ?? other?.tokenGeneration ?? null;
    found.set(name, {
      name,
      taken: new Date(time * 1000),
      bytes,
      inS3: false,
      ...other,
      ...place,
      tokenGeneration,
    });
  };
  const onDisks = controlPlanesIn(cluster).map(({ name: node, target }) =>
    runStep(target, node, SNAPSHOTS, {}, {}).then(
      ({ folder, files }) => files.forEach((file) => add(file, { node, path: `${folder}/${file.name}` })),
      (error: Error) => void (unread.push(`${node}: ${error.message}`), silent.push(node)),
    ),
  );
  const { backups } = cluster.credentials;
  const bucket = backups && new Bucket(backups, cluster.name);
  const inS3 = bucket
    ?.list()
    .then((all) => bucket.withTokenHashes(all))
    .then(
      (all) => all.forEach((file) => add(file, { inS3: true })),
      (error: Error) => void unread.push(error.message),
    );
  await Promise.all([...onDisks, inS3]);
  return { snapshots: [...found.values()].sort((a, b) => +a.taken - +b.taken), unread, silent };
}
