#!/usr/bin/env bash
# On the coordinator: drains and deletes this owner's Nodes that the input does not name, and those of node groups that the
# settings do not. It prints the names that it was given. Their servers are deleted only after it has succeeded.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=nodes.sh
source "$HERE/k3s/nodes.sh"
# shellcheck source=etcd.sh
source "$HERE/k3s/etcd.sh"
# shellcheck source=drain.sh
source "$HERE/k3s/drain.sh"
# shellcheck source=retired.sh
source "$HERE/k3s/retired.sh"
# shellcheck source=../autoscale/shared.sh
source "$HERE/autoscale/shared.sh"

# A control plane joins etcd before it has a Node. Deleting such a server would cost etcd a vote for good.
check_strays() {
  local strays
  await_members
  strays=$(query etcd::strays <"$SCRATCH/members")
  [[ -z $strays ]] || fail "$strays is a voting member of etcd and has no Node, so no server was deleted." \
    "Put it back into the spec, and fix what keeps it from joining."
}

check_quorum() {
  local down
  await_nodes
  await_members
  down=$(query etcd::quorum_lost_by_retiring <"$SCRATCH/members")
  [[ -z $down ]] || fail "etcd would lose its quorum without $control_planes, since $down is down. Nothing was removed." \
    "Put the control planes back, start or replace $down, and only then remove them."
}

check_left() {
  local members
  members=$(list_members)
  [[ $'\n'$members != *$'\n'"$1 "* ]]
}

# Workers take their control planes from the API's endpoints, where one stays for a while after it has left. An API server
# that starts leaves itself out for a moment, so a restart in that while could show them only those that are gone.
check_unlisted() {
  local listed
  as_admin --namespace default get endpointslices --field-selector metadata.name=kubernetes --output json >"$SCRATCH/endpoints"
  listed=$(cat "$SCRATCH/members-before" "$SCRATCH/endpoints" | query retire::among_endpoints "$@")
  echo "$listed"
  [[ -z $listed ]]
}

# The rolling update cannot wait for the reboot of the host that it runs on.
check_rebooted() {
  local rebooted
  list_nodes
  rebooted=$(query retire::rebooted "${STORED[reboot-wanted]}")
  [[ $rebooted == true ]]
}

remove() {
  report "deleting Node $((++count)) of ${#names[@]}: $1"
  delete_node "$1"
}

begin_step "$@"
open_k3s
[[ -z ${STORED[rebooting]} ]] || wait_for "$TIMEOUT" "this node is back after its reboot" k3s check_rebooted
settle_loop
uncordon_wanted
check_strays
workers=$(query retire::workers)
control_planes=$(query retire::control_planes)
read -ra names <<<"$workers $control_planes"
if ((${#names[@]} > 0)); then
  check_departure "${names[@]}"
  [[ -z $control_planes ]] || check_quorum
  # All of them first, so that no pod moves to a node that is about to go.
  cordon "${names[@]}"
  count=0
  for name in "${names[@]}"; do
    PROGRESS="retiring $((++count)) of ${#names[@]}"
    pause_repair
    drain "$name"
    [[ $DRAINED == true ]] || fail "$name could not be drained within ${SETTING[drainSeconds]} s, and no server was deleted." \
      "Move or delete the pods above, or put the node back; then run \`pulumi up\` again."
  done
  # shellcheck disable=SC2086 # several names
  [[ -z $workers ]] || change_retired retired::with_named $workers
  PROGRESS="" count=0
  for name in $workers; do remove "$name"; done
  cp "$SCRATCH/members" "$SCRATCH/members-before"
  for name in $control_planes; do
    check_quorum
    remove "$name"
    wait_for "$TIMEOUT" "$name has left etcd" k3s check_left "$name"
  done
  # shellcheck disable=SC2086 # several names
  [[ -z $control_planes ]] || wait_for "$TIMEOUT" "the retired control planes have left the API's endpoints" k3s check_unlisted $control_planes
fi
end_update
jq -s '{wanted: (.[1].nodes | keys)} + (.[0] | {groups} | map_values(values))' "$SETTINGS" "$INPUT"
