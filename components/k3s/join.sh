#!/usr/bin/env bash
# Stages a node's binary and configuration, and prints their revision. It starts k3s only where none
# is running, or its Node is gone; any other is left to the rolling update.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=service.sh
source "$HERE/k3s/service.sh"
# shellcheck source=stage.sh
source "$HERE/k3s/stage.sh"
# shellcheck source=pod-range.sh
source "$HERE/k3s/pod-range.sh"

pick_server() {
  local server
  for server in $SERVERS; do
    attempt ca_at "$server"
    if ((STATUS == 0)); then
      enter_at "$server"
      # After a restore, one that was known before may run on other data.
      rm -f "$KNOWN_SERVERS"
      return
    fi
    show_output
  done
  return 1
}

# Without a datastore and a server to join, k3s would start a second, empty cluster.
choose_entry() {
  if [[ $ROLE == server ]]; then
    # k3s makes the datastore's folder before it has joined, so etcd's log is what counts.
    [[ ! -e $DATASTORE/etcd/member/wal ]] || return 0
  else
    # After a restore, the control planes that a worker knew may be gone.
    [[ -z ${STORED[ran-version]} || -n $PENDING_RESTORE ]] || return 0
  fi
  [[ -n $SERVERS ]] ||
    fail "this node holds no cluster, and knows of none to join. A cluster is never bootstrapped twice:" \
      "replace this node if others hold the cluster, and otherwise set restore, or destroy the stack."
  wait_for "$TIMEOUT" "a control plane answers at $SERVERS" "${SETTING[networkUnit]:-}" pick_server
}

check_one_cluster() {
  local own server other
  own=$(ca_at https://127.0.0.1:6443)
  for server in $SERVERS; do
    other=$(ca_if_any "$server")
    [[ -z $other || $other == "$own" ]] ||
      fail "this control plane and the one at $server hold different clusters. Replace the one that is empty."
  done
}

# A kubelet registers only when it starts. The CCM deletes a Node whose server it cannot find.
register_again() {
  attempt as_kubelet get node "$NODE"
  [[ $OUTPUT == *"(NotFound)"* ]] || return 0
  warn "$UNIT runs on $NODE and its Node has been deleted, so it is restarted"
  systemctl restart --no-block "$UNIT"
  wait_for "$TIMEOUT" "its Node has registered again" "$UNIT" as_kubelet get node "$NODE"
}

leave_to_rolling_update() {
  install_unit hetzner-k3s-activate.service <"$HERE/k3s/activate.service"
  systemctl enable --quiet hetzner-k3s-activate
  systemctl restart hetzner-k3s-activate
}

begin_step "$@"
open_k3s
stage
SERVERS=$(jq -r '.servers // [] | join(" ")' "$ONCE")
state=$(unit_state "$UNIT")

if [[ -n ${STORED[ran-version]} && $state == active && ${STORED[active]} != "$REVISION" && -z $PENDING_RESTORE ]]; then
  register_again
  leave_to_rolling_update
else
  # A kubelet that has seen later data than a snapshot's must start over.
  if [[ ${STORED[active]} != "$REVISION" || $state != active || -n $PENDING_RESTORE ]]; then
    stop_unit hetzner-k3s-activate
    choose_entry
    [[ -z $PENDING_RESTORE ]] || rm -f "$RESTORING"
    activate "$REVISION"
  else
    register_again
  fi
  await_node
  record_restore
  [[ $ROLE != server ]] || check_one_cluster
  [[ ${STORED[reboot-wanted]} -le ${STORED[rebooted]} && ! -v SETTING[encryptionKeyGeneration] ]] || leave_to_rolling_update
fi
wait_for "$TIMEOUT" "its bridge has its Node's pod CIDR" "" follow_pod_range
upgrade=true
[[ ${STORED[ran-version]} != "${SETTING[version]}" ]] || upgrade=false
# With the nonce, the rolling update also runs when a failed update is reverted and its own inputs are as before.
echo "{\"revision\": \"$REVISION\", \"nonce\": \"$NONCE\", \"upgrade\": $upgrade}"
