import { generateKeyPairSync, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { run } from "../../run";
import { DATA, read, write } from "./system";

export const TLS = `${DATA}/server/tls`;

export interface Identity {
  ca: string;
  cert: string;
  key: string;
}

/** The files that all servers share, by name. */
export const SHARED_FILES = ["ca.crt", "ca.key", "service.key", "encryption.json", "encryption-stage"];

const NEW_KEY = [
  "openssl",
  "req",
  "-config",
  "/dev/null",
  "-x509",
  "-newkey",
  "ec",
  "-pkeyopt",
  "ec_paramgen_curve:P-256",
  "-nodes",
  "-keyout",
  "-",
];

async function openssl(args: string[]): Promise<{ key: string; cert: string }> {
  const [key = "", cert = ""] = (await run([...NEW_KEY, ...args])).split(/(?=-----BEGIN CERTIFICATE)/);
  return { key, cert };
}

export async function createAuthority(): Promise<void> {
  if (existsSync(`${TLS}/ca.crt`)) return;
  const { key, cert } = await openssl([
    "-subj",
    "/CN=k3s-ca",
    "-days",
    "3650",
    "-addext",
    "basicConstraints=critical,CA:TRUE",
  ]);
  const serviceKey = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
    type: "sec1",
    format: "pem",
  });
  const providers = [
    { aescbc: { keys: [{ name: "aescbckey", secret: randomBytes(32).toString("base64") }] } },
    { identity: {} },
  ];
  write(`${TLS}/encryption.json`, {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [{ resources: ["secrets"], providers }],
  });
  write(`${TLS}/encryption-stage`, "start");
  write(`${TLS}/service.key`, serviceKey.toString());
  write(`${TLS}/ca.key`, key);
  write(`${TLS}/ca.crt`, cert);
}

/** A client's certificate, or with `names` a server's. */
export async function issue(subject: string, names: readonly string[] = []): Promise<Identity> {
  const alternatives = [...new Set(names)].map((name) => `${isIP(name) ? "IP" : "DNS"}:${name}`).join();
  const extensions =
    names.length > 0
      ? ["extendedKeyUsage=serverAuth", `subjectAltName=${alternatives}`]
      : ["extendedKeyUsage=clientAuth"];
  const signer = ["-CA", `${TLS}/ca.crt`, "-CAkey", `${TLS}/ca.key`, "-days", "365"];
  return {
    ca: read(`${TLS}/ca.crt`),
    ...(await openssl([...signer, "-subj", subject, ...extensions.flatMap((text) => ["-addext", text])])),
  };
}

/** It lasts over restarts, until `k3s certificate rotate`. */
export const ADMIN_FILE = `${TLS}/client-admin.json`;

export async function adminIdentity(): Promise<Identity> {
  // One CA here does the work of k3s's several.
  for (const name of ["client-ca", "server-ca"])
    for (const part of ["crt", "key"]) write(`${TLS}/${name}.${part}`, read(`${TLS}/ca.${part}`));
  if (!existsSync(ADMIN_FILE)) write(ADMIN_FILE, await issue("/O=system:masters/CN=system:admin"));
  return JSON.parse(read(ADMIN_FILE)) as Identity;
}

/** Returns the paths of the certificate and the key. */
export function writeIdentity(stem: string, { cert, key }: Identity): [string, string] {
  return [write(`${stem}.crt`, cert), write(`${stem}.key`, key)];
}

export function writeKubeconfig(file: string, server: string, { ca, cert, key }: Identity): string {
  const [authority, certificate, secret] = [ca, cert, key].map((pem) => Buffer.from(pem).toString("base64"));
  return write(file, {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "default",
    clusters: [{ name: "default", cluster: { server, "certificate-authority-data": authority } }],
    users: [{ name: "default", user: { "client-certificate-data": certificate, "client-key-data": secret } }],
    contexts: [{ name: "default", context: { cluster: "default", user: "default" } }],
  });
}
