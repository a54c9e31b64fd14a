/** Warnings about who can get in, and who cannot. */
import { PUBLIC_DEVICES } from "../addons/cilium";
import type { Problem } from "../base/problems";
import type { Decisions } from "../decisions";
import { peerWarnings } from "../network/peers";
import { isClosed, SERVICES } from "../network/reach";
import { mostNodes } from "../nodes/autoscaled";

function openOrClosed({ spec, autoscaled }: Decisions): Problem[] {
  const installs = spec.ccm.enabled || spec.repair?.enabled || autoscaled.length > 0;
  const subjects = { ssh: "SSH", api: "the Kubernetes API" };
  return SERVICES.flatMap((key): Problem[] => {
    const path = ["access", key];
    const cidrs = spec.access[key];
    if (cidrs === undefined) {
      return [
        {
          path,
          cause: `${subjects[key]} is open to the whole internet`,
          remedy: "List the CIDRs that need it",
        },
      ];
    }
    const needed = key === "ssh" || (installs && spec.api.proxyUrl === undefined);
    if (cidrs.length > 0 || !needed || isClosed(spec, key)) return [];
    const cause = `${subjects[key]} is closed to everyone, so \`pulumi up\` cannot use it either`;
    return [{ path, cause, remedy: "List the address that you deploy from before any change that needs it" }];
  });
}

function pointlessOpenings(plan: Decisions): Problem[] {
  const { nodePorts = [], rules } = plan.spec.access;
  if (mostNodes(plan).some(({ group }) => group.reach.egress !== "gateway")) return [];
  const paths = [
    ...(nodePorts.length > 0 ? [["nodePorts"]] : []),
    ...Object.keys(rules).map((name) => ["rules", name]),
  ];
  return paths.map((path) => ({
    path: ["access", ...path],
    cause: "no node has a public address, and the gateway forwards only SSH and the API",
    remedy: "Use a load balancer, or give a peer the port",
  }));
}

export function accessWarnings(plan: Decisions): Problem[] {
  return [...openOrClosed(plan), ...pointlessOpenings(plan), ...peerWarnings(plan.peers)];
}

export function exposureWarnings({ network, cluster, robots, hosts, addOns }: Decisions): Problem[] {
  const cilium = addOns.cilium.installation?.facts;
  const warnings: Problem[] = [];
  if (!network.mesh) {
    const what = cilium?.encryption
      ? "Cilium encrypts traffic between pods, and all other traffic on a private network is unencrypted"
      : "traffic on a private network is not encrypted";
    const remedy = cilium?.encryption
      ? 'Use "mesh" if that matters'
      : 'Use "mesh", or for pods k3s.cilium.encryption, if that matters';
    warnings.push({ path: ["network", "mode"], cause: what, remedy });
  }
  for (const { path } of robots.filter((robot) => !robot.spec.firewall)) {
    warnings.push({
      path: [...path, "firewall"],
      cause: "the kubelet and the pod network listen on the server's public address",
      remedy: "Close them with a firewall of your own",
    });
  }
  if (hosts.length > 0 && cluster.serviceLb) {
    warnings.push({
      path: ["hosts"],
      cause: "k3s's ServiceLB takes a Service's ports on every node, also from a foreign host's own services",
      remedy: "Give only the nodes that are to have them the label svccontroller.k3s.cattle.io/enablelb=true",
    });
  }
  const beforeFirewall = PUBLIC_DEVICES.some((device) => cilium?.devices.includes(device));
  if (hosts.length > 0 && beforeFirewall) {
    warnings.push({
      path: ["hosts"],
      cause:
        "Cilium answers on node ports before a foreign host's nftables sees the packet, so they are open to everyone there",
      remedy: "Limit them with a firewall in front of the host, or use flannel",
    });
  }
  if (robots.length > 0 && beforeFirewall) {
    const cause =
      "Cilium answers on node ports before a Robot server's firewall sees the packet, so they are open to everyone there";
    warnings.push({
      path: ["k3s", "cni"],
      cause,
      remedy: "Limit them with Robot's own firewall, or use a private network",
    });
  }
  return warnings;
}
