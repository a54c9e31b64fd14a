/** A node's config.yaml. `plan` and `pulumi up` both get it from here. */
import { AddressOwner } from "../addons/ccm-values";
import { IpFamily } from "../base/families";
import { ARGUMENT_KEYS, combine, type K3sConfig, parseArgument } from "./merge";
import { CLUSTER_LABEL, HOST_LABEL, type Labels } from "../base/labels";
import { Role } from "../nodes/pools";
import type { Path, Problem } from "../base/problems";
import { isDeferred, type Mapping, sortedEntries, toList } from "../base/values";

export const Cni = { Flannel: "flannel", Cilium: "cilium", None: "none" } as const;
export type Cni = (typeof Cni)[keyof typeof Cni];

/** What all nodes of a cluster share. */
export interface ClusterFacts {
  name: string;
  /** The order of every list of addresses and CIDRs. */
  families: readonly IpFamily[];
  podCidrs: readonly string[];
  serviceCidrs: readonly string[];
  addressOwner: AddressOwner;
  /** Whether kubelets name their external IPs, for a CCM that does not know the node IPs. */
  publicKubelet: boolean;
  cni: Cni;
  /** Whether k3s's own ServiceLB answers Services of type LoadBalancer. */
  serviceLb: boolean;
  /** Whether k3s installs its Traefik. */
  traefik?: boolean;
  /** Whether etcd, the controller manager and the scheduler serve their metrics on the node IP. */
  metrics?: boolean;
  /** Further names in the API's certificate. */
  apiNames: readonly string[];
}

export interface NodeFacts {
  name: string;
  role: Role;
  /** A label value that differs between two hosts that had the same name. */
  hostDigest: string;
  nodeIps: readonly string[];
  externalIps: readonly string[];
  /** Of a control plane whose API is reached at another address than its own. */
  apiAddress?: string;
  interface: string;
  providerId?: string;
  labels: Labels;
  taints: readonly string[];
}

/** Written before each start of k3s, with the host's resolvers that pods can reach. */
const RESOLV_CONF = "/etc/rancher/k3s/resolv.conf";

export function nodeLabels(cluster: ClusterFacts, node: NodeFacts): Labels {
  return { ...node.labels, [CLUSTER_LABEL]: cluster.name, [HOST_LABEL]: node.hostDigest };
}

/** The addresses that the kubelet names. They pick a Node's own from those that its cloud controller knows, and order them. */
export function kubeletIps({ publicKubelet }: ClusterFacts, node: NodeFacts): readonly string[] {
  return publicKubelet ? node.externalIps : node.nodeIps;
}

export function checkPublicKubelet({ publicKubelet, cni }: ClusterFacts, path: Path): Problem[] {
  if (!publicKubelet || cni !== Cni.Cilium) return [];
  return [
    {
      path,
      cause:
        "Nodes would have only public addresses, and Cilium would send pods' traffic between those, outside the mesh",
      remedy: 'Use the address owner "k3s", or flannel',
    },
  ];
}

/** Settings that the user may replace. */
function defaults(role: Role): K3sConfig {
  return {
    "resolv-conf": RESOLV_CONF,
    "kubelet-arg": [
      "system-reserved=memory=256Mi",
      // The k3s process of a control plane also holds etcd and the API server.
      `kube-reserved=memory=${role === Role.ControlPlane ? "1Gi" : "256Mi"}`,
      // This flag replaces k3s's own thresholds, which cover only the disks.
      "eviction-hard=memory.available<200Mi,nodefs.available<5%,imagefs.available<5%",
    ],
  };
}

/** Settings that follow from the address plan. The user may add to the lists and change nothing. */
export function plannedConfig(cluster: ClusterFacts, node: NodeFacts): K3sConfig {
  const external = cluster.addressOwner === AddressOwner.Hcloud;
  const flannel = cluster.cni === Cni.Flannel;
  const common = {
    "node-name": node.name,
    "node-ip": node.nodeIps.join(","),
    ...(node.externalIps.length > 0 && { "node-external-ip": node.externalIps.join(",") }),
    // flannel ignores node-ip, and would take the interface of the default route: the public one.
    ...(flannel && { "flannel-iface": node.interface }),
    "node-label": sortedEntries(nodeLabels(cluster, node)).map(([key, value]) => `${key}=${value}`),
    ...(node.taints.length > 0 && { "node-taint": [...node.taints] }),
    "kubelet-arg": [
      `node-ip=${kubeletIps(cluster, node).join(",")}`,
      ...(node.providerId ? [`provider-id=${node.providerId}`] : []),
      // k3s passes this on only while its own cloud controller runs.
      ...(external ? ["cloud-provider=external"] : []),
    ],
  };
  if (node.role === Role.Worker) return common;
  return {
    ...common,
    // It defaults to node-external-ip, which would send every agent to the public address.
    "advertise-address": node.nodeIps[0],
    // Only this node's own addresses, so that a new control plane restarts no other.
    "tls-san": [...node.externalIps, ...(node.apiAddress ? [node.apiAddress] : []), ...cluster.apiNames],
    "cluster-cidr": cluster.podCidrs.join(","),
    "service-cidr": cluster.serviceCidrs.join(","),
    "flannel-backend": flannel ? "vxlan" : "none",
    // No router carries the pods' own addresses.
    ...(flannel && cluster.families.includes(IpFamily.Ipv6) && { "flannel-ipv6-masq": true }),
    ...(!flannel && { "disable-network-policy": true }),
    ...(cluster.cni === Cni.Cilium && { "disable-kube-proxy": true }),
    ...(external && { "disable-cloud-controller": true }),
    ...(cluster.metrics && {
      // k3s adds the first node IP to etcd's loopback address.
      "etcd-expose-metrics": true,
      "kube-controller-manager-arg": [`bind-address=${node.nodeIps[0]}`],
      "kube-scheduler-arg": [`bind-address=${node.nodeIps[0]}`],
    }),
    "secrets-encryption": true,
    disable: [
      // It would scrape the kubelets at their public addresses.
      ...(cluster.publicKubelet ? ["metrics-server"] : []),
      ...(cluster.serviceLb ? [] : ["servicelb"]),
      // Its Service would buy a load balancer.
      ...(cluster.traefik ? [] : ["traefik"]),
    ],
  };
}

/** The planned settings with the user's, which `checkOverrides` has accepted, merged in. */
export function k3sConfig(cluster: ClusterFacts, node: NodeFacts, overrides: K3sConfig): K3sConfig {
  const planned = plannedConfig(cluster, node);
  // A flag that repeats the plan may do so in a spelling that the kubelet does not take.
  const own = toList(planned["kubelet-arg"]).map((text) => parseArgument(String(text)).flag);
  const added = toList(overrides["kubelet-arg"]).filter(
    (text) => typeof text !== "string" || !own.includes(parseArgument(text).flag),
  );
  const config = combine([planned, defaults(node.role), { ...overrides, "kubelet-arg": added }]);
  for (const [key, value] of Object.entries(planned)) {
    if (!Array.isArray(value)) config[key] = value;
  }
  return config;
}

const SECRET_KEYS = new Set([
  "etcd-s3-access-key",
  "etcd-s3-secret-key",
  "etcd-s3-session-token",
  "etcd-s3-proxy",
]);

function isSecretArgument(text: unknown): boolean {
  return typeof text === "string" && /(password|secret|token)$/.test(parseArgument(text).flag);
}

/** The keys of `overrides` whose values must stay out of command text, previews and plain state. */
export function secretKeys(overrides: Mapping): string[] {
  return Object.keys(overrides).filter((key) => {
    const values = toList(overrides[key]);
    return (
      SECRET_KEYS.has(key) ||
      values.some(isDeferred) ||
      (ARGUMENT_KEYS.has(key) && values.some(isSecretArgument))
    );
  });
}
