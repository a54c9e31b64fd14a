# Which one node repair acts on. The annotation `repair` of a Node says how far it has got there.
include "node";
include "turn";
include "volumes";

def stage: note("repair");
def given_up: stage | IN("gave-up", "replaced");
def location: .metadata.labels["topology.kubernetes.io/region"];

# Two or more that are over a fifth of the cluster, or are all of a location, have not each failed by themselves.
def outage($all):
  . as $down | length >= 2
  and (5 * length > ($all | length) or any(group_by(location)[];
    length as $count | (.[0] | location) as $place | $count >= 2 and $count == ($all | map(select(location == $place)) | length)));

# Pulumi has hosts change their set-up before any step pauses repair.
def setting_up($list): $list | items | any(entries(now) | any(.failed | not));

def action($volumes; $settings):
  if control_plane or (.spec.providerID // "" | test("^hcloud://[0-9]+$") | not) then select(stage == null) | "report"
  elif stage == null then "restart"
  elif autoscaled($settings) and (holds_data($volumes; $settings) | not) then "replace"
  else "give_up" end;

# A node that fails again within an hour has had its one restart.
def recovered: stage and any(.status.conditions[]?; .type == "Ready" and .status == "True" and now - (.lastTransitionTime | fromdate) > 3600);

def all_well: all(.nodes[]; ready and stage == null);

# Takes a view of cluster.jq. Reads since when it has seen each node down, and the PersistentVolumes.
# It goes by what it has seen itself, since the times in a restored snapshot are those of another day.
def decision:
  .settings as $settings | input as $seen | input as $volumes
  | [.nodes[] | select(.metadata.labels["hetzner-k3s/cluster"] == $settings.cluster and note("active-revision") and (given_up | not))] as $all
  | ($all | map(select(if $settings.awaitReady then ready else alive end | not))) as $down
  | if $down | outage($all) then {seen: {}, outage: ($down | length)} else
      # Somebody is at work on a node that is cordoned, perhaps the autoscaler.
      ($down | map(select(.spec.unschedulable | not))) as $open
      | ($open | map({key: name, value: ($seen[name] // now)}) | from_entries) as $since
      | ($open | map(select(stage == "restarted")) | if . == [] then $open else . end) as $turn
      | (first(($turn[] | select(now - $since[name] >= $settings.repair.afterSeconds) | {action: action($volumes; $settings), node: .}),
          (.nodes[] | select(recovered) | {action: "forget", node: .})) // {}) as {$action, $node}
      | {seen: ($since | del(.[$node.metadata.name // ""]))}
        + if $action then {$action} + ($node | {name: name, id: (.spec.providerID // "" | ltrimstr("hcloud://")), version: .metadata.resourceVersion}) else {} end
    end;

# Of the Cloud API's answer. A kubelet names its own provider ID, so it could name any server in the project.
def is_worker($name; $settings):
  input.server // error("the Cloud API did not give a server")
  | .name == $name and .labels["hetzner-k3s/cluster"] == $settings.cluster and .labels["hetzner-k3s/role"] == "worker";
