/** WireGuard's public keys. A private one has the same form, so it takes arithmetic to tell them apart. */
import { createPrivateKey, createPublicKey, diffieHellman } from "node:crypto";
import type { z } from "zod";
import * as f from "../base/fields";

/** Of the group that Curve25519's base point generates (RFC 7748). */
const ORDER = 2n ** 252n + 0x14def9dea2f79cd65812631a5cf5d3edn;

/**
 * Every public key is a multiple of the base point, and only one in 16 other values is. This number is -1 modulo the
 * group's order and a multiple of 8, so X25519 takes it as it is, and gives back exactly those points unchanged.
 */
const PROBE = Buffer.from((5n * ORDER - 1n).toString(16), "hex").reverse();

function canBePublic(key: Buffer): boolean {
  const jwk = { kty: "OKP", crv: "X25519", x: key.toString("base64url") };
  try {
    return diffieHellman({
      privateKey: createPrivateKey({ key: { ...jwk, d: PROBE.toString("base64url") }, format: "jwk" }),
      publicKey: createPublicKey({ key: jwk, format: "jwk" }),
    }).equals(key);
  } catch {
    // OpenSSL refuses the points of small order.
    return false;
  }
}

/** `wg genkey` fixes five bits of each key. One public key in 16 has them by chance. */
export function looksPrivate(text: string): boolean {
  const key = Buffer.from(text, "base64");
  return (key.readUInt8(0) & 0x07) === 0 && (key.readUInt8(31) & 0xc0) === 0x40;
}

const REMEDY = "Give the line that `wg pubkey < private.key` prints";

/** No message holds the text, since it may be a private key. */
export const wireGuardKey: z.ZodType<string> = f.field("a WireGuard public key", (value) => {
  const text = typeof value === "string" ? value.trim() : "";
  const key = Buffer.from(text, "base64");
  if (key.length !== 32 || key.toString("base64") !== text)
    return new f.Rejection('this is not a WireGuard key, which has 44 characters and ends in "="', REMEDY);
  if (canBePublic(key)) return text;
  return looksPrivate(text)
    ? new f.Rejection(
        "this is a private key",
        `Make a new one, since this one has been written down. ${REMEDY}`,
      )
    : new f.Rejection("no WireGuard private key has this public key", REMEDY);
});
