/** Node IPs that the CCM's node controller refuses. It accepts only an address that it would report itself. */
import type { CcmSettings } from "../ccm-settings";
import { type Cluster, type Node, providerIdOf } from "../cluster";
import { ccmVariable, ENABLE_DUAL_STACK, type Fault, kubeletFlag, nameNetwork } from "../finding";
import { familyOf, firstHost, fitsNetwork, isPublic } from "../ip";
import { looksTunnelled } from "../tunnel";

/** The node IPs with each private or unknown one replaced by the public one of its family. */
function publicNodeIps({ nodeIps, server, externalIps }: Node): string {
  const known = server?.publicIps ?? externalIps;
  return nodeIps
    .map(familyOf)
    .map((family) => known.find((address) => familyOf(address) === family) ?? `<public ${family}>`)
    .join(",");
}

function tunnelRemedy(node: Node): string {
  const id = providerIdOf(node.server ?? node.claim);
  return (
    'give the CCM --controllers=*,-cloud-node (chart: args.controllers), let k3s initialise nodes (no "disable-cloud-controller"), ' +
    `and set ${kubeletFlag("provider-id", id)}. Or, to let the CCM initialise it with no InternalIP, ` +
    `set ${kubeletFlag("node-ip", publicNodeIps(node))} and leave k3s's own node-ip on the tunnel`
  );
}

function tunnel(address: string, node: Node): Fault {
  return {
    code: "node-ip-tunnel",
    cause: `the CCM refuses the node IP ${address}: it is a tunnel address, which Hetzner does not know for this server`,
    remedy: `To keep the address, ${tunnelRemedy(node)}`,
  };
}

function networkNotNamed(address: string, networkId: number, ccm: CcmSettings): Fault {
  return {
    code: "node-ip-network-not-named",
    cause: `the CCM refuses the node IP ${address}: it is in a Hetzner Network, and the CCM's HCLOUD_NETWORK is ${ccm.network ? "another one" : "not set"}`,
    remedy: `Set ${nameNetwork(String(networkId), ccm)}`,
  };
}

function checkFamily(address: string, { families }: CcmSettings): Fault[] {
  if (families === undefined || families.includes(familyOf(address))) return [];
  const cause = `the CCM refuses the node IP ${address}: ${familyOf(address)} is not among its address families`;
  return [{ code: "node-ip-family-not-enabled", cause, remedy: `Set ${ENABLE_DUAL_STACK}` }];
}

function checkPublic(address: string, node: Node, ccm: CcmSettings): Fault[] {
  const expected = familyOf(address) === "IPv6" ? firstHost(address) : address;
  const faults = checkFamily(address, ccm);
  if (node.server && !node.server.publicIps.includes(expected)) {
    faults.push({
      code: "node-ip-unknown",
      cause: `the CCM refuses the node IP ${address}: it is not the server's primary address, but a Floating IP or some other address`,
      remedy: `Set ${kubeletFlag("node-ip", publicNodeIps(node))}`,
    });
  } else if (expected !== address) {
    const fixed = node.nodeIps.map((one) => (one === address ? expected : one)).join(",");
    faults.push({
      code: "node-ip-ipv6-host-part",
      cause: `the CCM refuses the node IP ${address}: it knows only ${expected} in a Cloud server's /64`,
      remedy: `Keep that address on the host, and set ${kubeletFlag("node-ip", fixed)}`,
    });
  }
  return faults;
}

function checkPrivate(address: string, node: Node, ccm: CcmSettings, cluster: Cluster): Fault[] {
  if (node.server?.cloud) {
    const attached = node.server.cloud.private_net.find(({ ip }) => ip === address);
    if (attached === undefined) return [tunnel(address, node)];
    const named = ccm.network === undefined || attached.network === cluster.network?.id;
    return named ? [] : [networkNotNamed(address, attached.network, ccm)];
  }
  const refused = ccm.network === "" || !fitsNetwork(address) || (node.uninitialized && ccm.running);
  if (!refused) return [];
  if (looksTunnelled(address, node, cluster)) return [tunnel(address, node)];
  const cause =
    ccm.network === ""
      ? `the CCM refuses the node IP ${address}: it is private, and the CCM has no HCLOUD_NETWORK`
      : `the CCM has not accepted the node IP ${address}, as happens when that is not the server's address in the CCM's HCLOUD_NETWORK`;
  return [
    {
      code: "node-ip-tunnel-or-network",
      cause: `${cause}. With HCLOUD_TOKEN the doctor can tell a tunnel address from a Network's`,
      remedy: `If it is in a Hetzner Network, set ${nameNetwork("<its ID>", ccm)}. If it is a tunnel address, ${tunnelRemedy(node)}`,
    },
  ];
}

/** A Robot node keeps any InternalIP of an enabled family, unless the CCM is told otherwise. */
function checkOnRobot(address: string, node: Node, ccm: CcmSettings): Fault[] {
  const faults = checkFamily(address, ccm);
  const known = node.server?.publicIps.includes(address) ?? isPublic(address);
  const assumed = familyOf(address) === "IPv6" && isPublic(address) ? firstHost(address) : address;
  if (ccm.forwardInternalIps === false && assumed !== address) {
    faults.push({
      code: "robot-ipv6-address",
      cause: `the CCM refuses the node IP ${address}: it knows only ${assumed} in a Robot server's /64`,
      remedy: `Add ${assumed}/64 to the host, and set ${kubeletFlag("node-ip", node.nodeIps.map((one) => (one === address ? assumed : one)).join(","))}`,
    });
  } else if (ccm.fork && !known) {
    faults.push({
      code: "node-ip-unknown",
      cause: `the CCM refuses the node IP ${address}: Syself's fork knows only the addresses that Robot lists`,
      remedy: `Set ${kubeletFlag("node-ip", publicNodeIps(node))}, or move to Hetzner's own CCM`,
    });
  } else if (ccm.forwardInternalIps === false && !known) {
    faults.push({
      code: "node-ip-unknown",
      cause: `the CCM refuses the node IP ${address}: Robot does not list it, and the CCM is configured to drop a Robot node's own addresses`,
      remedy: `Set ${ccmVariable("ROBOT_FORWARD_INTERNAL_IPS", "true")}`,
    });
  }
  return faults;
}

export function checkNodeIp(node: Node, cluster: Cluster): Fault[] {
  const { ccm, snapshot } = cluster;
  if (!ccm?.nodeController || node.foreign) return [];
  if (node.kind === "robot") return node.nodeIps.flatMap((address) => checkOnRobot(address, node, ccm));

  const asOnCloud = node.nodeIps.flatMap((address) =>
    isPublic(address) ? checkPublic(address, node, ccm) : checkPrivate(address, node, ccm, cluster),
  );
  if (node.kind === "cloud") return asOnCloud;
  // Of unknown kind: it is no Cloud server if the project lacks it, and a working CCM would have taken a Robot one.
  if (snapshot.cloud) return [];
  if (ccm.robot === false) return asOnCloud;
  if (!(node.uninitialized && ccm.running)) return [];
  const otherwise = snapshot.robot ? "" : `. If it is a Robot server, name it ${node.name} in Robot instead`;
  return asOnCloud.map((fault) => ({ ...fault, remedy: fault.remedy + otherwise }));
}
