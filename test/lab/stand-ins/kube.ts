/** The few calls that the stand-ins make to a Kubernetes API. */
import { readFileSync } from "node:fs";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { hostAndPort, HttpError, requestJson } from "../http";

export interface Address {
  type: string;
  address: string;
}

export interface KubeObject {
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
    ownerReferences?: unknown[];
  };
}

export interface KubeNode extends KubeObject {
  spec: { providerID?: string; podCIDRs?: string[]; taints?: { key: string }[] };
  status: { addresses?: Address[]; conditions?: { type: string; status: string }[] };
}

export const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";
export const PROVIDED_IP = "alpha.kubernetes.io/provided-node-ip";

export function holds(node: KubeNode, condition: string): boolean {
  return node.status.conditions?.some(({ type, status }) => type === condition && status === "True") ?? false;
}

export function isUninitialized(node: KubeNode): boolean {
  return node.spec.taints?.some(({ key }) => key === UNINITIALIZED) ?? false;
}

/** How Kubernetes's cloud node controller applies the kubelet's node IPs to the addresses that a provider knows. */
export function selectAddresses(known: Address[], provided: string | undefined): Address[] {
  const chosen = (provided?.split(",") ?? []).map((ip) => {
    const match = known.find(({ address }) => address === ip);
    if (match === undefined)
      throw new Error(`failed to get node address from cloud provider that matches ip: ${ip}`);
    return match;
  });
  return [...chosen, ...known.filter(({ type }) => !chosen.some((address) => address.type === type))];
}

export interface Initialization {
  providerId: string;
  addresses: Address[];
  labels: Record<string, string>;
}

export class Kube {
  private readonly agent: https.Agent;

  constructor(
    private readonly server: string,
    tls: { ca: string; cert?: string; key?: string },
    private readonly token?: () => string,
  ) {
    this.agent = new https.Agent({ ...tls, keepAlive: true });
  }

  call<T>(method: string, path: string, body?: unknown, type = "application/json"): Promise<T> {
    const headers = { "content-type": type, ...(this.token && { authorization: `Bearer ${this.token()}` }) };
    return requestJson<T>(this.server + path, { method, headers, agent: this.agent, timeout: 10_000 }, body);
  }

  /** Leaves an existing object as it is. */
  async create(path: string, object: unknown): Promise<void> {
    await this.call("POST", path, object).catch((error: unknown) => {
      if (!(error instanceof HttpError && error.status === 409)) throw error;
    });
  }

  patch<T>(path: string, patch: unknown): Promise<T> {
    return this.call("PATCH", path, patch, "application/merge-patch+json");
  }

  async nodes(): Promise<KubeNode[]> {
    return (await this.call<{ items: KubeNode[] }>("GET", "/api/v1/nodes")).items;
  }

  /** Gives a Node its addresses and, if it still waits for a cloud controller, the rest. */
  async initialize(node: KubeNode, { providerId, addresses, labels }: Initialization): Promise<void> {
    const path = `/api/v1/nodes/${node.metadata.name}`;
    const plain = (list: Address[] = []): string =>
      list.map(({ type, address }) => `${type}=${address}`).join();
    const current =
      plain(node.status.addresses) === plain(addresses)
        ? node
        : await this.patch<KubeNode>(`${path}/status`, { status: { addresses } });
    if (!isUninitialized(current)) return;
    const taints = current.spec.taints?.filter(({ key }) => key !== UNINITIALIZED);
    await this.patch(path, {
      metadata: { labels, resourceVersion: current.metadata.resourceVersion },
      spec: { providerID: providerId, taints },
    });
  }
}

/** The API as a pod reaches it, with its service account. */
export function kubeOfPod(env: NodeJS.ProcessEnv): Kube {
  const account = (file: string): string =>
    readFileSync(`/var/run/secrets/kubernetes.io/serviceaccount/${file}`, "utf8");
  return new Kube(
    `https://${hostAndPort(env.KUBERNETES_SERVICE_HOST ?? "", env.KUBERNETES_SERVICE_PORT ?? "")}`,
    { ca: account("ca.crt") },
    () => account("token"),
  );
}

/** Runs `reconcile` for as long as the process does, and logs each new error. */
export function keepReconciling(name: string, reconcile: () => Promise<unknown>, milliseconds = 1000): void {
  void (async (): Promise<never> => {
    for (let last = ""; ; await sleep(milliseconds)) {
      const message = await reconcile().then(
        () => "",
        (error: Error) => error.message,
      );
      if (message !== "" && message !== last) console.error(`${name}: ${message}`);
      last = message;
    }
  })();
}
