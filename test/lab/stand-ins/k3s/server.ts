import { existsSync, renameSync, rmSync } from "node:fs";
import { HttpError } from "../../http";
import { eventually } from "../../run";
import { Kube } from "../kube";
import { reconcileBootstrap, saveBootstrap, writeSharedFiles, writeToken } from "./bootstrap";
import { type ClusterSettings, clusterSettings, type Config, serviceAddress } from "./config";
import { applyManifests, startControllers } from "./controllers";
import { FOLDER, hasData, LOCAL_ETCD, members, self, startEtcd, TOMBSTONE } from "./etcd";
import { applyFolder } from "./manifests";
import {
  adminIdentity,
  createAuthority,
  type Identity,
  issue,
  TLS,
  writeIdentity,
  writeKubeconfig,
} from "./pki";
import { RESET_FLAG, scheduleSnapshots } from "./snapshots";
import { API_ADDRESS, ask, startSupervisor } from "./supervisor";
import { DATA, embed, fatal } from "./system";

export const LOCAL_API = `https://${API_ADDRESS}:6443`;

/** k3s waits without a deadline, and exits only when it is refused. */
export function persistently<T>(what: string, step: () => Promise<T>): Promise<NonNullable<T>> {
  let last = "";
  const logged = (): Promise<T | undefined> =>
    step().catch((error: Error) => {
      if (error instanceof HttpError && [401, 409].includes(error.status) && !error.message.startsWith("{"))
        fatal(error.message);
      if (error.message !== last)
        console.error(`Waiting for ${what}: ${(last = error.message).slice(0, 200)}`);
      return undefined;
    });
  return eventually(what, logged, Infinity);
}

/** With data, neither `server` nor `cluster-init` matters. Without, `server` wins. */
async function enterEtcd(config: Config, settings: ClusterSettings): Promise<void> {
  const server = config.get("server");
  const token = config.get("token") ?? "";
  rmSync(RESET_FLAG, { force: true });
  if (existsSync(TOMBSTONE)) {
    if (server === undefined) fatal("tombstone file has been detected but --server is empty");
    renameSync(FOLDER, `${FOLDER}-old-${Date.now()}`);
  }
  if (hasData()) {
    startEtcd(config);
    return reconcileBootstrap(token);
  }
  if (server === undefined) {
    if (!config.isOn("cluster-init"))
      fatal("k3s would start a new cluster on SQLite here, which the lab lacks");
    await createAuthority();
    return startEtcd(config);
  }
  const files = await persistently("the cluster's keys", () =>
    ask(server, token, "bootstrap", { settings, agentToken: config.get("agent-token") }),
  );
  writeSharedFiles(files);
  startEtcd(
    config,
    (await persistently("etcd to take this member", () => ask(server, token, "etcd", self(config))))
      .initialCluster,
  );
}

async function startApiServer(
  config: Config,
  settings: ClusterSettings,
  advertised: string,
  serving: Identity,
): Promise<void> {
  const [cert, key] = writeIdentity(`${TLS}/serving-kube-apiserver`, serving);
  const [clientCert, clientKey] = writeIdentity(
    `${TLS}/client-kube-apiserver`,
    await issue("/O=system:masters/CN=system:apiserver"),
  );
  embed(
    "kube-apiserver",
    config.flags("kube-apiserver-arg", {
      "advertise-address": advertised,
      "bind-address": API_ADDRESS,
      "etcd-servers": LOCAL_ETCD,
      "tls-cert-file": cert,
      "tls-private-key-file": key,
      "client-ca-file": `${TLS}/ca.crt`,
      "anonymous-auth": "false",
      "allow-privileged": "true",
      "authorization-mode": "Node,RBAC",
      "enable-admission-plugins": "NodeRestriction",
      "kubelet-certificate-authority": `${TLS}/ca.crt`,
      "kubelet-client-certificate": clientCert,
      "kubelet-client-key": clientKey,
      "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
      "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
      "service-account-key-file": `${TLS}/service.key`,
      "service-account-signing-key-file": `${TLS}/service.key`,
      "service-cluster-ip-range": settings.serviceCidrs.join(),
      "service-node-port-range": config.get("service-node-port-range"),
      "encryption-provider-config": settings.secretsEncryption ? `${TLS}/encryption.json` : undefined,
    }),
  );
}

/** Returns an administrator's client once the API is ready. */
export async function startServer(config: Config): Promise<Kube> {
  const settings = clusterSettings(config);
  const externalIps = config.split("node-external-ip");
  const advertised = config.get("advertise-address") ?? externalIps[0] ?? config.nodeIps[0] ?? "";
  await enterEtcd(config, settings);
  writeToken(config.get("token") ?? "");

  const names = [
    "localhost",
    "127.0.0.1",
    API_ADDRESS,
    "kubernetes.default.svc",
    serviceAddress(settings, 1),
    config.nodeName,
    advertised,
  ];
  const serving = await issue("/CN=k3s", [
    ...names,
    ...config.nodeIps,
    ...externalIps,
    ...config.split("tls-san"),
  ]);
  const admin = await adminIdentity();
  const kube = new Kube(LOCAL_API, admin);
  startSupervisor(config, settings, kube, serving);
  writeKubeconfig("/etc/rancher/k3s/k3s.yaml", "https://127.0.0.1:6443", admin);

  // A learner serves no request.
  await persistently("etcd", async () =>
    (await members()).some((member) => member.name === self(config).name && !member.isLearner),
  );
  await persistently("etcd to take the keys", () =>
    saveBootstrap(config.get("token") ?? "").then(() => true),
  );
  scheduleSnapshots(config);
  await startApiServer(config, settings, advertised, serving);
  await persistently("the API server", () => kube.call("GET", "/api/v1/namespaces/kube-system"));
  await persistently("the manifests", () => applyManifests(kube, config).then(() => true));

  const kubeconfig = writeKubeconfig(`${DATA}/server/cred/admin.kubeconfig`, LOCAL_API, admin);
  // k3s always has them listen, by default on the loopback address. Here they save that work unless they are given another.
  const common = (key: string, port: string): Record<string, string> =>
    config.flags(key, {}).some((flag) => flag.startsWith("--bind-address="))
      ? {
          kubeconfig,
          "secure-port": port,
          "authentication-kubeconfig": kubeconfig,
          "authorization-kubeconfig": kubeconfig,
        }
      : { kubeconfig, "secure-port": "0" };
  embed("kube-scheduler", config.flags("kube-scheduler-arg", common("kube-scheduler-arg", "10259")));
  embed(
    "kube-controller-manager",
    config.flags("kube-controller-manager-arg", {
      ...common("kube-controller-manager-arg", "10257"),
      "allocate-node-cidrs": "true",
      "cluster-cidr": settings.podCidrs.join(),
      "service-cluster-ip-range": settings.serviceCidrs.join(),
      "root-ca-file": `${TLS}/ca.crt`,
      "service-account-private-key-file": `${TLS}/service.key`,
    }),
  );
  startControllers(kube, config, settings);
  await persistently("the user's manifests", () => applyFolder(kubeconfig).then(() => true));
  return kube;
}
