# Autoscaled servers, as the Cloud API gives them, beside their Nodes. The loop keeps three labels on each:
# `number`, which picks its mesh address; `host-key`, from first contact; and `joined`.
include "node";

def authorization($list): $list | items[].data.token // empty | @base64d | "Authorization: Bearer " + gsub("\\s"; "");

def group: .labels["hcloud/node-group"];
def mark($key): .labels["hetzner-k3s/" + $key];
def provider_id: "hcloud://\(.id)";
# Its name in the mesh. That is the number's, so the peer list does not grow with every server that has ever been.
def peer: "\(group)-\(mark("number"))";

# `since` is the time of its creation. Hetzner gives all times in UTC.
def checked:
  if (.id | type) == "number" and (.name | test("^[A-Za-z0-9.-]+$")) and (.labels | type) == "object"
  then {id, name, status, labels, public_net, private_net, since: (.created[:19] + "Z" | fromdate)}
  else error("the Cloud API did not give a server") end;
def one($answer): $answer.server | checked;

def next_page($answer):
  $answer.meta.pagination | if .total_entries then .next_page | if . then floor else . end else error("the Cloud API did not give a list") end;

def of_cluster($settings): mark("cluster") == $settings.cluster;
# The group's label alone would do for the autoscaler, and anyone in the project can give it to a server.
def admissible($settings): of_cluster($settings) and $settings.groups[group // ""] != null and .status != "deleting";

# A server that is deleted between two pages moves another out of sight.
def listed($pages; $settings):
  [$pages[].servers[] | checked] | unique_by(.id) | length as $count
  | if all($pages[]; .meta.pagination.total_entries == $count) then map(select(of_cluster($settings) and group))
    else error("the servers changed while they were listed") end;

def autoscaled_nodes: .settings as $settings | [.nodes[] | select(autoscaled($settings))];
def addresses_of_nodes: [autoscaled_nodes[] | .metadata.annotations["k3s.io/internal-ip"] // "" | split(",")[]];
def has_node($nodes): provider_id as $id | any($nodes[]; .spec.providerID == $id);

# From here on, the input is a view of cluster.jq.

# Each server that is to join, or to register again. On a mesh, one that lacks a number gets a free one as `number`, or waits.
# A Node keeps its number even if its server is not listed: the newcomer's key would take the place of its own.
def to_join($servers):
  . as {$settings, $nodes} | addresses_of_nodes as $held
  | $servers | map(select(admissible($settings) and (mark("joined") and has_node($nodes) | not)))
  | group_by(group)[] | (.[0] | group) as $group
  | ([$settings.groups[$group].addresses | to_entries[] | select(.value - $held == .value) | "\(.key + 1)"]
    - [$servers[] | select(group == $group) | mark("number")]) as $free
  | map(select($settings.mesh and (mark("number") | not))) as $new
  | (. - $new)[], ([$new, $free] | transpose[] | select(.[0] and .[1]) | .[0] + {number: .[1]});

# A token of another project would list no server at all, so a Node that still reports is never taken for one without.
def without_server($servers):
  autoscaled_nodes[] | select((alive | not) and (.spec.providerID | IN($servers[] | provider_id) | not))
  | "\(name) \(.spec.providerID // "" | capture("^hcloud://(?<id>[0-9]+)$").id)";

# Reads the peer list. Prints the input for mesh/prune.sh, if any of the loop's peers has neither a server nor a Node.
def peers_to_keep($servers):
  addresses_of_nodes as $held
  | input.members | with_entries(select(.value.owner == "autoscaler")) as $own
  | ([$servers[] | peer] + [$own | to_entries[] | select(any(.value.addresses[]; IN($held[]))).key]) as $wanted
  | select(($own | keys) - $wanted != []) | {$wanted, admitted: []};

# Whether the loop may delete this server, which has just failed to join. It waits as long as the autoscaler does:
# that buys the next one at once, and each is billed for an hour at least.
def hopeless($server):
  . as {$settings, $nodes} | $server
  | admissible($settings) and (mark("joined") | not) and now - .since > $settings.provisionSeconds + 30
    and (has_node($nodes | map(select(ready))) | not);
