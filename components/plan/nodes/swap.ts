/** What the kubelet is told about a pool's swap. */
import { stringify } from "yaml";
import type { Problem } from "../base/problems";
import { hasChange } from "../k3s/releases";
import type { FileSpec, PoolSpec } from "../spec/schema";
import type { Pool } from "./pools";

/** From this release on, k3s has the kubelet read that folder. */
const [FIRST_RELEASE, DROP_INS] = ["1.32.0", "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d"];

export function checkSwap({ spec, path }: Pool, release: string): Problem[] {
  if (spec.swap?.behavior !== "LimitedSwap" || hasChange(release, [FIRST_RELEASE])) return [];
  const cause = `k3s ${release} cannot be told to let pods use swap`;
  return [{ path: [...path, "swap"], cause, remedy: 'Upgrade to k3s 1.32, or set behavior to "NoSwap"' }];
}

/**
 * The kubelet reads the size of the swap when it starts, and another name restarts it.
 * The name also decides the content, since autoscaled pools share their files by path.
 */
export function swapFiles(swap: PoolSpec["swap"]): Record<string, FileSpec> {
  if (swap?.behavior !== "LimitedSwap") return {};
  const content = stringify({
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    memorySwap: { swapBehavior: swap.behavior },
  });
  return { [`${DROP_INS}/50-swap-${swap.size}gib.conf`]: { content, mode: "600" } };
}
