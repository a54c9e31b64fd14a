import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { hostAndPort, requestJson } from "../../http";
import { run } from "../../run";
import type { Config } from "./config";
import { DATA, embed, keep, TOOLS, write } from "./system";

export const FOLDER = `${DATA}/server/db/etcd`;
export const TOMBSTONE = `${FOLDER}/tombstone`;
export const LOCAL_ETCD = "http://127.0.0.1:2379";

export interface Member {
  ID: string;
  name?: string;
  peerURLs: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

function post<T>(url: string, body: object = {}): Promise<T> {
  return requestJson(url, { method: "POST", timeout: 5000 }, body);
}

function call<T>(method: string, body?: object): Promise<T> {
  return post(`${LOCAL_ETCD}/v3/cluster/member/${method}`, body);
}

export function etcdctl(args: string[], input?: string): Promise<string> {
  return run([`${TOOLS}/bin/etcdctl`, "--command-timeout", "30s", ...args], { input });
}

export async function members(): Promise<Member[]> {
  return (await call<{ members: Member[] }>("list")).members;
}

/** A leader first hands over to another voter, as in k3s since September 2025. */
export async function removeMember({ ID, clientURLs = [] }: Member): Promise<void> {
  const { leader } = await post<{ leader?: string }>(`${LOCAL_ETCD}/v3/maintenance/status`);
  const next = (await members()).find((member) => member.ID !== ID && !member.isLearner);
  if (leader === ID && next)
    await post(`${clientURLs[0]}/v3/maintenance/transfer-leadership`, { targetID: next.ID });
  await call("remove", { ID });
}

export function promoteMember({ ID }: Member): Promise<unknown> {
  return call("promote", { ID });
}

/** Returns the initial cluster for the newcomer. etcd refuses while any member is unreachable. */
export async function addLearner(name: string, peerUrl: string): Promise<string> {
  const node = (member: string): string => member.replace(/-[^-]+$/, "");
  const before = await members();
  if (before.some((member) => member.name && member.name !== name && node(member.name) === node(name))) {
    throw new Error("duplicate node name found, please use a unique name for this node");
  }
  if (!before.some((member) => member.peerURLs.includes(peerUrl)))
    await call("add", { peerURLs: [peerUrl], isLearner: true });
  return (await members())
    .map((member) => `${member.peerURLs.includes(peerUrl) ? name : member.name}=${member.peerURLs[0]}`)
    .join();
}

export function hasData(): boolean {
  return existsSync(`${FOLDER}/member/wal`);
}

export function self(config: Config): { name: string; peerUrl: string } {
  const name = keep(`${FOLDER}/name`, () => `${config.nodeName}-${randomBytes(4).toString("hex")}`);
  return { name, peerUrl: `http://${hostAndPort(config.nodeIps[0] ?? "", 2380)}` };
}

/** On the first node IP, as in k3s, though without TLS. */
export function startEtcd(config: Config, joining?: string, own: Record<string, string> = {}): void {
  const { name, peerUrl } = self(config);
  const clientUrl = `http://${hostAndPort(config.nodeIps[0] ?? "", 2379)}`;
  embed(
    "etcd",
    config.flags("etcd-arg", {
      name,
      "data-dir": FOLDER,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "listen-client-urls": `${LOCAL_ETCD},${clientUrl}`,
      "advertise-client-urls": clientUrl,
      "listen-metrics-urls": [
        "127.0.0.1",
        ...(config.isOn("etcd-expose-metrics") ? config.nodeIps.slice(0, 1) : []),
      ]
        .map((address) => `http://${hostAndPort(address, 2381)}`)
        .join(),
      "initial-cluster": joining ?? `${name}=${peerUrl}`,
      "initial-cluster-state": joining ? "existing" : "new",
      "heartbeat-interval": "500",
      "election-timeout": "5000",
      logger: "zap",
      "log-level": "error",
      ...own,
    }),
    // It ends without an error only when it has been removed from its cluster.
  ).prependListener("exit", (status) => status === 0 && write(TOMBSTONE, ""));
}
