# What an update does to the autoscaled nodes. The input is a view of cluster.jq, and `$published` has the join loop's settings.
include "node";
include "cluster";
include "servers";
include "volumes";
include "records";

def leaving: any(.spec.taints[]?; .key == "ToBeDeletedByClusterAutoscaler");
def node_of($nodes): provider_id as $id | first($nodes[] | select(.spec.providerID == $id)) // null;

# The servers that have joined, and lack their group's settings, the cluster's protection or a Node. `patch` holds such a Node
# until the update ends, and takes its digest away: the update may fail half way, and be reverted.
def due($servers; $published):
  . as {$nodes, $settings} | $servers[] | select(admissible($published)) | node_of($nodes) as $node
  | select(mark("joined") or ($node | note("active-revision")))
  | $published.groups[group].digest as $digest
  | select($node | (leaving | not) and (note("settings") != $digest or (note("protected") != null) != $settings.protect))
  | .down = ($node != null and ($node | alive | not))
  | .patch = ($node | if . then {metadata: {annotations: (hold + {"hetzner-k3s/settings": null})}} else . end);

# Whether a failure there stops the update. It does not for a node that is down, or on its way out. It does for one that
# was up when its steps began: they may be what has cut it off, and after a restore a server may serve without a Node.
def serves($servers; $name; $wasUp):
  .nodes as $nodes
  | any($servers[] | select(.name == $name and .status == "running") | node_of($nodes); ($wasUp or alive) and (leaving | not));

# For each group: how many Nodes it has, and how many it needs. A pool that takes another's place needs as many as that one
# has, and Ready, before those are drained.
def sizes($published):
  . as {$nodes, $settings} | (departing | map(select(alive and (control_plane | not)))) as $leaving
  | $published.groups | to_entries[] | .key as $group | .value as {$pool, $min, $max}
  | ($nodes | map(select(node_group == $group and note("active-revision")))) as $own
  | {$group, $min, has: ($own | length), fit: ($own | map(select([unfit] == [] and (leaving | not))) | length),
     takes: ([$max, ($leaving | map(select(.metadata.labels["hetzner-k3s/pool"] == $pool)) | length)] | min)};

def hands_over($published): any(sizes($published); .takes > 0) and any(departing[]; ready);

def shortfalls($published):
  sizes($published) | (select(.has < .min) | "\(.group) has \(.has) of the \(.min) nodes of its min"),
    (select(.fit < .takes) | "\(.group) has \(.fit) of the \(.takes) Ready nodes that are to take over");

# Pods that need a node each, so that the autoscaler buys them and leaves them. The Job removes itself if the update does not.
def reservations($published):
  .settings.update.seconds as $seconds | [sizes($published) | select(.takes > 0) | {"hetzner-k3s/reserves": .group} as $labels
    | {apiVersion: "batch/v1", kind: "Job", metadata: {namespace: "kube-system", generateName: "hetzner-k3s-reserve-", $labels},
       spec: {parallelism: .takes, completions: .takes, activeDeadlineSeconds: $seconds, ttlSecondsAfterFinished: 0,
         template: {metadata: {$labels}, spec: {
           restartPolicy: "Never", terminationGracePeriodSeconds: 0, automountServiceAccountToken: false,
           nodeSelector: {"hetzner-k3s/node-group": .group}, tolerations: [{operator: "Exists"}],
           affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
             [{labelSelector: {matchLabels: $labels}, topologyKey: "kubernetes.io/hostname"}]}},
           containers: [{name: "pause", image: "rancher/mirrored-pause:3.6"}]}}}}]
  | select(. != []) | {apiVersion: "v1", kind: "List", items: .};

# Reads the ConfigMap of failures. Prints one that has happened since `$began`, in a group that is short of nodes.
def new_failure($published; $began):
  [sizes($published) | select(.has < .min or .fit < .takes).group] as $short
  | first(failures(input) | to_entries[] | select(.value | .at >= $began and (.group | IN($short[]))) | "\(.key) cannot join: \(.value.reason)");

# Reads the autoscaler's status.
def unknown_groups($published):
  ($published.groups | keys) - [input | items[].data.status // "" | scan("name: *([a-z0-9-]+)")[0]] | join(", ");
