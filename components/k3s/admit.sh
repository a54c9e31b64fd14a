#!/usr/bin/env bash
# On a control plane: clears the way for the nodes in the input, and reports what this host holds.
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

check_down() {
  local down
  list_nodes
  down=$(query cluster::down "$1")
  [[ $down == "$1" ]]
}

# A name that comes back with another host behind it is refused by k3s while its old Node exists.
clear_namesakes() {
  local foreign namesakes name
  foreign=$(query admit::foreign)
  [[ -z $foreign ]] || fail "the cluster already has $foreign, which this stack did not create. Choose other names."
  namesakes=$(query admit::namesakes)
  for name in $namesakes; do
    wait_for "$TIMEOUT" "the earlier host of $name is down; a running one is never displaced" "" check_down "$name"
    delete_node "$name"
  done
}

# etcd takes no new member while one is unreachable.
clear_dead_members() {
  local departing down dead=() name
  departing=$(query admit::departing_control_planes)
  for name in $departing; do
    wait_for "$TIMEOUT" "$name either answers or is known to be down" "" check_members etcd::unsettled "$name"
    down=$(query cluster::down "$name")
    [[ $down != "$name" ]] || dead+=("$name")
  done
  ((${#dead[@]} > 0)) || return 0
  check_departure "${dead[@]}"
  for name in "${dead[@]}"; do delete_node "$name"; done
}

# Workers join before the control planes are upgraded, and a kubelet must not be a minor version ahead of them.
check_newcomers() {
  local new oldest minor
  new=$(query cluster::absent)
  [[ -n $new ]] || return 0
  oldest=$(query admit::oldest_version)
  [[ -n $oldest ]] || return 0
  read_minor "$oldest"
  minor=$MAJOR_MINOR
  read_minor "${SETTING[version]}"
  ((MAJOR_MINOR <= minor)) ||
    fail "$new would join with k3s ${SETTING[version]}, ahead of the control planes' $oldest. Upgrade in one update, and add workers in the next."
}

# Newcomers join before the control planes restart, and k3s has them agree with what runs then.
check_shared_settings() {
  local changes new
  changes=$(query shared::fixed_changes <"$K3S_CONFIG/config.yaml")
  [[ -z $changes ]] ||
    fail "k3s cannot change $changes in a running cluster, and no node was restarted. Put that back, or build a new cluster in another stack."
  changes=$(query shared::all_changes <"$K3S_CONFIG/config.yaml")
  new=$(query admit::newcomers)
  [[ -z $changes || -z $new ]] ||
    fail "$new would join while the control planes have yet to change $changes. Change that in one update, and add nodes in the next."
}

check_token() {
  local new
  new=$(query admit::newcomers)
  [[ $token_generation == "${SETTING[tokenGeneration]:-0}" || -z $new ]] ||
    fail "$new would join while the control planes have yet to change their token. Finish the rotation in one update," \
      "and add or replace control planes in the next. One that is lost can be taken out meanwhile."
}

# A pod on a node that is down would never finish, and knows nothing any more.
restart_ccm() {
  local pods pod
  list_nodes
  as_admin --namespace kube-system get pods --selector app.kubernetes.io/instance=hcloud-cloud-controller-manager \
    --output json >"$SCRATCH/pods.json"
  pods=$(query admit::running_pods <"$SCRATCH/pods.json")
  for pod in $pods; do as_admin --namespace kube-system delete pod "$pod" --ignore-not-found --timeout 20s; done
}

# The CCM keeps Robot's list of servers for minutes. It deletes the Node of one that has been renamed since,
# and that takes a control plane out of etcd.
introduce_robot_servers() {
  local new
  new=$(query admit::new_robot_servers)
  [[ -z $new ]] || wait_for "$TIMEOUT" "the CCM has restarted, so that it knows $new" "" restart_ccm
}

begin_step "$@"
open_k3s
check_version "${SETTING[version]}"
state=$(unit_state k3s)
token_generation=$(recall "$K3S_STATE/revisions/${STORED[active]}/token-generation" 0)
# It would start on the old token before the rotation, and count as done.
[[ -z ${STORED[ran-version]} || $state == active || -n $PENDING_RESTORE || $token_generation == "${SETTING[tokenGeneration]:-0}" ]] ||
  fail "k3s is down here, so the server token is not rotated. Start it, or set maintenance.tokenGeneration to $token_generation until it runs."
# A control plane whose k3s is down leaves the checks to the others, and may be about to be repaired. Workers have only this one.
# A cluster that is about to be restored may have no working API.
if [[ (${SETTING[role]} == agent || (-n ${STORED[ran-version]} && $state == active)) && -z $PENDING_RESTORE ]]; then
  await_nodes
  pause_repair
  check_shared_settings
  [[ ${SETTING[role]} == agent ]] || check_token
  clear_namesakes
  if [[ ${SETTING[role]} == server ]]; then clear_dead_members; else check_newcomers; fi
  change_retired retired::without_wanted
  introduce_robot_servers
fi

datastore=false bootstrapped=false
[[ ! -e $DATASTORE ]] || datastore=true
[[ ! -e $BOOTSTRAPPED ]] || bootstrapped=true
jq -n --arg nonce "$NONCE" --argjson datastore "$datastore" --argjson founded "$bootstrapped" --arg restores "${STORED[restores]}" \
  '{$nonce, $datastore, $founded, restores: [$restores | scan("\\S+")]}'
