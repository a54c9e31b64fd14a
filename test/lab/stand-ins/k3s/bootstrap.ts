/** k3s keeps the cluster's keys in etcd, encrypted with its token. That is how a snapshot and the token make a whole cluster. */
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { eventually } from "../../run";
import { etcdctl } from "./etcd";
import { SHARED_FILES, TLS } from "./pki";
import { DATA, read, write } from "./system";

const KEY = "/bootstrap";
const keyOf = (token: string): Buffer => createHash("sha256").update(token).digest();
const stored = async (...flags: string[]): Promise<string> =>
  (await etcdctl(["get", KEY, "--print-value-only", ...flags])).trim();

export function sharedFiles(): Record<string, string> {
  return Object.fromEntries(SHARED_FILES.map((file) => [file, read(`${TLS}/${file}`)]));
}

export function writeSharedFiles(files: Record<string, string>): void {
  for (const [name, content] of Object.entries(files)) write(`${TLS}/${name}`, content);
}

/** k3s's own commands log in with what it holds. */
export const TOKEN_FILE = `${DATA}/server/token`;

export function writeToken(token: string): void {
  write(
    TOKEN_FILE,
    `K10${createHash("sha256")
      .update(read(`${TLS}/ca.crt`))
      .digest("hex")}::server:${token}\n`,
  );
}

export function heldToken(): string {
  return read(TOKEN_FILE)
    .trim()
    .replace(/^.*::server:/, "");
}

export async function saveBootstrap(token: string): Promise<void> {
  if (!(await stored())) await putBootstrap(token);
}

/** What etcd has must be encrypted with one of `tokens`. It is replaced by this server's files, under the last of them. */
export async function replaceBootstrap(...tokens: string[]): Promise<void> {
  const data = await stored();
  await Promise.any(tokens.map((token) => Promise.resolve().then(() => unseal(data, token))));
  await putBootstrap(tokens.at(-1) ?? "");
}

async function putBootstrap(token: string): Promise<void> {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", keyOf(token), nonce);
  const sealed = Buffer.concat([cipher.update(JSON.stringify(sharedFiles())), cipher.final()]);
  await etcdctl(["put", KEY], Buffer.concat([nonce, cipher.getAuthTag(), sealed]).toString("base64"));
}

export async function loadBootstrap(token: string): Promise<void> {
  writeSharedFiles(unseal(await stored(), token));
}

/** At each start, from this member's own copy, which needs no quorum. */
export async function reconcileBootstrap(token: string): Promise<void> {
  const data = await eventually("etcd", async () => ({ text: await stored("--consistency=s") }), Infinity);
  if (data.text) writeSharedFiles(unseal(data.text, token));
}

function unseal(text: string, token: string): Record<string, string> {
  const data = Buffer.from(text, "base64");
  const cipher = createDecipheriv("aes-256-gcm", keyOf(token), data.subarray(0, 12)).setAuthTag(
    data.subarray(12, 28),
  );
  try {
    const plain = Buffer.concat([cipher.update(data.subarray(28)), cipher.final()]);
    return JSON.parse(plain.toString()) as Record<string, string>;
  } catch {
    throw new Error("bootstrap data already found and encrypted with different token");
  }
}
