/** What the autoscaler expects a group's next node to look like. */
import type { Flags } from "./flags";
import {
  ANNOTATIONS,
  belongsToNode,
  CANDIDATE,
  type DaemonSet,
  type Host,
  HOSTNAME,
  isReady,
  isStartupTaint,
  type Node,
  type Pod,
  type Taint,
  taintOf,
  TO_BE_DELETED,
} from "./objects";
import { GROUP_LABEL, newName, type ServerType } from "./orders";
import { admits } from "./scheduling";
import type { Group } from "./settings";

const SETTLED_MILLISECONDS = 60_000;

/** The real one sets this aside on a node that it has never seen, though k3s runs no such pod. */
const KUBE_PROXY: Pod = {
  metadata: {
    name: "kube-proxy",
    namespace: "kube-system",
    annotations: { "kubernetes.io/config.mirror": "" },
  },
  spec: { containers: [{ resources: { requests: { cpu: "100m" } } }] },
};

function isPassing(taint: Taint, flags: Flags): boolean {
  return (
    [TO_BE_DELETED, CANDIDATE, ...flags["status-taint"]].includes(taint.key) ||
    /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable|network-unavailable|\w+-pressure)$/.test(
      taint.key,
    ) ||
    /^node\.cloudprovider\.kubernetes\.io\/(uninitialized|shutdown)$/.test(taint.key) ||
    taint.key.startsWith(`status-taint.${ANNOTATIONS}/`) ||
    isStartupTaint(taint, flags)
  );
}

/** Another node like it, with a name of its own. */
export function another({ node, pods }: Host): Host {
  const name = newName("imagined");
  const metadata = { name, labels: { ...node.metadata.labels, [HOSTNAME]: name } };
  return { node: { ...node, metadata }, pods: [...pods] };
}

export function isGoodExample(node: Node, flags: Flags, now: number): boolean {
  const since = node.status.conditions?.find(({ type }) => type === "Ready")?.lastTransitionTime ?? "";
  return (
    isReady(node, flags) &&
    now - Date.parse(since) > SETTLED_MILLISECONDS &&
    !node.spec.unschedulable &&
    !taintOf(node, TO_BE_DELETED)
  );
}

export function fromExample({ node, pods }: Host, flags: Flags): Host {
  const taints = node.spec.taints?.filter((taint) => !isPassing(taint, flags));
  return another({ node: { ...node, spec: { taints } }, pods: pods.filter(belongsToNode) });
}

/** The whole server counts as allocatable, and there is no label for the system or the zone. */
export function fromScratch(
  group: Group,
  type: ServerType,
  daemonSets: readonly DaemonSet[],
  flags: Flags,
): Host {
  const labels = {
    "beta.kubernetes.io/instance-type": group.type,
    "node.kubernetes.io/instance-type": group.type,
    "topology.kubernetes.io/region": group.location,
    "kubernetes.io/arch": type.architecture === "arm" ? "arm64" : "amd64",
    "csi.hetzner.cloud/location": group.location,
    "instance.hetzner.cloud/provided-by": "cloud",
    [GROUP_LABEL]: group.name,
    ...group.labels,
  };
  const allocatable = {
    pods: "110",
    cpu: `${type.cores}`,
    memory: `${type.memory}Gi`,
    "ephemeral-storage": `${type.disk}Gi`,
  };
  const node = {
    metadata: { name: group.name, labels },
    spec: { taints: group.taints },
    status: { allocatable },
  };
  const template = fromExample({ node, pods: [KUBE_PROXY] }, flags);
  const daemons = daemonSets.map(({ metadata, spec: { template: pod } }) => ({
    metadata: { ...metadata, labels: pod.metadata.labels },
    spec: pod.spec,
  }));
  template.pods.push(...daemons.filter((pod) => admits(template.node, pod)));
  return template;
}
