# Cordons, and what must hold before a node goes for good.
include "node";
include "cluster";

def schedulable: named | map(select(.spec.unschedulable | not)) | names;
def cordoned_by_us: planned + in_wanted_groups | map(select(note("cordoned"))) | names;
def protected: named | map(select(note("protected"))) | names;

# Whether a PersistentVolume can only be used on nodes in $leaving, one of them in $kept. Each provisioner names
# its node under a key of its own. One that no claim is bound to may hold data all the same.
def lost_with($leaving; $kept):
  any(.spec.nodeAffinity.required.nodeSelectorTerms[]? | .matchExpressions[]?, .matchFields[]?;
    .operator == "In" and .values - $leaving == [] and .values - $kept != .values);

# Reads the list of PersistentVolumes.
def lost_volumes:
  (.settings.discardLocalVolumes // []) as $discard | named | map(name) as $leaving
  | map(select([name, .metadata.labels["hetzner-k3s/pool"]] | any(IN($discard[])) | not) | name) as $kept
  | input | items | map(select(lost_with($leaving; $kept)) | name + (.spec.claimRef | if . then " (\(.namespace)/\(.name))" else "" end))
  | join(", ");
