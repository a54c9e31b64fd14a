/** People and runners who come in through WireGuard. */
import { addressSequence, isIpv4Cidr, overlap, prefixLength } from "../base/cidrs";
import { includesPort, PEER_LIST_PORT } from "../base/ports";
import { findCollisions, formatPath, type Path, type Problem, quote } from "../base/problems";
import { sortedEntries } from "../base/values";
import { ipv4Of, type PlannedNode } from "../nodes/nodes";
import { checkHostName } from "../nodes/pools";
import type { Spec } from "../spec/schema";
import { looksPrivate } from "../spec/wireguard-key";
import type { PlannedGateway } from "./gateway";
import type { NetworkPlan } from "./network";
import { isClosed } from "./reach";

/** So many fit into a command's text. */
const MOST_PEERS = 200;

export interface PlannedPeer {
  name: string;
  publicKey: string;
  /** In the tunnel. */
  address: string;
  /** Besides SSH and the API. Each is one port, or `first-last`. */
  tcpPorts: string[];
  udpPorts: string[];
}

/** The key alone picks the address, which is in the peer's own file. So that derivation can never change. */
export function planPeers({ peers, peerCidr }: Spec["access"]): PlannedPeer[] {
  return sortedEntries(peers).map(([name, peer]) => ({
    ...{ name, ...peer },
    address: isIpv4Cidr(peerCidr) ? addressSequence(peerCidr, `peer ${peer.publicKey}`)(0) : name,
  }));
}

/** On a mesh, peers reach each control plane through a tunnel of its own. */
export function peerTarget(node: PlannedNode): string {
  return `${ipv4Of(node)}/32`;
}

/** Where a peer finds the jump host of a closed cluster. */
export function entranceAddress(plan: {
  gateway?: PlannedGateway;
  nodes: readonly PlannedNode[];
  coordinator: string;
}): string {
  return (
    plan.gateway?.ipv4 ??
    plan.nodes
      .filter(({ name }) => name === plan.coordinator)
      .map(ipv4Of)
      .join()
  );
}

function pathOf({ name }: PlannedPeer, ...keys: string[]): Path {
  return ["access", "peers", name, ...keys];
}

/** What takes a sender on the node network for a node. */
const NODES_ONLY: [key: "tcpPorts" | "udpPorts", port: number, what: string][] = [
  ["tcpPorts", PEER_LIST_PORT, "the mesh's peer list"],
  ["tcpPorts", 2379, "etcd"],
  ["tcpPorts", 2380, "etcd"],
  ["tcpPorts", 10_250, "the kubelet"],
  ["udpPorts", 8472, "the pod network's VXLAN port, which has no authentication"],
];

function checkPorts(peer: PlannedPeer): Problem[] {
  return NODES_ONLY.filter(([key, port]) => peer[key].some((range) => includesPort(range, port))).map(
    ([key, port, what]) => ({
      path: pathOf(peer, key),
      cause: `${port} is ${what}, and only nodes may reach it`,
      remedy: "Leave that port out",
    }),
  );
}

function checkCidr(cidr: string, network: NetworkPlan): Problem[] {
  const path = ["access", "peerCidr"];
  if (!isIpv4Cidr(cidr) || prefixLength(cidr) < 8 || prefixLength(cidr) > 24)
    return [
      {
        path,
        cause: `${quote(cidr)} is not an IPv4 CIDR from /8 to /24`,
        remedy: "Give one, or leave it out",
      },
    ];
  return (["nodeCidrs", "podCidrs", "serviceCidrs"] as const)
    .filter((kind) => network[kind].some((other) => overlap(other, cidr)))
    .map((kind) => ({
      path,
      cause: `${quote(cidr)} overlaps network.${kind}`,
      remedy: "Choose a CIDR that neither the cluster nor the peers' own networks use",
    }));
}

function checkDistinct(peers: readonly PlannedPeer[]): Problem[] {
  return findCollisions(
    peers,
    ({ address }) => [address],
    (peer, holder, address) => [
      {
        path: pathOf(peer, "publicKey"),
        cause:
          peer.publicKey === holder.publicKey
            ? `${formatPath(pathOf(holder))} has the same key, and WireGuard could not tell the two apart`
            : `the address ${address} is derived from this key, and also from the key of ${formatPath(pathOf(holder))}`,
        remedy: "Generate another key for whichever peer is new",
      },
    ],
  );
}

export function checkPeers(spec: Spec, network: NetworkPlan, peers: readonly PlannedPeer[]): Problem[] {
  if (peers.length === 0) return [];
  const path = ["access", "peers"];
  if (peers.length > MOST_PEERS) {
    const cause = `there are ${peers.length}, and the limit is ${MOST_PEERS}`;
    return [
      { path, cause, remedy: "Give the API's users a VPN of their own, and list its address in access.api" },
    ];
  }
  const problems = [
    ...peers.flatMap((peer) => [...checkHostName(peer.name, pathOf(peer)), ...checkPorts(peer)]),
    ...checkCidr(spec.access.peerCidr, network),
    ...checkDistinct(peers),
  ];
  if (!network.mesh && spec.gateway === undefined) {
    const remedy = 'Add one, as in gateway: { serverType: "cx23", location: "fsn1" }';
    problems.push({
      path,
      cause: "in a private cluster, peers connect to the gateway, and there is none",
      remedy,
    });
  }
  if (network.mesh && spec.ssh.bastion && isClosed(spec, "ssh")) {
    problems.push({
      path: ["ssh", "bastion"],
      cause:
        "with access.ssh empty, SSH connections go through the coordinator, and Pulumi's command provider makes only one hop",
      remedy: "Remove it, or list its address in access.ssh",
    });
  }
  return problems;
}

export function peerWarnings(peers: readonly PlannedPeer[]): Problem[] {
  return peers
    .filter(({ publicKey }) => looksPrivate(publicKey))
    .map((peer) => ({
      path: pathOf(peer, "publicKey"),
      cause: "this looks like a private key, as one WireGuard public key in 16 also does",
      remedy: "Check that it came from `wg pubkey`. To silence this warning, generate another key",
    }));
}
