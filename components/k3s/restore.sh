#!/usr/bin/env bash
# The three phases of a restore. `load` makes the coordinator an etcd of one, and leaves it stopped;
# `clear` stops each other control plane; `revive` starts the coordinator. The others then join it.
# So a snapshot that cannot be loaded costs no data, and the old and the new data never serve together.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=nodes.sh
source "$HERE/k3s/nodes.sh"
# shellcheck source=service.sh
source "$HERE/k3s/service.sh"
# shellcheck source=stage.sh
source "$HERE/k3s/stage.sh"
# shellcheck source=token.sh
source "$HERE/k3s/token.sh"
# shellcheck source=../autoscale/shared.sh
source "$HERE/autoscale/shared.sh"

PARTS=("$DATASTORE/etcd" "$K3S_DATA/server/tls" "$K3S_DATA/server/cred")

# Stops k3s, and keeps a copy of what it held. The copy of an earlier attempt is the one to keep.
stop_and_keep() {
  local part
  write_file 644 "$RESTORING" </dev/null
  stop_unit hetzner-k3s-activate
  stop_unit k3s
  [[ ! -e $KEPT ]] || return 0
  rm -rf "$KEPT.part"
  install -d -m 700 "$KEPT.part"
  for part in "${PARTS[@]}" "$ENTRY"; do
    [[ ! -e $part ]] || cp -a "$part" "$KEPT.part"
  done
  sync --file-system "$KEPT.part"
  mv "$KEPT.part" "$KEPT"
}

put_back() {
  local part
  for part in "${PARTS[@]}" "$ENTRY"; do
    rm -rf "$part"
    [[ ! -e $KEPT/${part##*/} ]] || cp -a "$KEPT/${part##*/}" "$part"
  done
  rm -rf "$DATASTORE/reset-flag" "$KEPT" "$RESTORING"
  [[ -z ${STORED[proven]} ]] || activate "${STORED[proven]}"
}

use_snapshot_token() {
  local token config
  token=$(jq -c '{token: (.snapshotToken // empty)}' "$INPUT")
  rm -f "$TOKEN_DROP_IN"
  [[ -n $token ]] || return 0
  config=$(<"$K3S_CONFIG/config.yaml")
  add_tokens "$config $token"
  write_file 600 "$TOKEN_DROP_IN" <<<"$token"
}

load() {
  local snapshot=${SETTING[restore.snapshot]:-} output flags=(--cluster-reset)
  if [[ -z $PENDING_RESTORE || ${SETTING[seenElsewhere]} != false ]]; then
    warn "this restore has been done before, and is not repeated. To repeat it, raise restore.generation."
    echo '{"loaded": false}'
    return
  fi
  [[ -n $snapshot || -e $DATASTORE/etcd/member/wal ]] ||
    fail "this host has no etcd data to restore from. Make the surviving control plane the coordinator, or give restore.snapshot."
  stage
  if [[ $snapshot == /* ]]; then
    flags+=(--etcd-s3=false)
  elif [[ -n $snapshot && ${SETTING[config.etcd-s3]:-} != true ]]; then
    snapshot=${SETTING[config.etcd-snapshot-dir]:-${DATASTORE#"$ROOT"}/snapshots}/$snapshot
  fi
  [[ $snapshot != /* || -f $ROOT$snapshot ]] || fail "there is no file $snapshot here, and nothing was changed. Check restore.snapshot."
  [[ -z $snapshot ]] || flags+=("--cluster-reset-restore-path=$snapshot")

  stop_and_keep
  install_revision "$REVISION"
  use_snapshot_token
  # k3s refuses a reset while it has a server to join, or has the flag of an earlier one.
  enter_by '{"cluster-init": true}'
  rm -f "$DATASTORE/reset-flag" "$DATASTORE/etcd/tombstone"
  # It ends by way of an error either way, so its words decide.
  output=$(timeout "$TIMEOUT" k3s server "${flags[@]}" 2>&1 9<&-) || true
  if [[ $output != *"membership has been reset"* ]]; then
    tail -n 5 <<<"$output" | cut -c1-500 >&2
    put_back
    fail "k3s could not restore ${snapshot:-from its own data}, and the cluster's data is as it was." \
      "Check restore.snapshot and backups, and that secret and restore.tokenGeneration are those with which the snapshot was taken."
  fi
  echo '{"loaded": true}'
}

clear() {
  stop_and_keep
  rm -rf "${PARTS[@]}"
}

# etcd has one member now, and k3s takes the Node of an earlier host of this name for that member's. Its finalizer
# would fail to remove the last voter, and then remove it as soon as another control plane has joined.
drop_node() {
  as_admin delete node "$1" --ignore-not-found --wait=false
  # Only now, since k3s puts them back on a Node that is not being deleted. It may be gone already.
  attempt as_admin patch node "$1" --type merge --patch '{"metadata": {"finalizers": null}}'
  as_admin delete node "$1" --ignore-not-found --timeout 5s
}

# A Node keeps its provider ID, so those of earlier hosts must go before any kubelet takes one over.
revive() {
  local stale name
  stage
  write_file 600 "$AGENTLESS" <<<'{"disable-agent": true}'
  rm -f "$RESTORING"
  systemctl restart --no-block k3s
  await_nodes
  pause_for_restore
  stale=$(query admit::earlier_control_planes)
  for name in $stale; do
    wait_for "$TIMEOUT" "the Node of the earlier $name is deleted" k3s drop_node "$name"
    delete_node "$name"
  done
  if [[ -e $TOKEN_UNSETTLED ]]; then
    await_accepted
    send_token "$REVISION"
  fi
  activate "$REVISION"
  await_node
  [[ -e $TOKEN_DROP_IN ]] || rm -f "$TOKEN_UNSETTLED"
  record_restore
}

begin_step "$@"
open_k3s
KEPT=$K3S_DATA/before-restore-${SETTING[restore.id]}
if [[ ${SETTING[phase]} == load ]]; then
  load
else
  if [[ ${SETTING[loaded]} == true && -n $PENDING_RESTORE ]]; then "${SETTING[phase]}"; fi
  echo '{}'
fi
