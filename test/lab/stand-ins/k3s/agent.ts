import { randomBytes } from "node:crypto";
import { Kube } from "../kube";
import { Balancer, BALANCER_URL } from "./balancer";
import { checkNodeFamilies, type Config, serviceAddress } from "./config";
import { startFlannel } from "./flannel";
import { writeIdentity, writeKubeconfig } from "./pki";
import { CONTAINERD_SOCKET, startContainerd } from "./runtime";
import { LOCAL_API, persistently } from "./server";
import { ask, type Requests } from "./supervisor";
import { DATA, embed, fatal, keep, write } from "./system";

const FOLDER = `${DATA}/agent`;

function startKubelet(
  config: Config,
  api: string,
  { settings, kubelet, serving }: Requests["agent"][1],
): void {
  const [cert, key] = writeIdentity(`${FOLDER}/serving-kubelet`, serving);
  write(`${FOLDER}/server-ca.crt`, serving.ca);
  const list = (name: string): string | undefined => config.split(name).join() || undefined;
  const dropIns = `${FOLDER}/etc/kubelet.conf.d`;
  write(`${dropIns}/00-k3s-defaults.conf`, {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
  });
  embed(
    "kubelet",
    config
      .flags("kubelet-arg", {
        kubeconfig: writeKubeconfig(`${FOLDER}/kubelet.kubeconfig`, api, kubelet),
        "hostname-override": config.nodeName,
        // Without its own cloud controller, k3s passes on a single node IP only.
        "node-ip":
          settings.cloudController || config.nodeIps.length === 1 ? config.nodeIps.join() : undefined,
        "cloud-provider": settings.cloudController ? "external" : undefined,
        "node-labels": list("node-label"),
        "register-with-taints": list("node-taint"),
        "container-runtime-endpoint": `unix://${CONTAINERD_SOCKET}`,
        "cluster-dns": serviceAddress(settings, 10),
        "cluster-domain": "cluster.local",
        "resolv-conf": config.get("resolv-conf") ?? "/etc/resolv.conf",
        "tls-cert-file": cert,
        "tls-private-key-file": key,
        "client-ca-file": write(`${FOLDER}/client-ca.crt`, serving.ca),
        "protect-kernel-defaults": config.get("protect-kernel-defaults"),
        "healthz-bind-address": config.nodeIps[0]?.includes(":") ? "::1" : "127.0.0.1",
        "anonymous-auth": "false",
        "read-only-port": "0",
        "eviction-hard": "imagefs.available<5%,nodefs.available<5%",
        "fail-swap-on": "false",
        "config-dir": dropIns,
        // The rest is for a kubelet in a container, on the machine's disk.
        "cgroups-per-qos": "false",
        "enforce-node-allocatable": "",
        "image-gc-high-threshold": "100",
        "node-status-update-frequency": "2s",
      })
      .concat("--feature-gates=KubeletInUserNamespace=true"),
  );
}

/** Returns once the Node is registered and has its network. */
export async function startAgent(config: Config): Promise<void> {
  const isServer = config.role === "server";
  const balancer = isServer ? undefined : new Balancer(config.get("server") ?? fatal("--server is required"));
  const token = config.get("token") ?? fatal("--token is required");
  const { nodeName: name, nodeIps } = config;
  const externalIps = config.split("node-external-ip");
  const password = keep("/etc/rancher/node/password", () => randomBytes(16).toString("hex"));
  const supervisor = isServer ? "https://127.0.0.1:6443" : BALANCER_URL;
  const [granted] = await Promise.all([
    persistently("the agent's configuration", () =>
      ask(supervisor, token, "agent", { name, password, addresses: [...nodeIps, ...externalIps] }),
    ),
    startContainerd(),
  ]);
  const { settings } = granted;
  checkNodeFamilies(config, settings);

  const api = isServer ? LOCAL_API : BALANCER_URL;
  const kube = new Kube(api, granted.controller);
  balancer?.follow(kube);
  startKubelet(config, api, granted);

  // Labels and annotations are set again at every start, and never removed.
  const labels = Object.fromEntries(
    config.split("node-label").map((label) => [...label.split("="), ""].slice(0, 2) as [string, string]),
  );
  const annotations = {
    "k3s.io/hostname": name,
    "k3s.io/internal-ip": nodeIps.join(),
    "k3s.io/external-ip": externalIps.join() || undefined,
  };
  await persistently("the Node", () =>
    kube.patch(`/api/v1/nodes/${name}`, { metadata: { labels, annotations } }),
  );
  if (settings.kubeProxy) {
    embed(
      "kube-proxy",
      config.flags("kube-proxy-arg", {
        kubeconfig: writeKubeconfig(`${FOLDER}/kubeproxy.kubeconfig`, api, granted.proxy),
        "hostname-override": name,
        "cluster-cidr": settings.podCidrs.join(),
        "proxy-mode": "iptables",
        "conntrack-max-per-core": "0",
        "conntrack-tcp-timeout-established": "0",
        "conntrack-tcp-timeout-close-wait": "0",
      }),
    );
  }
  if (settings.flannelBackend !== "none") await startFlannel(config, settings, kube);
}
