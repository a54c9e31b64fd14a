#!/usr/bin/env bash
# enrol.sh SETTINGS_FILE < SERVER
# One attempt at joining a server. Each part can run again, so another control plane can finish what this one began.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/autoscale/lib.sh"
# shellcheck source=cloud.sh
source "$HERE/autoscale/cloud.sh"
# shellcheck source=remote.sh
source "$HERE/autoscale/remote.sh"
# shellcheck source=../k3s/retired.sh
source "$HERE/k3s/retired.sh"

mark() { jq -r --arg key "hetzner-k3s/$1" '.labels[$key] // ""' "$SERVER"; }

# Ends the script if the server has been deleted.
read_server() {
  local id
  id=$(jq -er .id "$SERVER")
  cloud GET "/servers/$id"
  [[ $FOUND == true ]] || exit 0
  consult 'servers::one(input)' <"$SCRATCH/answer.json" >"$SERVER"
}

# While this lock is held, loop.sh does not tell an update that all joins have the latest settings.
hold_settings() {
  exec 7<"$SETTINGS"
  flock --shared 7
  [[ $SETTINGS -ef $WORK/settings ]] || fail "the settings have changed"
}

# An update may have retired its Node, and been reverted before the server was deleted.
let_back_in() {
  read_stored
  jq -n --arg name "$NAME" --arg host "$HOST_DIGEST" '{nodes: {($name): {$host}}}' >"$INPUT"
  await_nodes
  change_retired retired::without_wanted
}

# One that began under earlier settings is left to the rolling update.
verify() {
  local waiting
  cp "$SCRATCH/expectation.json" "$INPUT"
  await_nodes
  waiting=$(query roll::due_names start)
  [[ -z $waiting ]] || return 0
  wait_for "$TIMEOUT" "its Node is Ready, initialised, and has its planned addresses" "" check_nodes roll::faults_of_unchecked
  wait_for "$TIMEOUT" "its Node has its labels and taints" k3s record_applied
  record_digest "$SERVER" "$NAME"
}

enrol() {
  local seconds known joined
  seconds=$(jq -er '.connectSeconds | floor' "$SETTINGS")
  await_ssh "$seconds"
  known=$(mark host-key)
  [[ -n $known ]] || make_first_contact
  hold_settings
  joined=$(mark joined)
  [[ -z $joined ]] || let_back_in
  run_steps
  verify
  [[ -n $joined ]] || label_server "$SERVER" joined true
}

# patch_failures PATCH
patch_failures() {
  attempt in_system create configmap "$FAILURES"
  in_system patch configmap "$FAILURES" --type merge --patch "$1" >/dev/null
}

handle_failure() {
  local reason hopeless patch
  reason=$(consult 'records::reason($log)' --rawfile log "$SCRATCH/log")
  # The autoscaler may have deleted it, or another control plane have joined it.
  read_server
  list_nodes
  hopeless=$(query 'servers::hopeless(input)' <"$SERVER")
  patch=$(consult 'records::failure(input; $settings[0]; $self; $reason; $hopeless)' --slurpfile settings "$SETTINGS" \
    --arg self "$NODE" --arg reason "$reason" --argjson hopeless "$hopeless" <"$SERVER")
  patch_failures "$patch"
  record_event "$NAME" Warning FailedToJoin "$reason"
  [[ $hopeless == true ]] || return 0
  cloud DELETE "/servers/$ID"
  record_event "$NAME" Warning ServerDeleted "Its server was deleted, since it has not joined within autoscaler.provisionSeconds"
}

open_task "$1"
SERVER=$SCRATCH/server.json
cat >"$SERVER"
open_cloud "$SETTINGS"
# The attempt before this one may have written labels since the servers were listed.
read_server
open_server "$SERVER"
NODE_SELECTOR=hetzner-k3s/host=$HOST_DIGEST

attempt enrol
if ((STATUS == 0)); then
  attempt in_system patch configmap "$FAILURES" --type merge --patch "{\"data\": {\"$NAME\": null}}"
  record_event "$NAME" Normal Joined "Its server has joined the cluster"
elif [[ ! $SETTINGS -ef $WORK/settings ]]; then
  # They may hold the remedy.
  touch "$WORK/due"
else
  echo "$OUTPUT" >"$SCRATCH/log"
  tail -n 60 "$SCRATCH/log" | sed "s/^/$NAME: /" >&2
  handle_failure
fi
