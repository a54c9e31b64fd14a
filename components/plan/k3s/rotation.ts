/** Rotations that a cluster cannot go through. */
import type { Problem } from "../base/problems";
import type { PlannedNode } from "../nodes/nodes";
import type { Spec } from "../spec/schema";

export function checkRotation({ maintenance, network }: Spec, nodes: readonly PlannedNode[]): Problem[] {
  const problems: Problem[] = [];
  if (maintenance.wireGuardKeyGeneration > 0 && network.mode !== "mesh") {
    problems.push({
      path: ["maintenance", "wireGuardKeyGeneration"],
      cause: "this rotates the WireGuard keys of a mesh, and this cluster has a private network",
      remedy: "Remove it",
    });
  }
  const secretbox = nodes.some(({ overrides }) => overrides["secrets-encryption-provider"] === "secretbox");
  if (maintenance.encryptionKeyGeneration > 0 && secretbox) {
    problems.push({
      path: ["maintenance", "encryptionKeyGeneration"],
      cause: "k3s rotates a secretbox key only in one step, which loses Secrets that are written meanwhile",
      remedy: "Remove it. While nothing writes Secrets, use `k3s secrets-encrypt rotate-keys`",
    });
  }
  return problems;
}
