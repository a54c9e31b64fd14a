/** Taking over a machine that exists before the cluster and after it, and letting it go. */
import { rootCommand } from "../host/command";
import { execute, type Target } from "../host/ssh";

const UNINSTALL = "/usr/local/sbin/hetzner-k3s-uninstall";

/** The obstacle for a machine that holds `owner`, which is not this cluster. */
export function ownedElsewhere(owner: string): string {
  return `It is a node of another stack's cluster (${owner.split(" ")[0]}). If that stack is gone, run ${UNINSTALL} there.`;
}

export function refuseOver(obstacles: readonly string[]): void {
  if (obstacles.length > 0)
    throw new Error(
      ["it cannot join the cluster as it is, and was not taken over:", ...obstacles].join("\n  "),
    );
}

/** Tries each way to it in turn. It never fails, so that a dead machine blocks nothing. */
export async function letGo(
  [target, ...others]: readonly Target[],
  node: string,
  claim: string,
): Promise<void> {
  if (target === undefined) return;
  const command = rootCommand(target.user ?? "root", `[[ ! -e $0 ]] || timeout 120 "$0" "$1"`, [
    UNINSTALL,
    claim,
  ]);
  await execute(target, command).catch((error: Error) => {
    if (others.length > 0) return letGo(others, node, claim);
    console.warn(
      `warning: k3s and its credentials are still on ${node} (${target.address}): ${error.message}. Run ${UNINSTALL} there.`,
    );
  });
}
