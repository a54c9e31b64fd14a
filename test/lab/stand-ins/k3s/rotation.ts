/** `k3s token rotate`, and the stages of `k3s secrets-encrypt`. Other servers learn of either only when they start. */
import { createHash, randomBytes } from "node:crypto";
import { HttpError } from "../../http";
import type { Kube, KubeObject } from "../kube";
import { heldToken, replaceBootstrap, writeToken } from "./bootstrap";
import type { Config } from "./config";
import { TLS } from "./pki";
import { read, write } from "./system";

const KEYS = `${TLS}/encryption.json`;
const STAGE = `${TLS}/encryption-stage`;
const HASH = "k3s.io/encryption-config-hash";

type Key = Record<"name" | "secret", string>;
interface Encryption {
  resources: [{ providers: [{ aescbc: { keys: Key[] } }] }];
}

/** The server goes on accepting the token that it started with. */
export async function rotateToken(token: string): Promise<object> {
  const earlier = heldToken();
  writeToken(token);
  await replaceBootstrap(earlier, token).catch(() => {
    throw new HttpError(500, "bootstrap data already found and encrypted with different token");
  });
  return {};
}

export function encryptionAnnotation(stage: string = read(STAGE)): Record<string, string> {
  return { [HASH]: `${stage}-${createHash("sha256").update(read(KEYS)).digest("hex")}` };
}

function editKeys(edit: (keys: Key[]) => Key[]): Key[] {
  const config = JSON.parse(read(KEYS)) as Encryption;
  const { aescbc } = config.resources[0].providers[0];
  aescbc.keys = edit(aescbc.keys);
  write(KEYS, config);
  return aescbc.keys;
}

function annotate(kube: Kube, config: Config, stage: string): Promise<unknown> {
  return kube.patch(`/api/v1/nodes/${config.nodeName}`, {
    metadata: { annotations: encryptionAnnotation(stage) },
  });
}

async function finish(kube: Kube, config: Config, stage: string): Promise<void> {
  await annotate(kube, config, stage);
  write(STAGE, stage);
  await replaceBootstrap(heldToken());
}

async function reencrypt(kube: Kube, config: Config): Promise<void> {
  const { items } = await kube.call<{ items: KubeObject[] }>("GET", "/api/v1/secrets");
  for (const secret of items) {
    const { namespace, name } = secret.metadata;
    await kube
      .call("PUT", `/api/v1/namespaces/${namespace}/secrets/${name}`, secret)
      .catch((error: HttpError) => {
        if (![404, 409].includes(error.status)) throw error;
      });
  }
  editKeys((keys) => keys.slice(0, -1));
  await finish(kube, config, "reencrypt_finished");
}

const FOLLOWS: Record<string, string[]> = {
  prepare: ["start", "reencrypt_finished"],
  rotate: ["prepare"],
  reencrypt: ["rotate"],
};

export async function stepEncryption(
  kube: Kube,
  config: Config,
  { stage: asked }: { stage: string },
): Promise<object> {
  const nodes = await kube.nodes();
  const hashmatch = new Set(nodes.flatMap(({ metadata }) => metadata.annotations?.[HASH] ?? [])).size === 1;
  const own = nodes.find(({ metadata }) => metadata.name === config.nodeName)?.metadata.annotations?.[HASH];
  const [stage = ""] = own?.split("-") ?? [];
  if (asked === "status") {
    const [active] = (JSON.parse(read(KEYS)) as Encryption).resources[0].providers[0].aescbc.keys;
    return { stage, activekey: `AES-CBC ${active?.name}`, enable: true, hashmatch: hashmatch || undefined };
  }
  if (!hashmatch) throw new HttpError(400, "hash does not match between the servers");
  if (!FOLLOWS[asked]?.includes(stage)) throw new HttpError(400, `incorrect stage: ${stage}`);
  if (asked === "reencrypt") {
    await annotate(kube, config, "reencrypt_active");
    reencrypt(kube, config).catch(console.error);
    return {};
  }
  const added = { name: `aescbckey-${new Date().toISOString()}`, secret: randomBytes(32).toString("base64") };
  editKeys((keys) => (asked === "prepare" ? [...keys, added] : [...keys.slice(-1), ...keys.slice(0, -1)]));
  await finish(kube, config, asked);
  return {};
}
