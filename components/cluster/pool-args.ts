/** What a pool's nodes can have besides their own disk and address. */
import type { IpFamily } from "../plan/base/families";

export const SwapBehavior = { LimitedSwap: "LimitedSwap", NoSwap: "NoSwap" } as const;
export type SwapBehavior = (typeof SwapBehavior)[keyof typeof SwapBehavior];

/** A swap file on each node's own disk. It is not encrypted. */
export interface SwapArgs {
  /** In GiB, and at most half of the free disk space. */
  size: number;
  /** The kubelet's `swapBehavior`. With `LimitedSwap` (the default), Burstable pods may swap, and a change restarts k3s. With `NoSwap`, only the host's processes may. */
  behavior?: SwapBehavior;
}

export const ReclaimPolicy = { Retain: "Retain", Delete: "Delete" } as const;
export type ReclaimPolicy = (typeof ReclaimPolicy)[keyof typeof ReclaimPolicy];

/** A Hetzner volume with ext4, of which each node of the pool has its own. */
export interface PoolVolumeArgs {
  /** In GB, from 10 to 10,240. It can only grow. */
  size: number;
  /** An empty or new folder. */
  mountPath: string;
  /** Whether it is encrypted with LUKS. It cannot change. Default: false. */
  encrypted?: boolean;
  /** What becomes of it when it or its node leaves the spec, or the stack is destroyed. A change must be applied before that. Default: Retain. */
  reclaimPolicy?: ReclaimPolicy;
}

/** An address that is assigned to the first node of a pool, and moves on before that is retired. */
export interface FloatingIpArgs {
  /** A pool with a `count` and public addresses, in the network zone of `location`. */
  pool: string;
  /** Its home location, such as `fsn1`. It cannot change. */
  location: string;
  /** It cannot change. Of an IPv6 /64, the nodes get the address `::1`. Default: ipv4. */
  family?: IpFamily;
}
