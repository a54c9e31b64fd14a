/** What a new server fetches at first contact, so that no node waits its turn for a download. */
import type { Plan } from "../plan";
import { DEFAULT_IMAGE, type Pool, Role } from "./pools";

/** It only saves time: later steps get whatever is missing. */
export interface HeadStart {
  /** Installed from the distribution. */
  packages?: string[];
  /** A URL for each architecture, such as `amd64`. The file is fetched in the background. */
  downloads?: Record<string, string>;
}

/** The k3s binary for each architecture. Its checksums are beside it. */
export function k3sDownloads({
  mirror,
  version,
}: {
  mirror: string;
  version: string;
}): Record<"amd64" | "arm64", string> {
  const release = `${mirror}/${encodeURIComponent(version)}`;
  return { amd64: `${release}/k3s`, arm64: `${release}/k3s-arm64` };
}

/** A hub needs busybox. Ubuntu has busybox-static instead, with which it conflicts, and a snapshot may be of either. */
export function planPrefetch({ spec: { k3s }, network }: Plan, pool?: Pool): HeadStart {
  const isDebianHub =
    pool?.role === Role.ControlPlane && (pool.spec.image ?? DEFAULT_IMAGE).startsWith("debian-");
  const ofMesh = ["wireguard-tools", ...(isDebianHub ? ["busybox"] : [])];
  return {
    packages: ["jq", "curl", "openssl", "apparmor", ...(network.mesh ? ofMesh : [])],
    downloads: k3sDownloads(k3s),
  };
}
