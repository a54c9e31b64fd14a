/** Logins through an OpenID Connect issuer. It uses the API server's flags, with which k3s keeps anonymous access off. */
import { X509Certificate } from "node:crypto";
import type { z } from "zod";
import * as f from "../base/fields";
import { firstPerPath, type Problem } from "../base/problems";
import { grantFields } from "../spec/grant-schema";
import { flagsOf, type K3sConfig } from "./merge";

const KEY = "kube-apiserver-arg";
const CA_FILE = "/etc/rancher/k3s/oidc-ca.crt";

/** A token's issuer is compared as text, so a slash at its end stays. */
const issuer = f.textField("the issuer's URL, which starts with https://", (text) => {
  const valid = text.startsWith("https://") && !/[\s,]/.test(text) && f.url("https").safeParse(text).success;
  // The text is left out of the message, since it may hold credentials.
  if (!valid)
    return new f.Rejection(
      "the API server takes only an https:// URL without credentials, a query or a fragment",
      'Give the value of "issuer" in its /.well-known/openid-configuration',
    );
  const at = text.indexOf("/.well-known/");
  return at < 0
    ? text
    : new f.Rejection(
        "this is the URL of the discovery document, not of the issuer",
        `Give ${text.slice(0, at)}`,
      );
});

/** Earlier releases of k3s split an argument at each comma. */
const word = f.textField("ASCII text without spaces or commas", (text) =>
  /^[!-+\--~]+$/.test(text) ? text : undefined,
);

/** Without one, whoever manages the issuer could name a group system:masters. */
const prefix = f.textField('a prefix that ends in a colon, such as "oidc:"', (text) =>
  /^(?!system:)[\w.-]+:$/.test(text) ? text : undefined,
);

const certificates = f.textField("certificates in the PEM format", (text) => {
  const blocks = text.replaceAll("\r\n", "\n").match(/-----BEGIN [^]*?-----END [A-Z ]+-----/g) ?? [""];
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join("");
  } catch {
    // The text is left out of the message, since it may hold a key.
    return new f.Rejection(
      "this must contain only PEM certificates",
      "Give the content of the CA's PEM file",
    );
  }
});

export const oidcSchema = f.section({
  issuer,
  clientId: word,
  usernameClaim: word.default("sub"),
  groupsClaim: word.default("groups"),
  prefix: prefix.default("oidc:"),
  certificateAuthority: certificates.optional(),
  extraScopes: f.list(word).default([]),
  groups: f.map(f.section(grantFields)).default({}),
});
export type OidcSpec = z.output<typeof oidcSchema>;

/** For control planes. */
export function oidcConfig(oidc: OidcSpec | undefined): K3sConfig {
  if (oidc === undefined) return {};
  const flags = {
    "issuer-url": oidc.issuer,
    "client-id": oidc.clientId,
    "username-claim": oidc.usernameClaim,
    "username-prefix": oidc.prefix,
    "groups-claim": oidc.groupsClaim,
    "groups-prefix": oidc.prefix,
    ...(oidc.certificateAuthority !== undefined && { "ca-file": CA_FILE }),
  };
  return { [KEY]: Object.entries(flags).map(([flag, value]) => `oidc-${flag}=${value}`) };
}

export function oidcFiles(
  oidc: OidcSpec | undefined,
): Record<string, { content: string; mode: string; role: "controlPlane" }> {
  const content = oidc?.certificateAuthority;
  return content === undefined ? {} : { [CA_FILE]: { content, mode: "644", role: "controlPlane" } };
}

/** `layers` are the settings that the user passes through to control planes. */
export function checkOidc(oidc: OidcSpec | undefined, layers: readonly K3sConfig[]): Problem[] {
  if (oidc === undefined) return [];
  const taken = ["authentication-config", ...flagsOf(oidcConfig(oidc), KEY).keys()];
  const clashes = layers.flatMap((config) => taken.filter((flag) => flagsOf(config, KEY).has(flag)));
  return firstPerPath(
    clashes.map((flag) => ({
      path: ["api", "oidc"],
      cause: `this contradicts ${flag} in ${KEY}`,
      remedy: "Keep one of the two",
    })),
  );
}
