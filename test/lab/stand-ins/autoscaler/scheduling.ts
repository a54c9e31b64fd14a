/** Where a pod can run. Pod affinity, topology spread and volumes are not simulated. */
import type { Container, Host, Labels, Node, Pod, Selector, Taint } from "./objects";

const SUFFIXES: Record<string, number> = {
  ...{ m: 1e-3, "": 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12 },
  ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 },
};

/** In thousandths, so that sums are exact. */
export function quantity(text = "0"): number {
  const [, amount, suffix = ""] = /^([\d.]+(?:e\d+)?)([a-zA-Z]*)$/.exec(text) ?? [];
  const value = Number(amount) * (SUFFIXES[suffix] ?? NaN);
  if (Number.isNaN(value)) throw new Error(`${text} is not a quantity`);
  return Math.round(value * 1000);
}

export function requested(pods: readonly Pod[], resource: string): number {
  const of = ({ resources }: Container): number => quantity(resources?.requests?.[resource]);
  return pods.reduce((sum, { spec: { containers, initContainers = [] } }) => {
    const lasting = [
      ...containers,
      ...initContainers.filter(({ restartPolicy }) => restartPolicy === "Always"),
    ];
    return (
      sum +
      Math.max(
        lasting.reduce((all, one) => all + of(one), 0),
        ...initContainers.map(of),
      )
    );
  }, 0);
}

export function allocatable(node: Node, resource: string): number {
  return quantity(node.status.allocatable?.[resource]);
}

/** No selector selects nothing, and an empty one everything. */
export function selects(selector: Selector | undefined, labels: Labels = {}): boolean {
  if (selector === undefined) return false;
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const value = labels[key];
      const [exists, listed] = [value !== undefined, values.some((one) => one === value)];
      const excess = Number(value) - Number(values[0]);
      return {
        In: listed,
        NotIn: !listed,
        Exists: exists,
        DoesNotExist: !exists,
        Gt: excess > 0,
        Lt: excess < 0,
      }[operator];
    })
  );
}

function tolerates(pod: Pod, taint: Taint): boolean {
  return (pod.spec.tolerations ?? []).some(
    ({ key, operator, value = "", effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === "Exists" || value === (taint.value ?? "")),
  );
}

/** By its labels and taints alone. */
export function admits({ metadata, spec }: Node, pod: Pod): boolean {
  const cordon = spec.unschedulable
    ? [{ key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" }]
    : [];
  const terms =
    pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return (
    selects({ matchLabels: pod.spec.nodeSelector }, metadata.labels) &&
    (terms?.some((term) => selects(term, metadata.labels)) ?? true) &&
    [...(spec.taints ?? []), ...cordon].every(
      (taint) => taint.effect === "PreferNoSchedule" || tolerates(pod, taint),
    )
  );
}

function hasRoom({ node, pods }: Host, pod: Pod): boolean {
  const wanted = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].flatMap(({ resources }) =>
    Object.keys(resources?.requests ?? {}),
  );
  return (
    pods.length < Number(node.status.allocatable?.pods) &&
    wanted.every((resource) => requested([...pods, pod], resource) <= allocatable(node, resource))
  );
}

function hostPorts(pod: Pod): string[] {
  return pod.spec.containers
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, protocol = "TCP" }) => (hostPort ? [`${hostPort}/${protocol}`] : []));
}

/** Whether `pod` refuses to share a topology with `other`, and their nodes do. */
function shuns(pod: Pod, here: Node, other: Pod, there: Node): boolean {
  const terms = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return terms.some(({ labelSelector, namespaces = [pod.metadata.namespace], topologyKey }) => {
    const place = here.metadata.labels?.[topologyKey];
    return (
      place !== undefined &&
      place === there.metadata.labels?.[topologyKey] &&
      namespaces.includes(other.metadata.namespace) &&
      selects(labelSelector, other.metadata.labels)
    );
  });
}

/** Puts the pod on the first of `choices` that can take it. `cluster` is all hosts. */
export function place(pod: Pod, choices: readonly Host[], cluster: readonly Host[] = choices): boolean {
  const chosen = choices.find(
    (host) =>
      admits(host.node, pod) &&
      hasRoom(host, pod) &&
      !host.pods.flatMap(hostPorts).some((port) => hostPorts(pod).includes(port)) &&
      !cluster.some(({ node, pods }) =>
        pods.some((other) => shuns(pod, host.node, other, node) || shuns(other, node, pod, host.node)),
      ),
  );
  chosen?.pods.push(pod);
  return chosen !== undefined;
}

/** For a simulation to change. */
export function copyOf(hosts: readonly Host[]): Host[] {
  return hosts.map(({ node, pods }) => ({ node, pods: [...pods] }));
}
