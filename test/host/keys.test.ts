import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { deriveClientKey, deriveFirstContactKey, deriveToken } from "../../components/host/keys";

const SECRET = "0123456789abcdef0123456789abcdef";

// Live clusters hold these. They were worked out with `openssl kdf` and Python's cryptography.
test("what is derived from a secret never changes", () => {
  expect(deriveToken(SECRET, "server")).toBe(
    "be0136b78ac3505d59714bf35af7402c9cfb7e642662827403c1772b3137400a",
  );
  expect(deriveToken(SECRET, "agent")).toBe(
    "93a8206df7e16f81951afc5382ca593cab8a67cc1e4cf7aa2c8070a1ff5801b2",
  );
  expect(deriveClientKey(SECRET).publicKey).toBe(
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJMEBn3eF0hHKH5m7NyJZrtMxcl/O/f8WBfaZixMu72+",
  );
  expect(deriveFirstContactKey(SECRET, "node-1").publicKey).toBe(
    "ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBBgMnhUZGNZS1P2V0Dg5flXmo1NvspYUHDnTYi6OgzGZMq6fHkJTFgLFKRU4kJanYyxXssntfbHxvChXanD55LU=",
  );
});

test("the client key is the same text at every run, or every step would run again", () => {
  expect(deriveClientKey(SECRET)).toEqual(deriveClientKey(SECRET));
});

test("OpenSSH reads both kinds of private key", () => {
  const folder = mkdtempSync(path.join(os.tmpdir(), "keys-"));
  try {
    for (const { privateKey, publicKey } of [
      deriveClientKey(SECRET),
      deriveFirstContactKey(SECRET, "node-1"),
    ]) {
      writeFileSync(path.join(folder, "key"), privateKey, { mode: 0o600 });
      expect(
        spawnSync("ssh-keygen", ["-y", "-f", path.join(folder, "key")], { encoding: "utf8" }).stdout.trim(),
      ).toBe(publicKey);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
});

// Worked out with `openssl kdf` and `openssl pkey`.
test("nor does what is derived for a later generation", () => {
  expect(deriveToken(SECRET, "server", 1)).toBe(
    "7529e1da75c4f3b325019ca02660aa0e529dd07d0b395d9a09bdf111174b8e45",
  );
  expect(deriveClientKey(SECRET, 1).publicKey).toBe(
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINdJm8m69ZvENYCeOjomDd2oae7Ps4X/mdNEqhzq19eh",
  );
});
