import * as pulumi from "@pulumi/pulumi";
import { isProtected } from "../host/ordering";
import { refuseInputs } from "../host/refusal";
import { createStep, nonceOf, type Step } from "../host/step";
import { checkNodeNames } from "../plan/k3s-cluster";
import { Cni } from "../plan/k3s-config";
import { Role } from "../plan/pools";
import { entry, mapValues } from "../plan/values";
import type { K3sCluster } from "./control-plane";
import { admitStep, createJoin, describeInstall, K3S_FILES } from "./node";
import { guardDeletions } from "./retirement-guard";
import type { K3sNode } from "./types";

export interface K3sWorkersArgs {
  /** The `cluster` of a K3sControlPlane. Use one K3sWorkers for it: each retires the nodes that it is not given. */
  cluster: K3sCluster;
  /** By node name. It may be empty. */
  nodes: Record<string, K3sNode>;
  /** Add-ons without which no node becomes Ready, such as a CNI or a cloud controller. */
  joinAfter?: pulumi.Resource[];
}

/** Joins the workers together; then activates staged changes on all nodes, and retires the nodes that have left. */
export class K3sWorkers extends pulumi.ComponentResource {
  /** The last step. Once it is done, the cluster consists of exactly the wanted nodes. */
  readonly retirement: pulumi.Resource;

  constructor(
    name: string,
    { cluster, nodes, joinAfter = [] }: K3sWorkersArgs,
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
    const { layout, coordinator: host } = cluster;
    const { coordinator, timeouts } = layout;

    const admit = createStep(`${name}-admit`, admitStep(coordinator, host, "agent", nodes, layout), {
      parent: this,
      dependsOn: [entry(cluster.joined, coordinator).step],
    });
    const prerequisites = [admit, ...Object.values(cluster.joined).map(({ step }) => step), ...joinAfter];
    const workers = mapValues(nodes, (node, worker) => {
      const install = describeInstall(worker, Role.Worker, node, layout, { token: cluster.agentToken });
      return createJoin(name, install, cluster.servers, { parent: this, dependsOn: prerequisites });
    });

    const all = mapValues({ ...cluster.joined, ...workers }, (joined) => joined);
    // After a failed update is reverted, all else looks unchanged to these steps, while nodes may have joined.
    const admitted = [...cluster.nonces, nonceOf(admit)];
    const finish = (step: string, settings: object, wanted: object, dependsOn: pulumi.Resource[]): Step =>
      createStep(
        `${name}-${step}`,
        {
          node: coordinator,
          host,
          files: [`k3s/${step}.sh`, ...K3S_FILES],
          settings: { cluster: layout.facts.name, timeout: timeouts.joinSeconds, ...settings },
          input: { nodes: wanted, admitted },
        },
        { parent: this, dependsOn },
      );
    const joins = Object.values(all).map(({ step }) => step);
    const roll = finish(
      "roll",
      { protect: isProtected(this), awaitReady: layout.cni !== Cni.None },
      mapValues(all, ({ expectation }) => expectation),
      [...joins, ...joinAfter],
    );
    const retire = finish(
      "retire",
      { drainSeconds: timeouts.drainSeconds },
      mapValues(all, () => true),
      [roll, ...joins],
    );
    guardDeletions(retire, Object.keys(all));
    this.retirement = retire;
    this.registerOutputs({});
  }
}
