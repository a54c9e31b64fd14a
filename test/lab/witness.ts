/**
 * witness KUBECONFIG LOG KIND: a client that keeps writing to whichever control plane answers, and counts the pods of `app=web`
 * that are ready. It logs `wrote NAME` for each write that was acknowledged, and `ready COUNT`.
 */
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { CLOUD_ENDPOINT, READ_ONLY_TOKEN } from "./addresses";
import { CloudClient, type ServerAnswer } from "./cloud/client";
import { requestJson } from "./http";
import { holds, keepReconciling, type KubeNode } from "./stand-ins/kube";

const [kubeconfig = "", log = "", kind = ""] = process.argv.slice(2);
const { clusters, users } = parse(readFileSync(kubeconfig, "utf8")) as {
  clusters: { cluster: Record<string, string> }[];
  users: { user: Record<string, string> }[];
};
const [ca, cert, key] = [
  clusters[0]?.cluster["certificate-authority-data"],
  users[0]?.user["client-certificate-data"],
  users[0]?.user["client-key-data"],
].map((data) => atob(data ?? ""));

let addresses: string[] = [];
let turn = 0;

async function call<T>(method: string, resource: string, body?: object): Promise<T> {
  const url = `https://${addresses[turn % addresses.length]}:6443/api/v1/namespaces/default/${resource}`;
  return requestJson<T>(url, { method, ca, cert, key, timeout: 2000 }, body).catch((error: Error) => {
    turn++;
    throw error;
  });
}

const cloud = new CloudClient(CLOUD_ENDPOINT, READ_ONLY_TOKEN);
keepReconciling(
  "servers",
  async () => {
    const servers = await cloud.list<ServerAnswer>("servers", { label_selector: "hetzner-k3s/role" });
    const having = (role: string): ServerAnswer[] =>
      servers.filter(({ labels }) => labels["hetzner-k3s/role"] === role);
    const hidden = having("controlPlane").some(({ public_net }) => public_net.ipv4 === null);
    addresses = [...having("controlPlane"), ...(hidden ? having("gateway") : [])].flatMap(
      ({ public_net }) => public_net.ipv4?.ip ?? [],
    );
  },
  3000,
);
keepReconciling(
  "writing",
  async () => {
    const name = randomUUID();
    await call("POST", kind, { metadata: { name, labels: { by: "witness" } } });
    appendFileSync(log, `wrote ${name}\n`);
  },
  500,
);
keepReconciling(
  "counting",
  async () => {
    const { items } = await call<{ items: KubeNode[] }>("GET", "pods?labelSelector=app%3Dweb");
    appendFileSync(
      log,
      `ready ${items.filter((pod) => holds(pod, "Ready") && !pod.metadata.deletionTimestamp).length}\n`,
    );
  },
  300,
);
