#!/usr/bin/env bash
# reconcile.sh SETTINGS_FILE
# Compares the autoscaled servers at Hetzner with the Nodes, once: starts to join the new ones, and clears up after those that are gone.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/autoscale/lib.sh"
# shellcheck source=cloud.sh
source "$HERE/autoscale/cloud.sh"

# Each goes on after this script has ended, and has a lock of its own.
start_joins() {
  local servers server id number
  servers=$(query 'servers::to_join(input) | tojson' <"$SCRATCH/servers.json")
  while read -r server && [[ -n $server ]]; do
    echo "$server" >"$SCRATCH/server.json"
    id=$(jq -er .id <<<"$server")
    number=$(jq -r '.number // ""' <<<"$server")
    [[ -z $number ]] || label_server "$SCRATCH/server.json" number "$number"
    server=$(<"$SCRATCH/server.json")
    flock --nonblock "$WORK/join-$id" bash "$HERE/autoscale/enrol.sh" "$SETTINGS" <<<"$server" &
  done <<<"$servers"
}

# The autoscaler deletes no Node, and the CCM may be off.
delete_nodes() {
  local nodes name id
  nodes=$(query 'servers::without_server(input)' <"$SCRATCH/servers.json")
  while read -r name id && [[ -n $name ]]; do
    cloud GET "/servers/$id"
    [[ $FOUND == false ]] || continue
    delete_node "$name"
    rm -f "$WORK/join-$id"
    echo "$name: its server is gone, so its Node was deleted" >&2
  done <<<"$nodes"
  [[ -z $nodes ]] || list_nodes
}

revoke_peers() {
  local interface kept
  interface=$(jq -r '.mesh.interface // ""' "$SETTINGS")
  [[ -n $interface ]] || return 0
  kept=$(cat "$SCRATCH/servers.json" "$STATE/mesh/$interface/public/roster.json" | query 'servers::peers_to_keep(input) | tojson')
  [[ -z $kept ]] || local_step mesh/prune.sh "{\"interface\": \"$interface\", \"owner\": \"autoscaler\"}" <<<"$kept"
}

guard_volumes() {
  local updating patches name patch
  updating=$(is_updating)
  patches=$(as_admin get persistentvolumes --output json | query "volumes::patches($updating)")
  while read -r name patch && [[ -n $name ]]; do
    unless_gone as_admin patch node "$name" --type merge --patch "$patch"
  done <<<"$patches"
}

forget_failures() {
  local patch
  patch=$(fetch configmaps "$FAILURES" | consult 'records::outdated(input; $servers[0]; $settings[0])' \
    --slurpfile servers "$SCRATCH/servers.json" --slurpfile settings "$SETTINGS")
  [[ -z $patch ]] || in_system patch configmap "$FAILURES" --type merge --patch "$patch" >/dev/null
}

open_task "$1"
NODE_SELECTOR=hetzner-k3s/node-group
# Nodes first: each one's server is older, and so is in the list if it exists.
list_nodes
nodes=$(query 'servers::autoscaled_nodes | length')
# Before Hetzner is asked, so that data is safe while that fails.
[[ $nodes == 0 ]] || guard_volumes
groups=$(jq '.groups | length' "$SETTINGS")
if [[ $groups == 0 ]]; then
  # There may be no token any more. Pulumi deletes the servers, once their Nodes are retired.
  echo '[]' >"$SCRATCH/servers.json"
else
  open_cloud "$SETTINGS"
  list_servers
  start_joins
  delete_nodes
fi
revoke_peers
forget_failures
[[ $groups != 0 || $nodes != 0 ]] || touch "$WORK/cleared"
