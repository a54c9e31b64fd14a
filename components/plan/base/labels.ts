/** Kubernetes's rules for labels and taints, and the labels that this package sets. */
import { describeLocation } from "./locations";
import { type Path, type Problem, quote } from "./problems";

export type Labels = Record<string, string>;
type Fault = Omit<Problem, "path">;

/** On Nodes and on Hetzner's objects alike. */
export const CLUSTER_LABEL = "hetzner-k3s/cluster";
export const POOL_LABEL = "hetzner-k3s/pool";
export const ROLE_LABEL = "hetzner-k3s/role";
/** On a server that has one of the cluster's public addresses: its name. */
export const ADDRESS_LABEL = "hetzner-k3s/address";
/** The autoscaler's, on the servers and Nodes of an autoscaled pool: the name of its node group. */
export const GROUP_LABEL = "hcloud/node-group";
/** The same on those Nodes, under a prefix that no other pool can use. */
export const OWN_GROUP_LABEL = "hetzner-k3s/node-group";
/** On what a destroyed cluster leaves at Hetzner: load balancers that are to be deleted, and objects that stay. */
export const LEFT_LABEL = "hetzner-k3s/left-by";
export const KEPT_LABEL = "hetzner-k3s/kept-from";
/** Tells a Node from an earlier one of the same name. */
export const HOST_LABEL = "hetzner-k3s/host";
export const CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane";

export const PROVIDED_BY_LABEL = "instance.hetzner.cloud/provided-by";
export const REGION_LABEL = "topology.kubernetes.io/region";

function instanceLabels(providedBy: string, type: string, region: string, zone: string): Labels {
  return {
    [PROVIDED_BY_LABEL]: providedBy,
    "node.kubernetes.io/instance-type": type,
    [REGION_LABEL]: region,
    "topology.kubernetes.io/zone": zone,
  };
}

/** What Hetzner's CCM puts on a Cloud node that it initialises. */
export function cloudLabels(serverType: string, location: string): Labels {
  return instanceLabels("cloud", serverType, location, describeLocation(location).zone);
}

/** The same for a Robot server, from its product and data centre in Robot, such as "AX42" and "FSN1-DC10". */
export function robotLabels(server?: { product: string; dc: string }): Labels {
  if (server === undefined) return instanceLabels("robot", "<product>", "<location>", "<data-centre>");
  const type = server.product
    .replaceAll(" ", "-")
    .replace(/[^\w.-]/g, "")
    .slice(0, 63)
    .replace(/^[_.-]+|[_.-]+$/g, "");
  const zone = server.dc.toLowerCase();
  return instanceLabels("robot", type, zone.replace(/-.*/, ""), zone);
}

export const EXCLUDE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

/** Keeps Hetzner's CSI driver off a foreign host, and the CCM from trying it as a target. */
export function foreignLabels(): Labels {
  return { [PROVIDED_BY_LABEL]: "external", [EXCLUDE_LABEL]: "true" };
}

const WORD = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const PREFIX = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
const WORD_RULE = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export function syntaxFault(key: string, value: string): Fault | undefined {
  const [name = "", prefix, ...more] = key.split("/").reverse();
  if (!WORD.test(name) || (prefix !== undefined && !PREFIX.test(prefix)) || more.length > 0) {
    return {
      cause: `${quote(key)} is not a valid key`,
      remedy: `Use ${WORD_RULE}, after an optional "domain/"`,
    };
  }
  if (value === "" || WORD.test(value)) return undefined;
  return { cause: `${quote(value)} is not a valid value`, remedy: `Use ${WORD_RULE}` };
}

/** The labels in Kubernetes's own domains that a kubelet may give to its Node, besides two whole subdomains. */
const KUBELET_LABELS = new Set([
  "beta.kubernetes.io/arch",
  "beta.kubernetes.io/instance-type",
  "beta.kubernetes.io/os",
  "failure-domain.beta.kubernetes.io/region",
  "failure-domain.beta.kubernetes.io/zone",
  "kubernetes.io/arch",
  "kubernetes.io/hostname",
  "kubernetes.io/os",
  "topology.kubernetes.io/region",
  "topology.kubernetes.io/zone",
]);

function labelFault(key: string, value: string, planned: Labels): Fault | undefined {
  if (Object.hasOwn(planned, key)) {
    const cause = `${quote(value)} contradicts the planned value of ${key}, ${quote(planned[key])}`;
    return planned[key] === value ? undefined : { cause, remedy: "Remove the label" };
  }
  if (key.startsWith("hetzner-k3s/")) {
    return {
      cause: `${quote(key)} is under a prefix that this package keeps for itself`,
      remedy: "Use another prefix",
    };
  }
  const reserved = /^([^/]*\.)?(kubernetes|k8s)\.io\//.test(key);
  if (reserved && !/^([^/]*\.)?(kubelet|node)\.kubernetes\.io\//.test(key) && !KUBELET_LABELS.has(key)) {
    return {
      cause: `a kubelet may not set ${quote(key)}, and would refuse to start`,
      remedy: "Use a domain of your own or node.kubernetes.io/, or set it afterwards with kubectl label",
    };
  }
  return syntaxFault(key, value);
}

export function checkLabel(key: string, value: string, planned: Labels, path: Path): Problem[] {
  const fault = labelFault(key, value, planned);
  return fault ? [{ path, ...fault }] : [];
}

/** Splits `key=value`; the value may be absent. */
export function splitPair(text: string): [string, string | undefined] {
  const at = text.indexOf("=");
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

export function parseTaint(text: string): Taint | Fault {
  const [pair = "", effect = "", ...more] = text.split(":");
  if (!EFFECTS.includes(effect) || more.length > 0) {
    return {
      cause: `${quote(text)} is not a taint`,
      remedy: `Write key=value:Effect, with one of ${EFFECTS.join(", ")}`,
    };
  }
  const [key, value = ""] = splitPair(pair);
  return syntaxFault(key, value) ?? (value === "" ? { key, effect } : { key, value, effect });
}

/** The valid ones among `texts`. */
export function parseTaints(texts: readonly unknown[]): Taint[] {
  return texts
    .filter((text) => typeof text === "string")
    .map(parseTaint)
    .filter((taint) => "effect" in taint);
}
