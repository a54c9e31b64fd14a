#!/usr/bin/env bash
# On the coordinator: has each node start its staged revision, one at a time and control planes
# first, and checks every node that is new or changed against the plan. Others may be down.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"

# Prints what is wrong with the Nodes that the jq condition selects.
all_sound() {
  local faults
  list_nodes || return
  faults=$(query --arg active "$ACTIVE" --arg applied "$APPLIED" --arg only "${2:-}" \
    --argjson strict "$(setting .awaitReady)" '
    .items[] | $wanted[name] as $plan | select($plan and ('"$1"')) | name + ": " + (
      (select($strict) | unfit), (select($strict or initialised) | differences($plan)),
      (select(note($active) != $plan.revision)
        | "it has not started its new revision; see `journalctl -u k3s -u k3s-agent -u hetzner-k3s-activate` there"))') || return
  echo "$faults"
  [[ -z $faults ]]
}

quorum_survives() {
  list_nodes && query -e --arg name "$1" '[.items[] | select(control_plane)]
    | length as $members | map(select(name != $name and alive)) | length as $others
    | $members < 3 or $others > $members / 2 or ("only \($others) of the other control planes are up" | halt_error)'
}

restart_changed() {
  local changed name revision control_plane
  changed=$(query --arg active "$ACTIVE" '.items | sort_by([(control_plane | not), name])[]
    | select($wanted[name] and note($active) != $wanted[name].revision) | "\(name) \($wanted[name].revision) \(control_plane)"')
  [[ -n $changed ]] || return 0
  while read -r name revision control_plane; do
    if $control_plane; then
      wait_for "$TIMEOUT" "etcd keeps its quorum while $name restarts" "" quorum_survives "$name"
    fi
    echo "restarting k3s on $name" >&2
    wait_for "$TIMEOUT" "$name is asked to restart" k3s as_admin annotate node "$name" --overwrite "$REQUESTED=$revision"
    wait_for "$TIMEOUT" "$name runs its new revision" "" all_sound 'name == $only' "$name"
  done <<<"$changed"
}

# k3s applies taints at registration only, and removes no label. So each Node records those it was
# last given, and only they are ever taken away. The record also marks its revision as checked.
record_applied() {
  local patches name patch
  list_nodes || return
  patches=$(query --arg applied "$APPLIED" --arg requested "$REQUESTED" --arg protected "$PROTECTED" \
    --argjson protect "$(setting .protect)" '
    .items[] | $wanted[name] as $plan | select($plan)
    | ($plan | {revision, labels, taints}) as $new | (note($applied) // "null" | fromjson) as $old
    | (if $protect then "true" else null end) as $protection
    | select($old != $new or note($protected) != $protection or note($requested))
    | {metadata: {
        annotations: {($applied): ($new | tojson), ($requested): null, ($protected): $protection},
        labels: (($old.labels // []) - $new.labels | map({key: ., value: null}) | from_entries)}}
      * if $old == null or $old.taints == $new.taints then {} else
        ($old.taints + $new.taints | map([.key, .effect])) as $managed
        | {metadata: {resourceVersion: .metadata.resourceVersion},
           spec: {taints: ([.spec.taints[]? | select([.key, .effect] | IN($managed[]) | not)] + $new.taints)}}
        end
      + {name: name} | "\(.name) \(del(.name) | tojson)"') || return
  [[ -n $patches ]] || return 0
  while read -r name patch; do
    as_admin patch node "$name" --type merge --patch "$patch" || return
  done <<<"$patches"
}

begin_step "$@"
TIMEOUT=$(setting .timeout)
await_nodes
# A node that this update made or changed has registered already, or its own step would have failed.
absent=$(query '($wanted | keys) - [.items[] | name] | join(", ")')
[[ -z $absent ]] || warn "no Node exists for $absent. Restart k3s there, or replace the server if it is gone."

restart_changed
wait_for "$TIMEOUT" "every new or changed node is Ready, initialised, and has its planned addresses" "" \
  all_sound '(note($applied) // "{}" | fromjson.revision) != $plan.revision'
wait_for "$TIMEOUT" "the Nodes have their labels and taints" k3s record_applied
echo '{}'
