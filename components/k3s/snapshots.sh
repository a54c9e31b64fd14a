#!/usr/bin/env bash
# On a control plane: lists the snapshots on its disk, which needs no k3s, after taking one if it is asked to.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=etcd.sh
source "$HERE/k3s/etcd.sh"

describe_snapshots() { as_admin --request-timeout 5s get etcdsnapshotfiles --output json >"$SCRATCH/described.json"; }

begin_step "$@"
SNAPSHOT=""
[[ ! -v SETTING[save] ]] || take_snapshot "${SETTING[save]}" "there is no new backup"
list_snapshots
attempt describe_snapshots
((STATUS == 0)) || echo '{}' >"$SCRATCH/described.json"
jq -Rs -L "$HERE/k3s" --arg saved "$SNAPSHOT" --arg folder "$SNAPSHOT_FOLDER" --slurpfile described "$SCRATCH/described.json" \
  'include "snapshots"; {$folder, files: files($described[0])} + ({$saved} | select(.saved != "") // {})' "$SCRATCH/snapshots"
