/**
 * issuer URL KEY_FILE CERTIFICATE_FILE: an OpenID Connect issuer, by the library oidc-provider. Whoever opens its login page is
 * Alice, who claims two groups.
 */
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import https from "node:https";
import type { Account } from "oidc-provider" with { "resolution-mode": "import" };

const [url = "", key = "", cert = ""] = process.argv.slice(2);
const ALICE = {
  sub: "1001",
  email: "alice@example.com",
  email_verified: true,
  groups: ["developers", "system:masters"],
};

async function main(): Promise<void> {
  const { default: Provider } = await import("oidc-provider");
  const signing = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(url, {
    clients: ["kubernetes", "another"].map((id) => ({
      client_id: id,
      token_endpoint_auth_method: "none",
      redirect_uris: ["http://localhost:8000"],
    })),
    claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
    conformIdTokenClaims: false,
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, accountId): Account => ({ accountId, claims: (): typeof ALICE => ALICE }),
    jwks: { keys: [signing] },
  });
  const serve = provider.callback();
  const server = https.createServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    (request, response) => {
      const logIn = async (): Promise<void> => {
        const { params } = await provider.interactionDetails(request, response);
        const grant = new provider.Grant({ accountId: ALICE.sub, clientId: String(params.client_id) });
        grant.addOIDCScope(String(params.scope));
        await provider.interactionFinished(request, response, {
          login: { accountId: ALICE.sub },
          consent: { grantId: await grant.save() },
        });
      };
      void (request.url?.startsWith("/interaction/") ? logIn() : serve(request, response));
    },
  );
  server.listen(Number(new URL(url).port));
}

void main();
