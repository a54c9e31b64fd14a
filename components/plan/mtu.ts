const PUBLIC_LINK = 1500;
/** Over IPv6. The 20 bytes that IPv4 endpoints would save are not worth a second MTU in one mesh. */
const WIREGUARD_OVERHEAD = 80;
const VXLAN_OVERHEAD = 50;

export interface Mtu {
  /** Of the interface that nodes talk over. */
  node: number;
  /** What flannel derives from it. */
  pod: number;
}

export const MESH_MTU: number = PUBLIC_LINK - WIREGUARD_OVERHEAD;

export function planMtu(): Mtu {
  return { node: MESH_MTU, pod: MESH_MTU - VXLAN_OVERHEAD };
}
