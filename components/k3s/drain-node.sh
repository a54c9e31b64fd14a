#!/usr/bin/env bash
# On a control plane: refuses to lose quorum or a volume over one node, and drains that. It prints the node's state from before.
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

check_quorum() {
  local member objection away
  await_members
  member=$(query target::is_member <"$SCRATCH/members")
  [[ $member != false ]] || return 0
  objection=$(query etcd::quorum_lost_by_restarting "$TARGET" <"$SCRATCH/members")
  [[ -z $objection ]] || fail "etcd would lose its quorum without $TARGET, since $objection. Bring the others up first."
  away=$(query target::other_control_plane_away)
  [[ -z $away ]] || fail "$away is drained for a reboot or an update. Wait for that, or if it was cut short, run \`kubectl uncordon\` and" \
    "\`kubectl annotate node $away hetzner-k3s/cordoned-\`."
}

check_data() {
  local protected volumes
  protected=$(query target::is_protected)
  [[ $protected == false ]] || fail "$TARGET is protected. Disable protectControlPlanes or the option protect, and run \`pulumi up\` first."
  [[ ${SETTING[discardLocalVolumes]} == false ]] || return 0
  await_volumes
  volumes=$(query target::local_volumes <"$SCRATCH/volumes.json")
  [[ -z $volumes ]] || fail "the volumes $volumes are on the disk of $TARGET, and would be lost." \
    "Move their data and delete them, or give --discard-local-volumes."
}

begin_step "$@"
open_k3s
TARGET=${SETTING[node]}
await_nodes
check_quorum
[[ ${SETTING[purpose]} == reboot ]] || check_data
state=$(query target::state)
count=$(query roll::node_count)
# The pods of an only node have nowhere to go.
if [[ ${SETTING[dryRun]} == false && $count != 1 ]]; then
  cordon "$TARGET"
  drain "$TARGET"
  if [[ $DRAINED == false ]]; then
    uncordon_target
    fail "$TARGET could not be drained within ${SETTING[drainSeconds]} s, and runs on. Move or delete the pods above, and try again."
  fi
fi
echo "$state"
