# Keeps the autoscaler from removing a node whose disk holds a PersistentVolume. It would wait only for one that a pod uses.
include "node";
include "drain";

def disabled: "cluster-autoscaler.kubernetes.io/scale-down-disabled";

def holds_data($volumes; $settings):
  name as $name | ([$name, .metadata.labels["hetzner-k3s/pool"]] | any(IN($settings.discardLocalVolumes[]?)) | not)
  and any($volumes | items[]; lost_with([$name]; [$name]));

# For a patch. The second annotation says that the first is ours to take away.
def hold: if .metadata.annotations[disabled] == "true" then {} else {(disabled): "true", "hetzner-k3s/held": "true"} end;

# Takes a view of cluster.jq, and reads the PersistentVolumes. An update holds the nodes that it rolls in the same way.
def patches($updating):
  .settings as $settings | input as $volumes | .nodes[] | select(autoscaled($settings))
  | (if holds_data($volumes; $settings) then hold
     elif note("held") and ($updating | not) then {(disabled): null, "hetzner-k3s/held": null} else {} end) as $annotations
  | select($annotations != {}) | "\(name) \({metadata: {$annotations}} | tojson)";
