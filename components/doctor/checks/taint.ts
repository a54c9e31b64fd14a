/** A Node that still waits for a cloud controller, where no other check has said why. */
import type { Cluster, Node } from "../cluster";
import type { Fault } from "../finding";

const WAITS = "it has the taint node.cloudprovider.kubernetes.io/uninitialized";

export const INSTALL_CCM =
  "Install the chart hcloud-cloud-controller-manager from https://charts.hetzner.cloud into kube-system, " +
  "with the token under the key token of the Secret hcloud";

export function checkTaint({ name, kind, claim, uninitialized }: Node, { ccm }: Cluster): Fault[] {
  if (!uninitialized) return [];
  const fault = (cause: string, remedy: string): Fault[] => [
    { code: ccm ? "node-uninitialized" : "ccm-missing", cause: `${WAITS}, and ${cause}`, remedy },
  ];
  if (ccm === undefined) {
    return fault(
      "the cluster has no Hetzner cloud controller manager (CCM) to remove it",
      `${INSTALL_CCM}; HCLOUD_LOAD_BALANCERS_ENABLED=false keeps it from creating load balancers. ` +
        `To do without one, remove the kubelet's --cloud-provider=external and k3s's "disable-cloud-controller", and then the taint`,
    );
  }
  if (!ccm.nodeController) {
    return fault(
      "the CCM's node controller is disabled",
      `Remove "disable-cloud-controller" from k3s's servers, or give the CCM --controllers=* (chart: args.controllers)`,
    );
  }
  if (!ccm.running) return fault("the CCM is not running", "Fix the CCM first; it then removes the taint");
  const advice = "If the node has just joined, wait a minute. Otherwise check that";
  const lookup =
    kind === "robot" || !claim
      ? `its server is named ${name} ${kind === "robot" ? "in Robot" : "at Hetzner"}`
      : `server ${claim.id} exists`;
  return fault(
    "the CCM has not removed it",
    `${advice} ${lookup}, and that the CCM's credentials are for that server. The CCM's log has its reason`,
  );
}
