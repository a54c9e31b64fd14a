# shellcheck shell=bash
# Has the running nodes of a cluster take turns at changing their hosts, and stop when one fails. Pulumi starts all
# their steps at once, so they agree through a ConfigMap. turn.jq says how.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../k3s/lib.sh
source "$HERE/k3s/lib.sh"

# It exists from the asking for a turn until its good end is on record, and is not empty once the work has begun.
TURN=$K3S_STATE/turn

turns() { as_kubelet --namespace kube-system "$1" configmap hetzner-k3s-setup "${@:2}"; }

# turn QUERY [< JSON]
turn() {
  ask "turn::$1({\$node, \$role, \$change, \$began, \$now})" --arg node "$NODE" --arg role "${STORED[role]}" \
    --arg change "$CHANGE" --argjson began "$BEGAN" --argjson now "$((BEGAN + SECONDS - BEGAN_AT))"
}

# Leaves `go`, `wait`, `alone`, or `stop` and a node's name, in a file. It fails if another node was quicker.
ask_for_turn() {
  local verdict patch
  attempt turns get --output json
  # The cluster's first rolling update makes it, and lets nodes read it.
  if [[ $OUTPUT == "Error from server (NotFound)"* || $OUTPUT == "Error from server (Forbidden)"* ]]; then
    verdict=alone
  elif [[ $STATUS != 0 && -s $TURN ]]; then
    # The turn that it has never ended may be what has cut it off, and only going on can mend that.
    echo go >"$SCRATCH/verdict"
    return
  else
    ((STATUS == 0)) || show_output
    verdict=$(turn verdict <<<"$OUTPUT")
  fi
  if [[ $verdict == go ]]; then
    patch=$(turn running <<<"$OUTPUT")
    touch "$TURN"
    turns patch --type merge --patch "$patch"
  fi
  echo "$verdict" >"$SCRATCH/verdict"
}

record_turn() {
  local patch
  patch=$(turn "$1" <<<null)
  turns patch --type merge --patch "$patch"
}

# in_turn CHANGE COMMAND UNDO
# CHANGE is a digest of what COMMAND does. UNDO runs if that fails or cuts the node off: Pulumi keeps nothing of a step
# that has failed, so it runs none here when the setting is put back.
# A host on which no k3s runs has no pods to lose, and waits for nobody.
in_turn() {
  local unit=k3s state verdict other waited=0
  CHANGE=$1 UNDO=$3 BEGAN=$EPOCHSECONDS BEGAN_AT=$SECONDS
  read_stored
  [[ ${STORED[role]} == server ]] || unit=k3s-agent
  state=stopped verdict=alone
  [[ -z ${STORED[ran-version]} ]] || state=$(unit_state "$unit")
  while [[ $state == active ]]; do
    wait_for 300 "the Kubernetes API says whether it is this node's turn" "$unit" ask_for_turn
    read -r verdict other <"$SCRATCH/verdict"
    [[ $verdict != stop ]] ||
      fail "the set-up of $other has failed or not ended, so this host is as it was. Fix the cause there, or put the setting back."
    [[ $verdict == wait ]] || break
    ((waited++ % 30 != 0)) || report "waiting until other nodes have finished their set-up; gives up if one takes 2400 s"
    sleep 2
  done
  if [[ $verdict == go ]]; then
    echo "$CHANGE" >"$TURN"
    trap 'attempt "$UNDO"; attempt record_turn failed; rm -rf "$SCRATCH"' EXIT
  else
    trap 'attempt "$UNDO"; rm -rf "$SCRATCH"' EXIT
  fi
  "$2"
  [[ $verdict != go ]] || wait_for 300 "this node reaches the Kubernetes API after its set-up" "$unit" record_turn over
  trap close_host EXIT
  rm -f "$TURN"
}
