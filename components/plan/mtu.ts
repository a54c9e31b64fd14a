import { Cni } from "./k3s-config";

const PUBLIC_LINK = 1500;
/** Over IPv6. The 20 bytes that IPv4 endpoints would save are not worth a second MTU in one mesh. */
const WIREGUARD_OVERHEAD = 80;
const VXLAN_OVERHEAD = 50;
/** Cilium also allows for WireGuard's padding. */
const CILIUM_WIREGUARD_OVERHEAD = 95;

export const MESH_MTU: number = PUBLIC_LINK - WIREGUARD_OVERHEAD;
export const NETWORK_MTU = 1450;
export const VSWITCH_MTU = 1400;

export interface Mtu {
  /** Of the interface that nodes talk over. */
  node: number;
  /** What the CNI derives from it. For a CNI of the user's, what VXLAN would leave. */
  pod: number;
}

/** `node` is the MTU of the narrowest link between any two nodes. */
export function planMtu(node: number, cni: Cni, encrypted: boolean): Mtu {
  return {
    node,
    pod: node - VXLAN_OVERHEAD - (cni === Cni.Cilium && encrypted ? CILIUM_WIREGUARD_OVERHEAD : 0),
  };
}
