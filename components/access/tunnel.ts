/** Both ends of the tunnel of `access.peers`. */
import { addressAt, prefixLength } from "../plan/base/cidrs";
import { ACCESS_INTERFACE, ACCESS_PORT, API_PORT, endpoint } from "../plan/base/ports";
import type { PlannedPeer } from "../plan/network/peers";
import type { Plan } from "../plan/plan";
import type { AccessSettings } from "./steps";

/** It passes any network that a laptop may be on. */
const MTU = 1280;

/** For a host that lets the peers reach the CIDR `target`; `undefined` if there are none. */
export function accessOf({ peers, spec }: Plan, target: string, sshPort: number): AccessSettings | undefined {
  if (peers.length === 0) return undefined;
  const { peerCidr } = spec.access;
  return {
    ...{ interface: ACCESS_INTERFACE, port: ACCESS_PORT, mtu: MTU, target },
    address: `${addressAt(peerCidr, 1)}/${prefixLength(peerCidr)}`,
    tcpPorts: [`${sshPort}`, `${API_PORT}`],
    peers: Object.fromEntries(peers.map(({ name, ...peer }) => [name, peer])),
  };
}

/** A host where the tunnel ends. */
export interface TunnelEnd {
  name: string;
  publicKey: string;
  publicAddress: string;
  target: string;
}

/** A peer's file for `wg-quick`. */
export function formatPeerConfig({ address }: PlannedPeer, ends: readonly TunnelEnd[]): string {
  const lines = [
    ...["[Interface]", "# PrivateKey = <yours>", `Address = ${address}/32`, `MTU = ${MTU}`],
    ...ends.flatMap(({ name, publicKey, publicAddress, target }) => [
      ...["", `# ${name}`, "[Peer]", `PublicKey = ${publicKey}`],
      `Endpoint = ${endpoint(publicAddress, ACCESS_PORT)}`,
      `AllowedIPs = ${target}`,
      // A step may be silent for longer than a NAT remembers it.
      "PersistentKeepalive = 25",
    ]),
  ];
  return `${lines.join("\n")}\n`;
}
