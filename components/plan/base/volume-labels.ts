/** On a pool's volume: its node's name, its name in the spec, and whether it is deleted with them. */
export const VOLUME_LABELS = {
  node: "hetzner-k3s/node",
  name: "hetzner-k3s/volume",
  reclaimPolicy: "hetzner-k3s/reclaim-policy",
} as const;
