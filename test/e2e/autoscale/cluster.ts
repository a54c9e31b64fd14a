/** A watched cluster with an autoscaled pool `burst`, and pods that make it grow. */
import { CHART_REPOSITORY } from "../../lab/addresses";
import { addAutoscaler } from "../../lab/machine/downloads";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { apply, getJson, isReady, podSpec, up } from "../harness";
import { rootConfig, serversOf } from "../root-stack";
import { ACCESS } from "../witness";

export const HASTY = {
  repository: CHART_REPOSITORY,
  scanSeconds: 2,
  unneededSeconds: 10,
  delayAfterAddSeconds: 0,
  values: { extraArgs: { "unremovable-node-recheck-timeout": "5s" } },
};
export const IN_POOL = { nodeSelector: { "hetzner-k3s/pool": "burst" } };

/** `change` edits the spec for good. */
export async function createCluster(lab, initial) {
  await addAutoscaler(lab.folder);
  let spec = { access: ACCESS, autoscaler: HASTY, ...initial };
  const stack = await Stack.create(lab, ".", "test", {});
  const change = (changes) => stack.configure(rootConfig((spec = { ...spec, ...changes })));
  async function update(changes) {
    change(changes);
    const result = await up(stack);
    await stack.outputs();
    return result;
  }
  await update({});
  return { stack, change, update };
}

/** Pods that each need a node of their own. */
export function demand(stack, replicas, settings = IN_POOL) {
  const labels = { app: "load" };
  const apart = [{ labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" }];
  const spec = podSpec("load", {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
    ...settings,
  });
  return apply(stack, {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "load" },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

export function servedPods(stack, count) {
  const ready = async () => {
    const { items } = await getJson(stack, "pods", "--selector", "app=load");
    const pods = items.filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
    return pods.length === count && pods;
  };
  return eventually(`${count} ready pods`, ready, 300);
}

export async function poolNodes(stack) {
  return (await getJson(stack, "nodes", "--selector", "hetzner-k3s/pool=burst")).items;
}

export const nameOf = ({ metadata }) => metadata.name;
export const noteOf = ({ metadata }, key) => metadata.annotations[`hetzner-k3s/${key}`];

/** The pool's servers, once there are `count` of them, each joined and with a Ready Node, and no other Node. */
export function settled(lab, stack, count) {
  const whole = async () => {
    const [servers, nodes] = [await serversOf(lab, "burst"), await poolNodes(stack)];
    const state = [
      servers.map(
        ({ id, labels }) => `hcloud://${id} ${labels["hetzner-k3s/joined"] ?? !labels["hcloud/node-group"]}`,
      ),
      nodes.map((node) => `${node.spec.providerID} ${isReady(node)}`),
    ].map((list) => list.sort().join());
    if (servers.length !== count || state[0] !== state[1] || state[0].includes("false"))
      throw new Error(state.join(" and "));
    return servers;
  };
  return eventually(`${count} servers with their Nodes`, whole, 300);
}

export async function eventsOf(stack, reason) {
  const { items } = await getJson(stack, "events", "--field-selector", `reason=${reason}`);
  return items.map(({ involvedObject, message }) => ({ node: involvedObject.name, message }));
}

export async function leaseHolder(stack) {
  return (await getJson(stack, "lease", "hetzner-k3s-join-loop", "--namespace", "kube-system")).spec
    .holderIdentity;
}

/** The members that a node's WireGuard knows, by name. */
export async function peersOf(lab, node) {
  return (await lab.onServer(node, "cat /etc/wireguard/wg-mesh.conf")).match(/(?<=^# )t-\S+/gm) ?? [];
}
