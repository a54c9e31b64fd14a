/** Everything that is derived from a cluster's one secret. Live clusters hold the results, so none of it can change. */
import { createECDH, createHmac, createPrivateKey, hkdfSync } from "node:crypto";
import sshpk from "sshpk";
import { REMEMBERED_KEYS } from "../plan/base/generations";

export interface KeyPair {
  privateKey: string;
  /** As in authorized_keys. */
  publicKey: string;
}

function derive(secret: string, purpose: string): Buffer {
  return Buffer.from(hkdfSync("sha256", secret, "pulumi-hetzner-k3s", purpose, 32));
}

function ofGeneration(purpose: string, generation: number): string {
  return generation === 0 ? purpose : `${purpose} ${generation}`;
}

/** Hexadecimal, so that k3s never mistakes it for a bootstrap token. */
export function deriveToken(secret: string, purpose: "server" | "agent", generation: number = 0): string {
  return derive(secret, ofGeneration(`k3s ${purpose} token`, generation)).toString("hex");
}

export function deriveVolumePassphrase(secret: string): string {
  return derive(secret, "volume passphrase").toString("hex");
}

export function derivePoolVolumePassphrase(secret: string): string {
  return derive(secret, "pool volume passphrase").toString("hex");
}

function publicLine(pem: string): string {
  const key = sshpk.parsePrivateKey(pem, "pem").toPublic();
  key.comment = "";
  return key.toString("ssh").trim();
}

/** What precedes the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410). */
const ED25519_PKCS8 = Buffer.from("302e020100300506032b657004220420", "hex");

export function ed25519Pem(seed: Buffer): string {
  const der = Buffer.concat([ED25519_PKCS8, seed]);
  return createPrivateKey({ key: der, format: "der", type: "pkcs8" })
    .export({ format: "pem", type: "pkcs8" })
    .toString();
}

/** In the OpenSSH format, which is the only one that `ssh` reads for Ed25519. */
function loginKey(seed: Buffer): KeyPair {
  const pem = ed25519Pem(seed);
  const key = sshpk.parsePrivateKey(pem, "pem");
  key.comment = "";
  const [header, ...rest] = key.toString("openssh").trim().split("\n");
  const footer = rest.pop();
  // The format holds a random number twice, to detect a wrong passphrase. It would change the key at every run.
  const body = Buffer.from(rest.join(""), "base64");
  const publicBlob = key.toPublic().toBuffer("rfc4253");
  const check = body.indexOf(publicBlob) + publicBlob.length + 4;
  body.fill(0, check, check + 8);
  const lines = body.toString("base64").match(/.{1,70}/g) ?? [];
  return { privateKey: [header, ...lines, footer, ""].join("\n"), publicKey: publicLine(pem) };
}

/** The deployer's key. */
export function deriveClientKey(secret: string, generation: number = 0): KeyPair {
  return loginKey(derive(secret, ofGeneration("ssh client key", generation)));
}

/** The private keys that a host may accept, the newest first. */
export function recentClientKeys(secret: string, generation: number): string[] {
  const length = Math.min(generation, REMEMBERED_KEYS) + 1;
  return Array.from({ length }, (_, back) => deriveClientKey(secret, generation - back).privateKey);
}

/** The public keys of all earlier generations. */
export function revokedClientKeys(secret: string, generation: number): string[] {
  return Array.from({ length: generation }, (_, earlier) => deriveClientKey(secret, earlier).publicKey);
}

/** The join loop's key. Only autoscaled servers accept it. */
export function deriveJoinKey(secret: string): KeyPair {
  return loginKey(derive(secret, "join loop's ssh key"));
}

/** Tells one text from another. Without the secret, it cannot be used to guess the text. */
export function saltedDigest(secret: string, text: string): string {
  return createHmac("sha256", derive(secret, "digests")).update(text).digest("hex").slice(0, 16);
}

/** A server's host key for first contact alone, or that of a node group's servers. It is ECDSA, so that the server's own Ed25519 key stands beside it. */
export function deriveFirstContactKey(secret: string, serverName: string): KeyPair {
  const scalar = derive(secret, `first contact ${serverName}`);
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(scalar);
  const point = curve.getPublicKey();
  const [d, x, y] = [scalar, point.subarray(1, 33), point.subarray(33)].map((part) =>
    part.toString("base64url"),
  );
  const key = createPrivateKey({ key: { kty: "EC", crv: "P-256", d, x, y }, format: "jwk" });
  const privateKey = key.export({ format: "pem", type: "sec1" }).toString();
  return { privateKey, publicKey: publicLine(privateKey) };
}
