/** Kubeconfigs with the administrator's servers, and somebody else's credentials. */
import { parse, stringify } from "yaml";
import type { OidcSpec } from "../plan/k3s/oidc";

export interface Kubeconfig {
  "current-context": string;
  clusters: { name: string; cluster: Record<string, string> }[];
  contexts: { name: string; context: { cluster: string; user: string; namespace?: string } }[];
  users: { name: string; user: object }[];
}

function withUser(admin: string, person: string, credentials: object, namespace?: string): string {
  const config = parse(admin, { version: "1.1" }) as Kubeconfig;
  const user = (config.users[0]?.name ?? "").replace(/admin$/, person);
  const contexts = config.contexts.map(({ name, context }) => ({
    name,
    context: { ...context, user, namespace },
  }));
  return stringify(
    { ...config, contexts, users: [{ name: user, user: credentials }] },
    { lineWidth: 0, version: "1.1" },
  );
}

export function userKubeconfig(
  admin: string,
  name: string,
  token: string,
  namespaces?: readonly string[],
): string {
  return withUser(admin, name, { token }, namespaces?.toSorted()[0]);
}

export type OidcClient = Pick<OidcSpec, "issuer" | "clientId" | "extraScopes" | "certificateAuthority">;

/** For kubelogin. It holds no secret. */
export function oidcKubeconfig(admin: string, oidc: OidcClient): string {
  const authority = oidc.certificateAuthority && Buffer.from(oidc.certificateAuthority).toString("base64");
  const args = [
    ...["oidc-login", "get-token", `--oidc-issuer-url=${oidc.issuer}`, `--oidc-client-id=${oidc.clientId}`],
    ...oidc.extraScopes.map((scope) => `--oidc-extra-scope=${scope}`),
    ...(authority ? [`--certificate-authority-data=${authority}`] : []),
  ];
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    interactiveMode: "Never",
    command: "kubectl",
    args,
  };
  return withUser(admin, "oidc", { exec });
}
