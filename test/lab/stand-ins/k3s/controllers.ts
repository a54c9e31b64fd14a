/** What k3s's servers do to Nodes, besides Kubernetes's own controllers. */
import {
  holds,
  keepReconciling,
  type Kube,
  type KubeNode,
  type KubeObject,
  PROVIDED_IP,
  selectAddresses,
} from "../kube";
import type { ClusterSettings, Config } from "./config";
import { type Member, members, promoteMember, removeMember, self } from "./etcd";
import { encryptionAnnotation } from "./rotation";
import { SYSTEM_SECRETS } from "./supervisor";
import { installTraefik } from "./traefik";

const MEMBER_NAME = "etcd.k3s.cattle.io/node-name";
const FINALIZER = "wrangler.cattle.io/managed-etcd-controller";

/** The embedded cloud controller. It takes the addresses from the agent's annotations, and keeps a given ID and type. */
async function initialize(kube: Kube, node: KubeNode): Promise<void> {
  const { name, annotations = {}, labels = {} } = node.metadata;
  if (!annotations["k3s.io/internal-ip"]) return;
  const known = Object.entries({
    InternalIP: "internal-ip",
    ExternalIP: "external-ip",
    Hostname: "hostname",
  }).flatMap(
    ([type, key]) => annotations[`k3s.io/${key}`]?.split(",").map((address) => ({ type, address })) ?? [],
  );
  await kube.initialize(node, {
    providerId: node.spec.providerID ?? `k3s://${name}`,
    addresses: selectAddresses(known, annotations[PROVIDED_IP]),
    labels: { "node.kubernetes.io/instance-type": labels["node.kubernetes.io/instance-type"] ?? "k3s" },
  });
}

/** Reports a server's etcd member on its Node, and removes the member before the Node can go. */
async function followMember(kube: Kube, node: KubeNode, all: Member[]): Promise<void> {
  const { name, annotations, deletionTimestamp } = node.metadata;
  if (annotations?.[MEMBER_NAME] === undefined) return;
  const member = all.find((candidate) => candidate.name === annotations[MEMBER_NAME]);
  if (deletionTimestamp) {
    if (member) await removeMember(member);
    await kube.patch(`/api/v1/nodes/${name}`, { metadata: { finalizers: null } });
  } else if (member && !member.isLearner && !holds(node, "EtcdIsVoter")) {
    const patch = {
      status: { conditions: [{ type: "EtcdIsVoter", status: "True", reason: "MemberNotLearner" }] },
    };
    await kube.call("PATCH", `/api/v1/nodes/${name}/status`, patch, "application/strategic-merge-patch+json");
  }
}

/** So that Kubernetes's garbage collector deletes a node's password with the Node. */
async function ownPasswords(kube: Kube, nodes: KubeNode[]): Promise<void> {
  const { items } = await kube.call<{ items: KubeObject[] }>(
    "GET",
    `${SYSTEM_SECRETS}?labelSelector=lab.test/node`,
  );
  for (const { metadata } of items.filter((secret) => !secret.metadata.ownerReferences)) {
    const owner = nodes.find((node) => node.metadata.name === metadata.labels?.["lab.test/node"])?.metadata;
    const ownerReferences = owner && [{ apiVersion: "v1", kind: "Node", name: owner.name, uid: owner.uid }];
    if (ownerReferences)
      await kube.patch(`${SYSTEM_SECRETS}/${metadata.name}`, { metadata: { ownerReferences } });
  }
}

export function markAsServer(kube: Kube, config: Config): Promise<unknown> {
  const labels = { "node-role.kubernetes.io/control-plane": "true", "node-role.kubernetes.io/etcd": "true" };
  return kube.patch(`/api/v1/nodes/${config.nodeName}`, {
    metadata: {
      labels,
      annotations: { [MEMBER_NAME]: self(config).name, ...encryptionAnnotation() },
      finalizers: [FINALIZER],
    },
  });
}

/** A server takes the Node of its name for its own, even one that a snapshot brought from another host. */
async function claimNamesake(kube: Kube, config: Config, nodes: KubeNode[]): Promise<void> {
  const own = nodes.find(({ metadata }) => metadata.name === config.nodeName)?.metadata.annotations;
  if (own?.[MEMBER_NAME] === undefined || own[MEMBER_NAME] === self(config).name) return;
  own[MEMBER_NAME] = self(config).name;
  await markAsServer(kube, config);
}

/** Every server runs them. Their writes are idempotent, so no leader is elected. */
export function startControllers(kube: Kube, config: Config, settings: ClusterSettings): void {
  keepReconciling("controllers", async () => {
    const [nodes, all] = await Promise.all([kube.nodes(), members()]);
    await claimNamesake(kube, config, nodes);
    // etcd refuses until a learner has caught up.
    await Promise.allSettled(all.filter((member) => member.isLearner).map(promoteMember));
    await Promise.all([
      ...nodes.map((node) => followMember(kube, node, all)),
      ...(settings.cloudController ? nodes.map((node) => initialize(kube, node)) : []),
      ownPasswords(kube, nodes),
    ]);
  });
}

/** The agents' rights, and of k3s's bundled manifests the one that costs money: Traefik. */
export async function applyManifests(kube: Kube, config: Config): Promise<void> {
  const rbac = "/apis/rbac.authorization.k8s.io/v1";
  const metadata = { name: "system:k3s-controller" };
  const rules = [{ apiGroups: [""], resources: ["nodes", "endpoints"], verbs: ["get", "list", "patch"] }];
  await kube.create(`${rbac}/clusterroles`, { metadata, rules });
  await kube.create(`${rbac}/clusterrolebindings`, {
    metadata,
    roleRef: { kind: "ClusterRole", ...metadata },
    subjects: [{ kind: "User", ...metadata }],
  });
  if (!config.split("disable").includes("traefik")) await installTraefik(kube);
}
