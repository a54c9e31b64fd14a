# The snapshots on a control plane's own disk.
def folder: .["etcd-snapshot-dir"] // "/var/lib/rancher/k3s/server/db/snapshots";

# Takes what `find` has printed, and k3s's ETCDSnapshotFiles.
def files($described):
  ([$described.items[]? | {key: .spec.snapshotName, value: .metadata.annotations["etcd.k3s.cattle.io/snapshot-token-hash"]} | select(.value)]
    | from_entries) as $hashes
  | [split("\u0000")[] | capture("^(?<time>[0-9]+)\\S* (?<bytes>[0-9]+) (?<name>.*)$") | select(.name | endswith(".part") | not)
    | {name, bytes: (.bytes | tonumber), time: (.time | tonumber), tokenHash: $hashes[.name]}];
