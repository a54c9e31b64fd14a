/** Refuses the k3s settings of a user that would crash k3s or contradict the plan. */
import { type ClusterFacts, nodeLabels, type NodeFacts, plannedConfig, secretKeys } from "./config";
import keys from "./keys.json";
import { ARGUMENT_KEYS, canonicalKey, combine, elements, type K3sConfig, parseArgument } from "./merge";
import { DERIVED, excludedValues, impliedConfig, plannedFlags, RESERVED } from "./reliance";
import { VALUE_CHECKS } from "./values";
import { checkLabel, parseTaint, splitPair } from "../base/labels";
import { Role } from "../nodes/pools";
import { type Path, type Problem, quote, suggest } from "../base/problems";
import { canonicalAddress } from "../base/cidrs";
import { isDeferred, isMapping, readGoBoolean, toList } from "../base/values";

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

/** The fields of the spec that change a planned key. */
const FIELDS = new Map([
  ["cluster-cidr", "network.podCidrs"],
  ["service-cidr", "network.serviceCidrs"],
  ["service-cluster-ip-range", "network.serviceCidrs"],
  ["node-ip", "network.nodeCidrs"],
  ["flannel-ipv6-masq", "network.ipFamilies"],
  ["disable-cloud-controller", "network.addressOwner"],
  ["flannel-backend", "k3s.cni"],
  ["node-labels", "the pool's labels"],
  ["register-with-taints", "the pool's taints"],
  ["service-node-port-range", "the k3s key of that name"],
]);

/** As k3s sees a value: text, with the elements of a list joined by commas. */
function asText(value: unknown): string {
  return toList(value).map(String).join(",").replaceAll(" ", "");
}

/** Whether both mean the same to k3s, however a boolean, an address or a CIDR is spelled. */
function repeats(given: unknown, planned: unknown): boolean {
  if (planned === DERIVED || toList(given).some(isDeferred)) return false;
  if (typeof planned === "boolean") return readGoBoolean(asText(given)) === planned;
  const canonical = (value: unknown): string => asText(value).replace(/[^,/]+/g, canonicalAddress);
  return canonical(given) === canonical(planned);
}

function contradiction(name: string, given: unknown, planned: unknown, path: Path): Problem[] {
  const shown = toList(given).some(isDeferred) ? "an Output" : quote(asText(given));
  let plan = "the value that k3s derives from the plan";
  if (planned !== DERIVED)
    plan =
      asText(planned) === "" ? "the plan, which leaves it unset" : `the planned ${quote(asText(planned))}`;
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
      "only control planes accept this key, and k3s on a worker exits if it is set",
      "Move it to k3s.controlPlaneConfig",
    );
  }
  if (KEYS.worker.has(key)) return problem("only workers accept this key", "Move it to k3s.workerConfig");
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
  const [excluded, instead] = excludedValues(cluster)[key] ?? [];
  if (text === excluded)
    return [
      {
        path,
        cause: `${quote(text)} for ${key} contradicts the planned ${quote(instead)}`,
        remedy: "Remove it",
      },
    ];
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
  // The kubelet merges these with k3s's own.
  if (adds && key === "kubelet-arg" && flag === "node-labels")
    return value.split(",").flatMap((label) => checkElement("node-label", label, cluster, node, path));
  const planned = plannedFlags(key, cluster, node);
  if (!Object.hasOwn(planned, flag) || (!adds && repeats(value, planned[flag]))) return [];
  return contradiction(flag, value, planned[flag], path);
}

/** Where `config` is one layer of several, the node's `overrides` are all of them. */
export function checkOverrides(
  cluster: ClusterFacts,
  node: NodeFacts & { overrides?: K3sConfig },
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
      return [{ path, cause: "k3s does not accept a nested or empty value", remedy }];
    }
    const planned = plannedConfig(cluster, node)[key] ?? impliedConfig(cluster)[key];
    if (planned !== undefined && !Array.isArray(planned))
      return repeats(value, planned) ? [] : contradiction(key, value, planned, path);
    const context = { serviceCidrs: cluster.serviceCidrs, config: node.overrides ?? combine([config]) };
    const fault = toList(value).some(isDeferred)
      ? undefined
      : VALUE_CHECKS.get(key)?.(toList(value).map(String).join(), context);
    if (fault) return [{ path, cause: fault.cause, remedy: fault.remedy }];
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

/** For keys that a section of the spec sets. */
export function checkAgainst(section: string, planned: K3sConfig, { path, config }: Overrides): Problem[] {
  return Object.entries(config).flatMap(([written, value]): Problem[] => {
    const key = canonicalKey(written);
    if (value == null || planned[key] === undefined || repeats(value, planned[key])) return [];
    const cause =
      secretKeys({ [key]: planned[key] }).length > 0
        ? `${section} sets this too`
        : `${quote(asText(value))} contradicts the ${quote(asText(planned[key]))} of ${section}`;
    return [{ path: [...path, written], cause, remedy: `Remove it, and use ${section}` }];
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
