import * as pulumi from "@pulumi/pulumi";
import { isProtected, protectIf } from "../pulumi/ordering";
import { refuseInputs } from "../pulumi/refusal";
import { stepName } from "../host/definition";
import { copyRuntime, hasRuntime } from "../host/runtime";
import { createStep } from "../host/step";
import { checkNodeNames } from "../plan/k3s/layout";
import { Cni } from "../plan/k3s/config";
import { unavailableOf } from "../plan/k3s/unavailable";
import { summarise } from "../plan/nodes/annotations";
import { Role } from "../plan/nodes/pools";
import type { Topology } from "../plan/report/topology";
import { entry, mapValues } from "../plan/base/values";
import type { K3sCluster } from "./control-plane";
import { admitStep } from "./admit";
import { clusterSettings, createJoin, describeInstall, joinName } from "./node";
import { guardDeletions } from "./retirement-guard";
import { ADMIT, RETIRE, ROLLING_UPDATE } from "./steps";
import type { K3sNode } from "./types";

export interface K3sWorkersArgs {
  /** The `cluster` of a K3sControlPlane. Use one K3sWorkers for it: each retires the nodes that it is not given. */
  cluster: K3sCluster;
  /** By node name. It may be empty. */
  nodes: Record<string, K3sNode>;
  /** Add-ons without which no node becomes Ready, such as a CNI or a cloud controller. */
  joinAfter?: pulumi.Resource[];
  /** Given each node's step by name, it declares what has to be done before any node is retired. */
  beforeRetiring?: (joins: Record<string, pulumi.Resource>) => pulumi.Resource[];
  /** What `review` draws. It changes nothing on any host. */
  topology?: Topology;
}

/** Joins the workers together; then activates staged changes on all nodes, and retires the nodes that have left. */
export class K3sWorkers extends pulumi.ComponentResource {
  /** The last step. Once it is done, the cluster consists of exactly the wanted nodes. */
  readonly retirement: pulumi.Resource;
  /** The names of all nodes. It fails unless the last step has run for them. */
  readonly nodeNames: pulumi.Output<string[]>;

  constructor(
    name: string,
    { cluster, nodes, joinAfter = [], beforeRetiring, topology }: K3sWorkersArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    const taken = Object.keys(nodes).filter((node) => Object.hasOwn(cluster.joined, node));
    refuseInputs([
      ...checkNodeNames(Object.keys(nodes)),
      ...taken.map((node) => ({
        path: ["nodes", node],
        cause: "a control plane has this name",
        remedy: "Rename the worker",
      })),
    ]);
    super("hetzner-k3s:index:K3sWorkers", name, {}, opts);
    const { layout, coordinator: host, autoscaling } = cluster;
    const { coordinator, timeouts } = layout;

    const admit = createStep(
      `${name}-${stepName(ADMIT)}`,
      ADMIT,
      admitStep(coordinator, host, Role.Worker, nodes, cluster),
      {
        parent: this,
        dependsOn: [entry(cluster.joined, coordinator).step],
      },
    );
    const prerequisites = [admit, ...cluster.lastJoin, ...joinAfter];
    const workers = mapValues(nodes, (node, worker) => {
      const install = describeInstall(worker, Role.Worker, node, layout, { token: cluster.agentToken });
      install.settings.fetched = cluster.shared.fetched;
      const first = hasRuntime(node.host)
        ? undefined
        : copyRuntime(joinName(name, worker), worker, node, this);
      return createJoin(name, install, cluster.servers, { parent: this, dependsOn: prerequisites }, first);
    });

    const all = mapValues({ ...cluster.joined, ...workers }, (joined) => joined);
    // After a failed update is reverted, all else looks unchanged to the last steps, while nodes may have joined.
    const admitted = [...cluster.nonces, admit.result().nonce];
    const joins = Object.values(all).map(({ step }) => step);
    const { drainSeconds, bootSeconds } = timeouts;
    const settings = { ...clusterSettings(layout), drainSeconds, update: autoscaling?.update };
    const rolling = {
      ...settings,
      bootSeconds,
      ...unavailableOf(layout.maintenance),
      protect: isProtected(this),
      protectControlPlanes: layout.protect,
      awaitReady: layout.cni !== Cni.None,
    };
    const update = createStep(
      `${name}-${stepName(ROLLING_UPDATE)}`,
      ROLLING_UPDATE,
      {
        node: coordinator,
        host,
        settings: {
          ...rolling,
          annotations: summarise(Object.values(all).map(({ annotations }) => annotations)),
          encryptionKeyGeneration: layout.maintenance.encryptionKeyGeneration || undefined,
        },
        input: { nodes: mapValues(all, ({ expectation }) => expectation), admitted },
      },
      { parent: this, dependsOn: [...joins, ...joinAfter] },
    );
    const wanted = mapValues(all, () => true as const);
    const last =
      autoscaling?.createSteps({ name, parent: this, step: update, settings: rolling, nodes: wanted }) ??
      update;
    const groups = autoscaling?.groups.length ? autoscaling.groups : undefined;
    const handedOver = beforeRetiring?.(mapValues(all, ({ step }) => step)) ?? [];
    const retire = createStep(
      `${name}-${stepName(RETIRE)}`,
      RETIRE,
      {
        node: coordinator,
        host,
        settings: { ...settings, groups, topology },
        input: { nodes: wanted, rolled: last.result().nonce },
        // The rolling update may have left the coordinator rebooting.
        patienceSeconds: bootSeconds,
      },
      // A destroy gets to no server before it has deleted this.
      { parent: this, dependsOn: [last, ...joins, ...handedOver], ...protectIf(layout.protect) },
    );
    this.nodeNames = guardDeletions(retire, Object.keys(all), groups);
    this.retirement = retire;
    this.registerOutputs({});
  }
}
