#!/usr/bin/env bash
# On the coordinator: applies the user's manifests, and deletes the objects that it created and that have left them.
# It runs in every cluster, since the update that takes the last one out has to delete that too.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"

MANAGER=hetzner-k3s-manifests
# The API server will say the same however often it is asked.
FINAL='is invalid|field not declared in schema|failed to create typed patch|strict decoding error|error parsing'
UNKNOWN_KIND='no matches for kind'

# about QUERY JQ_ARGUMENTS...
# The record lists every object that has been applied, and whether that created it. It is in the cluster, so a restore brings back its own.
about() { ask "manifests::$1" --compact-output --slurpfile record "$SCRATCH/record.json" "${@:2}" <"$INPUT"; }

read_record() {
  as_admin --namespace kube-system get configmaps --field-selector "metadata.name=$MANAGER" --output json |
    ask manifests::recorded --compact-output >"$SCRATCH/record.json"
}

write_record() {
  ask 'manifests::config_map($name)' --arg name "$MANAGER" <"$SCRATCH/record.json" >"$SCRATCH/config-map.json"
  as_admin apply --server-side --force-conflicts --field-manager hetzner-k3s --filename "$SCRATCH/config-map.json"
}

# change_record QUERY JQ_ARGUMENTS...
change_record() {
  about "$@" >"$SCRATCH/next.json"
  mv "$SCRATCH/next.json" "$SCRATCH/record.json"
  wait_for "$TIMEOUT" "the list of applied objects is stored" k3s write_record
}

save_object() { as_admin get --filename "$SCRATCH/reference.json" --show-managed-fields --output json >"$SCRATCH/live.json"; }

# Leaves the object in live.json, or `null` if there is none.
look_up() {
  attempt save_object
  if [[ $STATUS != 0 && ($OUTPUT == *"(NotFound)"* || $OUTPUT == *"$UNKNOWN_KIND"*) ]]; then
    echo null >"$SCRATCH/live.json"
  else
    show_output
    ((STATUS == 0))
    ask node::one <"$SCRATCH/live.json" >/dev/null
  fi
}

# find_object REFERENCE
find_object() {
  echo "$1" >"$SCRATCH/reference.json"
  wait_for "$TIMEOUT" "the Kubernetes API says whether an object of the manifests exists" k3s look_up
}

# Before anything is applied, so that a run which is cut short leaves nothing unrecorded.
record_new() {
  local references reference
  references=$(about 'unrecorded($record[0])')
  [[ -n $references ]] || return 0
  while read -r reference; do
    find_object "$reference"
    ask 'manifests::entry($reference; $manager)' --argjson reference "$reference" --arg manager "$MANAGER" <"$SCRATCH/live.json"
  done <<<"$references" >"$SCRATCH/new.json"
  change_record 'with_new($record[0]; $new)' --slurpfile new "$SCRATCH/new.json"
}

# kubectl goes on after an object that it cannot apply. So trying again settles the order of namespaces, CRDs and webhooks.
apply_all() { as_admin apply "$@" --server-side --force-conflicts --field-manager "$MANAGER" --filename "$SCRATCH/manifests" >/dev/null; }

# try_apply [OPTION]
# It also succeeds, and leaves the reason, once the API server has refused an object.
try_apply() {
  attempt apply_all "$@"
  OUTPUT=${OUTPUT//$SCRATCH\/manifests\//}
  [[ $STATUS != 0 ]] || return 0
  grep -m 1 -E "$FINAL" <<<"$OUTPUT" >"$SCRATCH/refusal" && return 0
  show_output
  return 1
}

apply_manifests() {
  local names name refusal RETRY=""
  names=$(jq -r '.manifests | keys[]' "$INPUT")
  [[ -n $names ]] || return 0
  mkdir "$SCRATCH/manifests"
  for name in $names; do jq -j --arg name "$name" '.manifests[$name]' "$INPUT" >"$SCRATCH/manifests/$name.yaml"; done
  # Pulumi keeps nothing of a step that has failed, and so would not undo what that had applied when the text is put back.
  attempt try_apply --dry-run=server
  refusal=$(recall "$SCRATCH/refusal")
  [[ -z $refusal ]] || fail "Kubernetes refuses an object in manifests, and nothing was changed: $refusal"$'\n'"Correct it, and run \`pulumi up\` again."
  RETRY="The other objects are applied. Fix that, and run \`pulumi up\` again. If you put the earlier text back, add --replace '**::*-manifests'."
  wait_for "$TIMEOUT" "the manifests are applied" "" try_apply
  refusal=$(recall "$SCRATCH/refusal")
  [[ -z $refusal ]] || fail "Kubernetes refuses an object in manifests, and nothing was deleted: $refusal"$'\n'"$RETRY"
}

prune() {
  local references reference verdict name
  references=$(about 'departed($record[0])')
  [[ -n $references ]] || return 0
  while read -r reference; do
    find_object "$reference"
    verdict=$(about 'verdict($record[0]; $reference; $live[0]; $manager)' --argjson reference "$reference" \
      --slurpfile live "$SCRATCH/live.json" --arg manager "$MANAGER")
    name=$(ask manifests::title <<<"$reference")
    case $verdict in
      delete)
        report "deleting $name"
        wait_for "$TIMEOUT" "$name is deleted" k3s as_admin delete --filename "$SCRATCH/reference.json" --ignore-not-found --wait=false
        ;;
      keep) warn "$name has left the manifests and stays in the cluster: they did not create it, or it is marked to be kept" ;;
      *) ;;
    esac
  done <<<"$references"
  change_record 'without_departed($record[0])'
}

begin_step "$@"
open_k3s
wait_for "$TIMEOUT" "the list of applied objects is read" k3s read_record
record_new
apply_manifests
prune
echo '{}'
