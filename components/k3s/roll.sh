#!/usr/bin/env bash
# On the coordinator: the rolling update. Has nodes start their staged revisions, and then reboot: control planes
# singly and first, workers a few at a time. It checks every node that is new or changed. Others may be down.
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
# shellcheck source=budgets.sh
source "$HERE/k3s/budgets.sh"
# shellcheck source=service.sh
source "$HERE/k3s/service.sh"
# shellcheck source=publish.sh
source "$HERE/k3s/publish.sh"
# shellcheck source=rotation.sh
source "$HERE/k3s/rotation.sh"
# shellcheck source=../autoscale/shared.sh
source "$HERE/autoscale/shared.sh"
# shellcheck source=queue.sh
source "$HERE/k3s/queue.sh"

keep_quorum() {
  local control_plane
  control_plane=$(query roll::is_control_plane "$1")
  local AMONG=""
  [[ $control_plane == false ]] ||
    wait_for "$TIMEOUT" "etcd keeps its quorum while $1 is away" "" check_members etcd::quorum_lost_by_restarting "$1"
}

# evacuate NAME...
evacuate() {
  local name
  keep_quorum "$1"
  # The pods of an only node have nowhere to go.
  [[ $NODE_COUNT != 1 ]] || return 0
  cordon "$@"
  for name; do
    drain "$name"
    [[ $DRAINED != true ]] || continue
    uncordon_wanted
    fail "$name could not be drained within ${SETTING[drainSeconds]} s, so it and the nodes after it are as they were." \
      "Move or delete the pods above, or raise timeouts.drainSeconds; then run \`pulumi up\` again."
  done
}

# k3s records them on the Node for its cloud controller, and never takes that back.
forget_external_ips() {
  local patch
  patch=$(query roll::without_external_ips "$1")
  [[ -z $patch ]] || wait_for "$TIMEOUT" "$1 has given up its external IPs" k3s \
    unless_gone as_admin patch node "$1" --type merge --patch "$patch"
}

# request start|reboot NAME...
# Asks the nodes for what their plans say, and waits for each.
request() {
  local action=$1 boot=0 name request failure failures=() AMONG
  shift
  pause_repair
  [[ $action != reboot ]] || boot=${SETTING[bootSeconds]}
  for name; do
    AMONG=$name
    [[ $action != start ]] || forget_external_ips "$name"
    request=$(query roll::request "$name" "$action" "$NONCE")
    wait_for "$TIMEOUT" "$name is asked to $action" k3s unless_gone as_admin annotate node "$name" --overwrite "$REQUESTED=$request"
  done
  for name; do
    AMONG=$name
    # Long enough for the node to give up by itself, and to go back.
    wait_for "$((2 * TIMEOUT + boot))" "$name is back${SNAPSHOT:+ (the snapshot from before is $SNAPSHOT)}" "" \
      check_nodes roll::unanswered "$name" "$action" "$NONCE"
    failure=$(query roll::failure "$name" "$action" "$NONCE")
    [[ -n $failure ]] || continue
    failures+=("$name: $failure")
    attempt as_admin annotate node "$name" "$FAILED-"
  done
  AMONG=$*
  uncordon_listed
  ((${#failures[@]} > 0)) || return 0
  printf '%s\n' "${failures[@]}" >&2
  fail "the rolling update has stopped, and no further node was touched. Fix the cause, or put the setting back."
}

restart_in_place() {
  wait_for "$TIMEOUT" "the disruption budgets are listed" k3s list_budgets
  choose_batch roll::next_in_place <"$SCRATCH/budgets"
  take_batch start
  ((${#BATCH[@]} > 0)) || return 0
  keep_quorum "${BATCH[0]}"
  request start "${BATCH[@]}"
  wait_for "$TIMEOUT" "the pods on ${BATCH[*]} that a disruption budget covers are ready again" "" check_pods "${BATCH[@]}"
}

# evacuate_batch start|reboot
evacuate_batch() {
  take_batch "$1"
  ((${#BATCH[@]} > 0)) || return 0
  evacuate "${BATCH[@]}"
  request "$1" "${BATCH[@]}"
}

restart_next() {
  local upgrades
  choose_batch roll::next_batch
  upgrades=$(query roll::upgrades "${BATCH[@]}")
  # Pods keep running through a restart, and a new kubelet may not take over those of an older one.
  if [[ $upgrades == false ]]; then restart_in_place; else evacuate_batch start; fi
}

restart_changed() {
  local upgrades
  upgrades=$(query roll::upgrades_control_plane)
  if [[ $upgrades != false ]]; then
    take_snapshot before-upgrade "nothing was upgraded"
    echo "took the snapshot $SNAPSHOT" >&2
  fi
  work_through start restart_next
}

reboot_next() {
  choose_batch roll::next_batch
  evacuate_batch reboot
}

# Last of all, since it would end this step. Without sshd, the next step cannot connect until the host is back.
reboot_self() {
  local session
  read_stored
  [[ ${STORED[reboot-wanted]} -gt ${STORED[rebooted]} && -z ${STORED[rebooting]} ]] || return 0
  await_nodes
  NODE_COUNT=$(query roll::node_count)
  evacuate "$NODE"
  read -r _ _ _ _ _ session _ </proc/$$/stat
  report "rebooting $NODE, on which this step runs"
  reboot_host "$LOCK" "$session"
  systemctl stop ssh.socket 2>/dev/null || true
  systemctl stop ssh.service
}

# Keys that do not work would otherwise go unnoticed until a snapshot is needed.
try_backups() {
  local in_s3 digest
  in_s3=$(ask etcd::backs_up <"$K3S_CONFIG/config.yaml")
  [[ $in_s3 == true ]] || return 0
  digest=$(jq -c 'with_entries(select(.key | startswith("etcd-s3")))' "$K3S_CONFIG/config.yaml" | sha256sum)
  [[ $digest != "${STORED[backups-tried]}" ]] || return 0
  take_snapshot first "the cluster has no backups"
  write_file 600 "$K3S_STATE/backups-tried" <<<"$digest"
}

list_pods() { as_admin get pods --all-namespaces --output json >"$SCRATCH/pods.json"; }

# Such a pod runs on, until a drain or a restart leaves it Pending for good.
check_new_taints() {
  local tainted stranded
  tainted=$(query taints::newly_tainted)
  [[ -n $tainted ]] || return 0
  await_volumes
  wait_for "$TIMEOUT" "the Kubernetes API lists the pods" k3s list_pods
  stranded=$(cat "$SCRATCH/volumes.json" "$SCRATCH/pods.json" | query taints::stranded)
  [[ -z $stranded ]] ||
    fail "a new taint would keep pods from their local volumes, so no node was restarted or tainted: $stranded." \
      "Give those pods a toleration, move their data, or take the taint out; for the one that control planes get with the first" \
      "worker, set scheduleOnControlPlanes: true. To have it all the same, add it with \`kubectl taint\`."
}

begin_step "$@"
open_k3s
SNAPSHOT=""
# autoscale/update.sh runs this again, for its own nodes alone.
WHOLE_CLUSTER=true
[[ ${SETTING[owner]:-stack} == stack ]] || WHOLE_CLUSTER=false
pause_repair
uncordon_wanted
MOST_UNAVAILABLE=$(query roll::most_unavailable)
[[ $WHOLE_CLUSTER == false ]] || publish_runtime
# A node that this update made or changed has registered already, or its own step would have failed.
absent=$(query cluster::absent)
[[ -z $absent || $WHOLE_CLUSTER == false ]] || warn "no Node exists for $absent. Restart k3s there, or replace the server if it is gone."
wait_for "$TIMEOUT" "every Node says which revision its host runs" "" check_nodes roll::unannounced
unknown=$(query roll::unknown_and_down)
[[ -z $unknown ]] || warn "$unknown is down, and what it runs is unknown. A change that is staged there waits for a later update."

check_new_taints
[[ $WHOLE_CLUSTER == false ]] || rotate_token
restart_changed
wait_for "$TIMEOUT" "every new or changed node is Ready, initialised, and has its planned addresses" "" \
  check_nodes roll::faults_of_unchecked
[[ $WHOLE_CLUSTER == false ]] || rotate_encryption_key
work_through reboot reboot_next
wait_for "$TIMEOUT" "the Nodes have their labels and taints" k3s record_applied
if [[ $WHOLE_CLUSTER == true ]]; then
  try_backups
  reboot_self
fi
echo "{\"nonce\": \"$NONCE\"}"
