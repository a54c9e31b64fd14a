import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import type { KubernetesAccess } from "./settings";

export interface Service {
  metadata: { uid: string; creationTimestamp: string };
}

interface Kinds {
  services: Service;
  persistentvolumes: { spec: { csi?: { driver: string; volumeHandle: string } } };
}

const AUTOSCALER = "/apis/apps/v1/namespaces/kube-system/deployments/cluster-autoscaler";

/** Nothing, if the cluster does not answer: a destroy needs no working host. */
async function ask(access: KubernetesAccess, path: string, patch?: object): Promise<unknown> {
  const pem = (data?: string): Buffer | undefined =>
    data === undefined ? data : Buffer.from(data, "base64");
  try {
    const request = https.request(`${access.server}${path}`, {
      ca: pem(access.ca),
      cert: pem(access.cert),
      key: pem(access.key),
      signal: AbortSignal.timeout(10_000),
      ...(patch && { method: "PATCH", headers: { "content-type": "application/merge-patch+json" } }),
    });
    // The timeout is also raised on the request, after nothing waits for it any more.
    request.on("error", () => undefined).end(JSON.stringify(patch));
    const [response] = (await once(request, "response")) as [IncomingMessage];
    return await json(response);
  } catch {
    return undefined;
  }
}

export async function listInCluster<Kind extends keyof Kinds>(
  access: KubernetesAccess,
  kind: Kind,
): Promise<Kinds[Kind][]> {
  return ((await ask(access, `/api/v1/${kind}`)) as { items?: Kinds[Kind][] } | undefined)?.items ?? [];
}

/** So that it buys nothing while the cluster is taken apart. Deleting its groups does not rely on this. */
export async function stopAutoscaler(access: KubernetesAccess): Promise<void> {
  await ask(access, AUTOSCALER, { spec: { replicas: 0 } });
}
