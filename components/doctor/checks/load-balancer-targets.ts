/** The nodes that the CCM offers to a Service's load balancer and that it cannot take or reach. */
import type { CloudLoadBalancer } from "../../cloud/api";
import { EXCLUDE_LABEL, REGION_LABEL } from "../../plan/base/labels";
import type { CcmSettings } from "../ccm-settings";
import type { Cluster, Node } from "../cluster";
import { enableRobot, type Fault, type Finding, nameNetwork } from "../finding";
import { inAny, isPublic } from "../ip";
import { looksTunnelled } from "../tunnel";

export const ANNOTATION = "load-balancer.hetzner.cloud";
export const USE_PUBLIC_TARGETS = `annotate the Service with ${ANNOTATION}/use-private-ip=false`;

/** What is known of one Service's load balancer. */
export interface Balancer {
  ccm: CcmSettings;
  networkZone?: string;
  privateTargets?: boolean;
  /** The message of the CCM's last event about it, if that is a failure. */
  failure?: string;
  actual?: CloudLoadBalancer;
}

function checkZone(node: Node, { networkZone, failure = "" }: Balancer): Fault | undefined {
  const own = node.networkZone;
  const refused = failure.includes(`target ${node.name}: `) && /network.zone/i.test(failure);
  if (!(own && networkZone ? own !== networkZone : refused)) return undefined;
  const region = node.labels[REGION_LABEL];
  const selector = region
    ? `, or add "${REGION_LABEL} notin (${region})" to the Service's ${ANNOTATION}/node-selector`
    : "";
  return {
    code: "load-balancer-other-zone",
    cause:
      "the node is outside the load balancer's network zone. Hetzner refuses it as a target, and the CCM then leaves out other nodes too",
    remedy: `Run "kubectl label node ${node.name} ${EXCLUDE_LABEL}=true"${selector}`,
  };
}

function checkIpv4(
  { name, server }: Node,
  { ccm, privateTargets, failure = "" }: Balancer,
): Fault | undefined {
  const refused = failure.includes(`target ${name}: `) && failure.includes("missing_ipv4");
  if (!(server?.cloud ? privateTargets === false && server.cloud.public_net.ipv4 === null : refused))
    return undefined;
  const network = ccm.network === "" ? `, and set ${nameNetwork("<the nodes' network>", ccm)}` : "";
  return {
    code: "load-balancer-target-unreachable",
    cause:
      "the node's server has no public IPv4 address. Hetzner refuses it as a public target (missing_ipv4), and the CCM then leaves out other nodes too",
    remedy: `Annotate the Service with ${ANNOTATION}/use-private-ip=true${network}. Or give the server a primary IPv4 address`,
  };
}

/** Whether a Robot node's InternalIP is beyond a load balancer that is attached to the CCM's network. */
function isOffVSwitch(address: string, node: Node, { failure = "" }: Balancer, cluster: Cluster): boolean {
  if (isPublic(address)) return false;
  if (cluster.network === undefined) {
    const refused = failure.includes(address) && failure.includes("ip_not_owned");
    return refused || looksTunnelled(address, node, cluster);
  }
  const cidrs = cluster.network.subnets.filter(({ type }) => type === "vswitch").map((one) => one.ip_range);
  return !inAny(cidrs, address);
}

function checkReach(node: Node, balancer: Balancer, cluster: Cluster): Fault | undefined {
  const { ccm, privateTargets } = balancer;
  if (
    node.kind === "robot" &&
    (ccm.robot === false || (ccm.robotLogin === false && privateTargets === false))
  ) {
    const cause =
      "the node is a Robot server, which the CCM leaves out without Robot support and credentials";
    return { code: "robot-not-enabled", cause, remedy: enableRobot(ccm) };
  }
  if (!privateTargets) return undefined;
  const unreachable = (cause: string, remedy: string): Fault => ({
    code: "load-balancer-target-unreachable",
    cause: `the load balancer uses private addresses, and ${cause}`,
    remedy: `Either ${USE_PUBLIC_TARGETS}, or ${remedy}`,
  });
  const [address] = node.internalIps;
  // Syself's fork gives a Robot server's public address, whatever the Service asks for.
  if (node.kind === "robot" && !ccm.fork && address && isOffVSwitch(address, node, balancer, cluster)) {
    return unreachable(
      `the node's InternalIP ${address} is in no vSwitch subnet of the CCM's network`,
      "connect a vSwitch to that network and make the node's address on it the kubelet's --node-ip",
    );
  }
  const attachments = node.server?.cloud?.private_net;
  if (cluster.network && attachments?.every(({ network }) => network !== cluster.network?.id))
    return unreachable("the node's server is not in the CCM's network", "attach the server to that network");
  return undefined;
}

export function checkTargets(nodes: readonly Node[], balancer: Balancer, cluster: Cluster): Finding[] {
  return nodes.flatMap((node) => {
    const fault =
      checkZone(node, balancer) ?? checkIpv4(node, balancer) ?? checkReach(node, balancer, cluster);
    return fault ? [{ ...fault, node: node.name }] : [];
  });
}
