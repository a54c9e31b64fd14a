#!/usr/bin/env bash
# On the coordinator: drains and deletes this cluster's Nodes that the input does not name, and
# prints the names that it was given. Their servers are deleted only after it has succeeded.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"

# departed JQ_ARGUMENTS... CONDITION
departed() { query "${@:1:$#-1}" '[.items[] | select(ours($cluster) and ($wanted[name] | not) and ('"${*: -1}"')) | name] | join(" ")'; }

# A node that was put back after a failed drain. One that somebody else cordoned stays as it is.
uncordon_wanted() {
  local names name
  names=$(query --arg cordoned "$CORDONED" '.items[] | select($wanted[name] and note($cordoned)) | name')
  for name in $names; do set_cordon "$name" false; done
}

set_cordon() {
  wait_for "$TIMEOUT" "the cordon of $1 is changed" k3s as_admin patch node "$1" --type merge --patch "$(
    jq -cn --arg key "$CORDONED" --argjson on "$2" \
      '{metadata: {annotations: {($key): (if $on then "true" else null end)}}, spec: {unschedulable: $on}}'
  )"
}

check_departed() {
  local names volumes
  names=$(departed --arg protected "$PROTECTED" 'note($protected)')
  [[ -z $names ]] || fail "$names would be retired, and the cluster is protected." \
    "Put them back, run \`pulumi up\` without protect, and then remove them."
  names=$(departed control_plane)
  [[ -z $names ]] || fail "$names would be retired, and removing a running control plane is not supported yet. Put it back."
  volumes=$(as_admin get persistentvolumes --output json | jq -r --arg names "$(departed true)" '
    [.items[] | select(.status.phase != "Available" and any(.spec.nodeAffinity.required.nodeSelectorTerms[]?.matchExpressions[]?;
      .key == "kubernetes.io/hostname" and .operator == "In" and .values - ($names | split(" ")) == []))
    | "\(.metadata.name) (\(.spec.claimRef.namespace)/\(.spec.claimRef.name))"] | join(", ")')
  [[ -z $volumes ]] || fail "the volumes $volumes are on the disks of nodes that would be retired." \
    "Move their data and delete them, or put the nodes back."
}

# A control plane joins etcd before it has a Node. Deleting such a server would cost etcd a vote for good.
check_strays() {
  local members strays
  if ! members=$(curl --silent --show-error --fail --insecure --noproxy '*' --max-time 10 --retry 3 https://127.0.0.1:6443/db/info); then
    warn "k3s did not list etcd's members, so one that has no Node would go unnoticed"
    return
  fi
  strays=$(query --argjson etcd "$members" '[$etcd.members[] | select(.isLearner | not) | .name // empty | sub("-[^-]*$"; "")]
    - ($wanted | keys) - [.items[] | name] | join(", ")')
  [[ -z $strays ]] || fail "$strays is a voting member of etcd and has no Node, so no server was deleted." \
    "Put it back into the spec, and mend what keeps it from joining."
}

drain() {
  local output seconds
  seconds=$(setting .drainSeconds)
  echo "draining $1" >&2
  if ! output=$(as_admin drain "$1" --ignore-daemonsets --delete-emptydir-data --timeout "${seconds}s" 2>&1); then
    tail -n 20 <<<"$output" >&2
    fail "$1 could not be drained within $seconds s, and no server was deleted." \
      "Move or delete the pods above, or put the node back; then run \`pulumi up\` again."
  fi
}

begin_step "$@"
TIMEOUT=$(setting .timeout)
await_nodes
uncordon_wanted
check_strays
names=$(departed true)
if [[ -n $names ]]; then
  check_departed
  # All of them first, so that no pod moves to a node that is about to go.
  for name in $(departed '.spec.unschedulable | not'); do set_cordon "$name" true; done
  # The pods of a node that is down would never finish.
  for name in $(departed alive); do drain "$name"; done
  for name in $names; do delete_node "$name"; done
fi
input '{wanted: (.nodes | keys)}'
