/** What the plan relies on in k3s without writing it into config.yaml. */
import { AddressOwner } from "../addons/ccm-values";
import { NODE_PREFIX } from "../network/cluster-cidrs";
import { IpFamily, loopbackOf } from "../base/families";
import { type ClusterFacts, Cni, kubeletIps, type NodeFacts, plannedConfig } from "./config";
import { API_PORT, endpoint, LOCAL_API_PORT } from "../base/ports";
import type { Mapping } from "../base/values";

/** Keys that the steps on the hosts set, or rely on being unset, with the reason. */
export const RESERVED: ReadonlyMap<string, string> = new Map(
  Object.entries({
    "the tokens are derived from the cluster's secret": [
      "token",
      "token-file",
      "agent-token",
      "agent-token-file",
    ],
    "bootstrapping and joining are decided on the host": [
      "server",
      "cluster-init",
      "cluster-reset-restore-path",
    ],
    "the datastore is embedded etcd": [
      "datastore-endpoint",
      "datastore-cafile",
      "datastore-certfile",
      "datastore-keyfile",
    ],
    "the plan decides which network the nodes talk over": [
      "vpn-auth",
      "vpn-auth-file",
      "flannel-conf",
      "apiserver-bind-address",
    ],
    "the steps on the host read k3s's files in their usual places": ["config", "write-kubeconfig-name"],
  }).flatMap(([reason, names]) => names.map((name) => [name, reason] as const)),
);

function wildcardOf({ families }: ClusterFacts): string {
  return families[0] === IpFamily.Ipv6 ? "::" : "0.0.0.0";
}

/** k3s's defaults. */
export function impliedConfig(cluster: ClusterFacts): Mapping {
  return {
    "advertise-port": API_PORT,
    "apiserver-port": LOCAL_API_PORT,
    "bind-address": wildcardOf(cluster),
    "cluster-reset": false,
    "data-dir": "/var/lib/rancher/k3s",
    "disable-agent": false,
    "disable-apiserver": false,
    "disable-apiserver-lb": false,
    "disable-cloud-controller": false,
    "disable-controller-manager": false,
    "disable-etcd": false,
    // The CCM reaches the API through its Service.
    ...(cluster.cni === Cni.Flannel && { "disable-kube-proxy": false }),
    "disable-scheduler": false,
    "flannel-external-ip": false,
    "https-listen-port": API_PORT,
    "lb-server-port": LOCAL_API_PORT,
    rootless: false,
    "supervisor-port": API_PORT,
    "with-node-id": false,
    "write-kubeconfig": "/etc/rancher/k3s/k3s.yaml",
  };
}

/** Single values of keys that are otherwise free, each with what the plan has instead. */
export function excludedValues(cluster: ClusterFacts): Record<string, [excluded: string, planned: string]> {
  return {
    // That manifest gives k3s's own cloud controller its rights.
    ...(cluster.addressOwner === AddressOwner.K3s && { disable: ["ccm", "ccm enabled"] }),
    // Without the agents' tunnels, logs and exec would go to the kubelets' public addresses.
    ...(cluster.publicKubelet && { "egress-selector-mode": ["disabled", "agent"] }),
  };
}

/** Stands for a flag's value where k3s works it out on the host, so that no user can repeat it. */
export const DERIVED = Symbol("derived");

/** The flags of the program behind `key`, as k3s sets them from the plan. */
export function plannedFlags(key: string, cluster: ClusterFacts, node: NodeFacts): Mapping {
  const { families, podCidrs, serviceCidrs } = cluster;
  const [nodeIp = ""] = node.nodeIps;
  const loopback = loopbackOf(families);
  const cidrs = { "cluster-cidr": podCidrs, "service-cluster-ip-range": serviceCidrs };
  const urls = (port: number, ...addresses: string[]): string[] =>
    addresses.map((address) => `https://${endpoint(address, port)}`);
  const config = plannedConfig(cluster, node);
  const metrics = cluster.metrics ? { "bind-address": nodeIp } : {};
  const byKey: Record<string, Mapping> = {
    "kubelet-arg": {
      "node-ip": kubeletIps(cluster, node),
      "cloud-provider": "external",
      "hostname-override": node.name,
      "provider-id": node.providerId ?? "",
      "node-labels": config["node-label"],
      "register-with-taints": node.taints,
      "register-node": true,
      kubeconfig: "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
      // The steps ask there whether it runs.
      "healthz-port": 10248,
    },
    "kube-apiserver-arg": {
      ...cidrs,
      "advertise-address": nodeIp,
      "advertise-port": API_PORT,
      "bind-address": loopback,
      "secure-port": LOCAL_API_PORT,
      "etcd-servers": urls(2379, loopback),
      "endpoint-reconciler-type": "lease",
      "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
      "encryption-provider-config": "/var/lib/rancher/k3s/server/cred/encryption-config.json",
      "service-node-port-range": DERIVED,
    },
    "kube-controller-manager-arg": {
      ...cidrs,
      ...metrics,
      "allocate-node-cidrs": true,
      // The pod CIDRs were sized for these.
      "node-cidr-mask-size": families.length > 1 ? "" : NODE_PREFIX.ipv4,
      "node-cidr-mask-size-ipv4": NODE_PREFIX.ipv4,
      "node-cidr-mask-size-ipv6": families.length > 1 ? NODE_PREFIX.ipv6 : "",
    },
    "kube-cloud-controller-manager-arg": { ...cidrs, controllers: DERIVED, "cloud-provider": "k3s" },
    "kube-scheduler-arg": metrics,
    "kube-proxy-arg": { ...cidrs, "hostname-override": node.name },
    "etcd-arg": {
      "initial-advertise-peer-urls": urls(2380, nodeIp),
      "advertise-client-urls": urls(2379, nodeIp),
      "listen-peer-urls": urls(2380, loopback, nodeIp),
      "listen-client-urls": urls(2379, loopback, nodeIp),
      "data-dir": "/var/lib/rancher/k3s/server/db/etcd",
      ...(cluster.metrics && { "listen-metrics-urls": DERIVED }),
      "force-new-cluster": false,
      name: DERIVED,
      "initial-cluster": DERIVED,
      "initial-cluster-state": DERIVED,
    },
  };
  return byKey[key] ?? {};
}
