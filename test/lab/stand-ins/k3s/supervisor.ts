/** Port 6443: k3s's own endpoints for joining, and the Kubernetes API behind the same certificate. */
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import os from "node:os";
import tls from "node:tls";
import { HttpError, listener, request, requestJson } from "../../http";
import { splice } from "../../splice";
import type { Kube } from "../kube";
import { sharedFiles } from "./bootstrap";
import type { ClusterSettings, Config } from "./config";
import { addLearner, members } from "./etcd";
import { type Identity, issue, TLS } from "./pki";
import { rotateToken, stepEncryption } from "./rotation";
import { read } from "./system";

/** The real API server. It needs the same port, which it publishes as the endpoint of the `kubernetes` Service. */
export const API_ADDRESS = "127.0.0.2";
export const PASSWORD_SUFFIX = ".node-password.k3s";
export const SYSTEM_SECRETS = "/api/v1/namespaces/kube-system/secrets";

export interface Requests {
  snapshot: [object, object];
  encrypt: [{ stage: string }, object];
  bootstrap: [{ settings: ClusterSettings; agentToken?: string }, Record<string, string>];
  etcd: [{ name: string; peerUrl: string }, { initialCluster: string }];
  agent: [
    { name: string; password: string; addresses: string[] },
    {
      settings: ClusterSettings;
      kubelet: Identity;
      serving: Identity;
      proxy: Identity;
      controller: Identity;
    },
  ];
}

/** A short token trusts whichever authority answers. */
export async function ask<Name extends keyof Requests>(
  server: string,
  token: string,
  name: Name,
  body: Requests[Name][0],
): Promise<Requests[Name][1]> {
  const ca = await request(`${server}/cacerts`, { rejectUnauthorized: false, timeout: 5000, agent: false });
  return requestJson(
    `${server}/v1-k3s/${name}`,
    { method: "POST", ca, auth: `k3s:${token}`, timeout: 20_000, agent: false },
    body,
  );
}

async function checkPassword(kube: Kube, name: string, password: string): Promise<void> {
  const hash = createHash("sha256").update(password).digest("base64");
  const metadata = { name: name + PASSWORD_SUFFIX, labels: { "lab.test/node": name } };
  await kube.create(SYSTEM_SECRETS, { metadata, data: { hash } });
  const stored = await kube.call<{ data: { hash: string } }>("GET", `${SYSTEM_SECRETS}/${metadata.name}`);
  if (stored.data.hash !== hash)
    throw new HttpError(
      403,
      "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match",
    );
}

function endpoints(config: Config, settings: ClusterSettings, kube: Kube): http.RequestListener {
  const token = config.get("token");
  const agentToken = config.get("agent-token") ?? token;
  return listener(async ({ url, method, headers }, text): Promise<string | Requests[keyof Requests][1]> => {
    if (url === "/ping") return "pong";
    if (url === "/db/info") return JSON.stringify({ members: await members() });
    if (url === "/cacerts") return read(`${TLS}/ca.crt`);
    const given = Buffer.from(headers.authorization?.slice("Basic ".length) ?? "", "base64")
      .toString()
      .replace(/^[^:]*:/, "");
    if (given !== token && !(url === "/v1-k3s/agent" && given === agentToken))
      throw new HttpError(401, "not authorized");
    if (url === "/v1-k3s/snapshot") return {};
    if (url === "/v1-k3s/token" && method !== "PUT") throw new HttpError(405, "method not allowed");
    if (url === "/v1-k3s/token") return rotateToken((JSON.parse(text) as { newToken: string }).newToken);
    if (url === "/v1-k3s/encrypt")
      return stepEncryption(kube, config, JSON.parse(text) as Requests["encrypt"][0]);
    if (url === "/v1-k3s/bootstrap") {
      if (text !== JSON.stringify({ settings, agentToken: config.get("agent-token") }))
        throw new HttpError(409, "critical configuration value mismatch between servers");
      return sharedFiles();
    }
    if (url === "/v1-k3s/etcd") {
      const { name, peerUrl } = JSON.parse(text) as Requests["etcd"][0];
      return { initialCluster: await addLearner(name, peerUrl) };
    }
    const { name, password, addresses } = JSON.parse(text) as Requests["agent"][0];
    await checkPassword(kube, name, password);
    return {
      settings,
      kubelet: await issue(`/O=system:nodes/CN=system:node:${name}`),
      serving: await issue(`/CN=${name}`, [name, "localhost", "127.0.0.1", ...addresses]),
      proxy: await issue("/CN=system:kube-proxy"),
      controller: await issue("/CN=system:k3s-controller"),
    };
  });
}

export function startSupervisor(
  config: Config,
  settings: ClusterSettings,
  kube: Kube,
  serving: Identity,
): void {
  const own = "/run/k3s-supervisor.sock";
  rmSync(own, { force: true });
  http.createServer(endpoints(config, settings, kube)).listen(own);

  // A client's certificate cannot be passed on, so the API server is shown a new one with its subject.
  const identities = new Map<string, Promise<Identity>>();
  const toApi = async (client: tls.TLSSocket): Promise<net.Socket> => {
    const lines = client.authorized ? client.getPeerX509Certificate()?.subject.split("\n") : undefined;
    const subject = lines && `/${lines.join("/")}`;
    if (subject && !identities.has(subject)) identities.set(subject, issue(subject));
    return tls.connect({
      host: API_ADDRESS,
      port: 6443,
      ca: serving.ca,
      ...(subject && (await identities.get(subject))),
    });
  };
  const accept = (client: tls.TLSSocket): void => {
    client
      .on("error", () => undefined)
      .once("data", (first: Buffer) => {
        client.pause().unshift(first);
        const start = first.toString("latin1", 0, 40);
        // k3s lists etcd's members to its own host without credentials.
        const isOwn =
          /^\w+ \/(ping|cacerts|v1-k3s\/\w+) /.test(start) ||
          (client.remoteAddress === "127.0.0.1" && start.startsWith("GET /db/info "));
        void (isOwn ? Promise.resolve(net.connect(own)) : toApi(client)).then((upstream) =>
          splice(client, upstream),
        );
      });
  };
  const addresses = Object.values(os.networkInterfaces())
    .flatMap((list) => list ?? [])
    .filter(({ scopeid }) => !scopeid);
  for (const { address } of addresses) {
    tls
      .createServer(
        { ...serving, requestCert: true, rejectUnauthorized: false, ALPNProtocols: ["http/1.1"] },
        accept,
      )
      .listen(6443, address);
  }
}
