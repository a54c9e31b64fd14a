import { IpFamily } from "../base/families";
import { Cni } from "../k3s/config";
import type { Problem } from "../base/problems";

const PUBLIC_LINK = 1500;
/** Over IPv6. The 20 bytes that IPv4 endpoints would save are not worth a second MTU in one mesh. */
const WIREGUARD_OVERHEAD = 80;
const VXLAN_OVERHEAD: Record<IpFamily, number> = { ipv4: 50, ipv6: 70 };
/** Cilium also allows for WireGuard's padding. */
const CILIUM_WIREGUARD_OVERHEAD = 95;
/** RFC 8200. Linux takes IPv6 off an interface with less. */
const SMALLEST_IPV6_MTU = 1280;

export const MESH_MTU: number = PUBLIC_LINK - WIREGUARD_OVERHEAD;
export const NETWORK_MTU = 1450;
export const VSWITCH_MTU = 1400;

export interface Mtu {
  /** Of the interface that nodes talk over. */
  node: number;
  /** The largest packet that passes between pods in every family. For a CNI of the user's, what VXLAN would leave. */
  pod: number;
}

/** flannel carries each family's packets over that family, and Cilium both over IPv4. */
function overhead(cni: Cni, families: readonly IpFamily[], encrypted: boolean): number {
  if (cni === Cni.Cilium) return VXLAN_OVERHEAD.ipv4 + (encrypted ? CILIUM_WIREGUARD_OVERHEAD : 0);
  return Math.max(...families.map((family) => VXLAN_OVERHEAD[family]));
}

/** `node` is the MTU of the narrowest link between any two nodes. */
export function planMtu(node: number, cni: Cni, families: readonly IpFamily[], encrypted: boolean): Mtu {
  return { node, pod: node - overhead(cni, families, encrypted) };
}

/** The least that the interface between nodes must carry for pods to have IPv6. */
export function smallestNodeMtu(cni: Cni, families: readonly IpFamily[], encrypted: boolean): number {
  return families.includes(IpFamily.Ipv6) ? SMALLEST_IPV6_MTU + overhead(cni, families, encrypted) : 0;
}

export function checkMtu({ node, pod }: Mtu, families: readonly IpFamily[]): Problem[] {
  if (!families.includes(IpFamily.Ipv6) || pod >= SMALLEST_IPV6_MTU) return [];
  return [
    {
      path: ["network", "mtu"],
      cause: `an MTU of ${node} between nodes leaves ${pod} for pods, and IPv6 needs ${SMALLEST_IPV6_MTU}`,
      remedy: `Use at least ${SMALLEST_IPV6_MTU + node - pod}, or ipFamilies [ipv4]`,
    },
  ];
}
