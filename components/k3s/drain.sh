# shellcheck shell=bash
# Takes the work off a node, and what must hold before one goes for good.

# set_cordon NAME true|false
set_cordon() {
  local mark=null
  [[ $2 == false ]] || mark='"true"'
  wait_for "$TIMEOUT" "the cordon of $1 is changed" k3s unless_gone as_admin patch node "$1" --type merge \
    --patch "{\"metadata\": {\"annotations\": {\"hetzner-k3s/cordoned\": $mark}}, \"spec\": {\"unschedulable\": $2}}"
}

# cordon NAME...
# A node that somebody else has cordoned is not marked as ours, and so stays as it is afterwards.
cordon() {
  local names name
  names=$(query drain::schedulable "$@")
  for name in $names; do set_cordon "$name" true; done
}

# Also those that an earlier update left cordoned.
uncordon_wanted() {
  await_nodes
  uncordon_listed
}

uncordon_listed() {
  local names name
  names=$(query drain::cordoned_by_us)
  for name in $names; do set_cordon "$name" false; done
  [[ -z $names ]] || await_nodes
}

# The same for the one node of drain-node.sh.
uncordon_target() {
  local ours
  await_nodes
  ours=$(query target::is_cordoned_by_us)
  [[ $ours == false ]] || set_cordon "${SETTING[node]}" false
}

# Sets DRAINED. It is false at the deadline, and what is left has been printed.
drain() {
  local down left limit=${SETTING[drainSeconds]} AMONG=$1
  local deadline=$((SECONDS + limit))
  report "draining $1; gives up in $limit s"
  DRAINED=true
  # In stages, since the pods of a node that goes down meanwhile would never finish.
  while true; do
    await_nodes
    down=$(query cluster::down "$1")
    [[ $down != "$1" ]] || return 0
    left=$((deadline - SECONDS))
    attempt as_admin drain "$1" --ignore-daemonsets --delete-emptydir-data --timeout "$((left > 20 ? 20 : left > 1 ? left : 1))s"
    ((STATUS != 0)) || return 0
    # A pod that has no controller will not get one.
    [[ $SECONDS -lt $deadline && $OUTPUT != *"cannot delete"* ]] || break
    sleep 1
  done
  show_output
  DRAINED=false
}

list_volumes() { as_admin get persistentvolumes --output json >"$SCRATCH/volumes.json"; }
await_volumes() { wait_for "$TIMEOUT" "the Kubernetes API lists the PersistentVolumes" k3s list_volumes; }

# check_departure NAME...
check_departure() {
  local names volumes
  names=$(query drain::protected "$@")
  [[ -z $names ]] || fail "$names would be retired, and the cluster is protected." \
    "Put them back, run \`pulumi up\` without the protection, and then remove them."
  await_volumes
  volumes=$(query drain::lost_volumes "$@" <"$SCRATCH/volumes.json")
  [[ -z $volumes ]] || fail "the volumes $volumes are on the disks of nodes that would be retired." \
    "Move their data and delete them, put the nodes back, or name the nodes or their pool in maintenance.discardLocalVolumes."
}
