/** Flags of the kubelet and kube-proxy that leave a part of the plan without effect. */
import path from "node:path/posix";
import { flagsOf } from "./merge";
import { valueAt } from "../addons/helm-values";
import { firstPerPath, type Problem } from "../base/problems";
import type { Decisions } from "../decisions";
import { NODE_PREFIX } from "../network/cluster-cidrs";
import { mostNodes } from "../nodes/autoscaled";
import type { PlannedNode } from "../nodes/nodes";

const POD_ADDRESSES = 2 ** (32 - NODE_PREFIX.ipv4) - 3;
const KUBELET_FOLDER = "/var/lib/kubelet";

function kubelet({ addOns, cluster }: Decisions, { overrides, group }: PlannedNode): Problem[] {
  const flags = flagsOf(overrides, "kubelet-arg");
  const warnings: Problem[] = [];
  if (cluster.cni !== "none" && Number(flags.get("max-pods")) > POD_ADDRESSES) {
    warnings.push({
      path: group.path,
      cause: `its kubelets allow ${flags.get("max-pods")} pods, and a node has addresses for ${POD_ADDRESSES}`,
      remedy: "Lower max-pods in kubelet-arg",
    });
  }
  const [csi, folder] = [addOns.csi.installation, flags.get("root-dir")];
  const expected = valueAt(csi?.values, "node.kubeletDir") ?? KUBELET_FOLDER;
  if (csi && folder && typeof expected === "string" && path.relative(expected, folder) !== "") {
    warnings.push({
      path: ["csi", "values", "node", "kubeletDir"],
      cause: `the kubelets of ${group.name} have the root-dir ${folder}, so they would not find the driver in ${expected}`,
      remedy: "Give all kubelets and this value the same folder",
    });
  }
  return warnings;
}

function kubeProxy({ spec, network, cluster }: Decisions, { overrides, group }: PlannedNode): Problem[] {
  const flags = flagsOf(overrides, "kube-proxy-arg");
  const addresses = flags.get("nodeport-addresses") ?? (flags.get("proxy-mode") === "nftables" && "primary");
  const wanted = Object.keys(spec.loadBalancers).length > 0 || spec.access.nodePorts?.length;
  if (addresses !== "primary" || !network.mesh || !wanted || cluster.cni === "cilium") return [];
  return [
    {
      path: group.path,
      cause:
        "its kube-proxy would open node ports only at a node's mesh address, which no load balancer or client reaches",
      remedy: "Give kube-proxy-arg nodeport-addresses=0.0.0.0/0",
    },
  ];
}

export function flagWarnings(plan: Decisions): Problem[] {
  const samples = mostNodes(plan).filter((node, index, all) => all[index - 1]?.group !== node.group);
  return [kubelet, kubeProxy].flatMap((find) => firstPerPath(samples.flatMap((node) => find(plan, node))));
}
