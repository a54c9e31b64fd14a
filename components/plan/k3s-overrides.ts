/** Refuses the k3s settings of a user that would crash k3s or contradict the plan. */
import { type ClusterFacts, nodeLabels, type NodeFacts, plannedConfig } from "./k3s-config";
import keys from "./k3s-keys.json";
import { ARGUMENT_KEYS, canonicalKey, elements, type K3sConfig, parseArgument } from "./k3s-merge";
import { checkLabel, parseTaint, splitPair } from "./labels";
import { Role } from "./pools";
import { API_PORT } from "./ports";
import { type Path, type Problem, quote, suggest } from "./problems";
import { isDeferred, isMapping, type Mapping, toList } from "./values";

/** Settings as the user wrote them, and where. */
export interface Overrides {
  path: Path;
  config: K3sConfig;
}

const KEYS: Record<Role, ReadonlySet<string>> = {
  controlPlane: new Set(keys.server),
  worker: new Set(keys.agent),
};
const ALL_KEYS = [...new Set([...keys.server, ...keys.agent])];

/** Keys that the steps on the hosts set, or rely on being unset, with the reason. */
const RESERVED = new Map(
  Object.entries({
    "the tokens are derived from the cluster's secret": [
      "token",
      "token-file",
      "agent-token",
      "agent-token-file",
    ],
    "founding and joining are decided on the host": ["server", "cluster-init", "cluster-reset-restore-path"],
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

/** k3s's defaults that the plan relies on, and so does not write. */
const IMPLIED: Mapping = {
  "advertise-port": API_PORT,
  "bind-address": "0.0.0.0",
  "cluster-reset": false,
  "data-dir": "/var/lib/rancher/k3s",
  "disable-agent": false,
  "disable-apiserver": false,
  "disable-apiserver-lb": false,
  "disable-cloud-controller": false,
  "disable-controller-manager": false,
  "disable-etcd": false,
  "disable-scheduler": false,
  "flannel-external-ip": false,
  "https-listen-port": API_PORT,
  rootless: false,
  "supervisor-port": API_PORT,
  "with-node-id": false,
  "write-kubeconfig": "/etc/rancher/k3s/k3s.yaml",
};

/** The fields of the spec that change a planned key. */
const FIELDS = new Map([
  ["cluster-cidr", "network.podCidrs"],
  ["service-cidr", "network.serviceCidrs"],
  ["service-cluster-ip-range", "network.serviceCidrs"],
  ["node-ip", "network.nodeCidrs"],
  ["flannel-backend", "k3s.cni"],
  ["node-labels", "the pool's labels"],
  ["register-with-taints", "the pool's taints"],
  ["service-node-port-range", "the k3s key of that name"],
]);

/** The flags of embedded programs that follow from the plan. `undefined` is for one that k3s works out itself. */
function plannedFlags(key: string, cluster: ClusterFacts, node: NodeFacts): Mapping {
  const ranges = { "cluster-cidr": cluster.podCidrs, "service-cluster-ip-range": cluster.serviceCidrs };
  const derived = (...flags: string[]): Mapping => Object.fromEntries(flags.map((flag) => [flag, undefined]));
  const byKey: Record<string, Mapping> = {
    "kubelet-arg": {
      "node-ip": node.nodeIps,
      "cloud-provider": "external",
      "hostname-override": node.name,
      "provider-id": node.providerId,
      ...derived("node-labels", "register-with-taints"),
    },
    "kube-apiserver-arg": {
      ...ranges,
      "advertise-address": node.nodeIps[0],
      ...derived("etcd-servers", "secure-port", "encryption-provider-config", "service-node-port-range"),
    },
    "kube-controller-manager-arg": { ...ranges, "allocate-node-cidrs": true },
    "kube-cloud-controller-manager-arg": { ...ranges, ...derived("controllers", "cloud-provider") },
    "kube-proxy-arg": { ...ranges, "hostname-override": node.name },
    "etcd-arg": derived(
      "initial-advertise-peer-urls",
      "advertise-client-urls",
      "listen-peer-urls",
      "listen-client-urls",
    ),
  };
  return byKey[key] ?? {};
}

/** As k3s sees a value: text, with the elements of a list joined by commas. */
function asText(value: unknown): string {
  return toList(value).map(String).join(",").replaceAll(" ", "");
}

function contradiction(name: string, given: unknown, planned: unknown, path: Path): Problem[] {
  const known = !toList(given).some(isDeferred);
  if (known && planned !== undefined && asText(given) === asText(planned)) return [];
  const shown = known ? quote(asText(given)) : "an Output";
  const plan =
    planned === undefined
      ? "the value that k3s derives from the plan"
      : `the planned ${quote(asText(planned))}`;
  const field = FIELDS.get(name);
  return [
    {
      path,
      cause: `${shown} for ${name} contradicts ${plan}`,
      remedy: field ? `Remove it, and use ${field}` : "Remove it",
    },
  ];
}

function checkKey(key: string, role: Role, path: Path): Problem[] {
  const problem = (cause: string, remedy: string): Problem[] => [{ path, cause, remedy }];
  const reason = RESERVED.get(key);
  if (reason !== undefined) return problem(`this cannot be set, since ${reason}`, "Remove it");
  if (KEYS[role].has(key)) return [];
  if (KEYS.controlPlane.has(key)) {
    return problem(
      "only control planes know this key, and k3s on a worker exits over it",
      "Move it to k3s.controlPlaneConfig",
    );
  }
  if (KEYS.worker.has(key)) return problem("only workers know this key", "Move it to k3s.workerConfig");
  return problem("unknown k3s key", suggest(key.replace(/^-+/, ""), ALL_KEYS));
}

function checkElement(
  key: string,
  text: string,
  cluster: ClusterFacts,
  node: NodeFacts,
  path: Path,
): Problem[] {
  if (key === "node-label") {
    const [name, value = ""] = splitPair(text);
    return checkLabel(name, value, nodeLabels(cluster, node), path);
  }
  if (key === "node-taint") {
    const taint = parseTaint(text);
    return "cause" in taint ? [{ path, ...taint }] : [];
  }
  if (key === "service-node-port-range" && !/^\d{1,5}-\d{1,5}$/.test(text)) {
    return [{ path, cause: `${quote(text)} is not a range of ports`, remedy: 'Write it as "30000-32767"' }];
  }
  if (!ARGUMENT_KEYS.has(key)) return [];
  const { flag, value, adds } = parseArgument(text);
  if (!/^[a-z][a-z0-9-]*$/.test(flag)) {
    return [
      {
        path,
        cause: "an element does not start with the name of a flag",
        remedy: "Write each as flag=value",
      },
    ];
  }
  const planned = plannedFlags(key, cluster, node);
  return Object.hasOwn(planned, flag)
    ? contradiction(flag, value, adds ? undefined : planned[flag], path)
    : [];
}

export function checkOverrides(
  cluster: ClusterFacts,
  node: NodeFacts,
  { path: base, config }: Overrides,
): Problem[] {
  return Object.entries(config).flatMap(([written, value]): Problem[] => {
    const path = [...base, written];
    const key = canonicalKey(written);
    const keyProblems = checkKey(key, node.role, path);
    if (keyProblems.length > 0 || value == null) return keyProblems;
    if (toList(value).some((item) => item === null || isMapping(item) || Array.isArray(item))) {
      const remedy =
        "Give text, a number, true or false, or a list of those; write flags and labels as name=value";
      return [{ path, cause: "k3s takes no nested or empty value", remedy }];
    }
    const planned = plannedConfig(cluster, node)[key] ?? IMPLIED[key];
    if (planned !== undefined && !Array.isArray(planned)) return contradiction(key, value, planned, path);
    const problems = elements(key, value).map((item) =>
      isDeferred(item) ? [] : checkElement(key, String(item), cluster, node, path),
    );
    return problems.flatMap((found, index) =>
      found.map((problem) =>
        Array.isArray(value) && value.length === problems.length
          ? { ...problem, path: [...path, index] }
          : problem,
      ),
    );
  });
}

/** Keys that k3s compares when a control plane joins, or that only make sense for the cluster as a whole. */
const CLUSTER_WIDE = new Set([
  "cluster-dns",
  "cluster-domain",
  "disable",
  "disable-helm-controller",
  "disable-network-policy",
  "egress-selector-mode",
  "embedded-registry",
  "flannel-ipv6-masq",
  "secrets-encryption-provider",
  "service-node-port-range",
  "supervisor-metrics",
]);

/** For the settings of one pool of control planes, which other pools do not share. */
export function checkPoolOverrides({ path, config }: Overrides): Problem[] {
  return Object.keys(config)
    .filter((key) => CLUSTER_WIDE.has(canonicalKey(key)))
    .map((key) => ({
      path: [...path, key],
      cause: "all control planes must agree on this key",
      remedy: "Move it to k3s.controlPlaneConfig",
    }));
}
