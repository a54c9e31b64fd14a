/** Finds a control plane on which a step for the whole cluster can run. */
import { execute, type Target } from "../../host/ssh";
import { Role } from "../../plan/nodes/pools";
import { InputError } from "../input-error";
import type { KnownCluster } from "./cluster";
import { nodesOf, type StackNode } from "./nodes";

export type Reached = StackNode & { target: Target };

/** The coordinator first. */
export function controlPlanesIn(cluster: KnownCluster): Reached[] {
  const isCoordinator = ({ name }: StackNode): number => Number(name === cluster.inventory.coordinator);
  return nodesOf(cluster)
    .filter((node): node is Reached => node.group?.role === Role.ControlPlane && node.target !== undefined)
    .sort((a, b) => isCoordinator(b) - isCoordinator(a));
}

/** It takes `unwanted` only if no other runs. */
export async function runningControlPlane(cluster: KnownCluster, unwanted?: string): Promise<Reached> {
  const candidates = controlPlanesIn(cluster).sort(
    (a, b) => Number(a.name === unwanted) - Number(b.name === unwanted),
  );
  const reasons: string[] = [];
  for (const node of candidates) {
    const state = await execute(node.target, "systemctl show k3s --property ActiveState --value").then(
      (printed) => `k3s is ${printed.trim()}`,
      (error: Error) => error.message,
    );
    if (state === "k3s is active") return node;
    reasons.push(`  ${node.name}: ${state}`);
  }
  throw new InputError(
    [
      "No control plane runs, so it cannot be checked that this is safe. Nothing was changed.",
      ...reasons,
      ...(cluster.inventory.entrance
        ? [
            "The way leads through the coordinator. If that is down, name another in the spec and run `pulumi up` first.",
          ]
        : []),
      "Check that access.ssh lets this machine in, and see `logs NODE`. If they are lost, `snapshots restore` guides you.",
    ].join("\n"),
  );
}
