#!/usr/bin/env bash
# repair.sh SETTINGS_FILE
# Looks once for a node that has stayed NotReady, and takes at most one action. repair.jq chooses it.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/autoscale/lib.sh"
# shellcheck source=cloud.sh
source "$HERE/autoscale/cloud.sh"

SEEN=$WORK/seen.json

# set_stage JSON
# It fails if the Node has changed since it was judged, so nothing happens to one that is back, and nothing twice.
set_stage() {
  as_admin patch node "$NAME" --type merge \
    --patch "{\"metadata\": {\"resourceVersion\": \"$VERSION\", \"annotations\": {\"hetzner-k3s/repair\": $1}}}" >/dev/null
}

# give_up [REASON]
give_up() {
  set_stage '"gave-up"'
  record_event "$NAME" Warning RepairGaveUp "${1:-It is NotReady although its server was restarted, and repair deletes no fixed node and no local volume}"
}

open_worker() {
  local own=false
  open_cloud "$SETTINGS"
  cloud GET "/servers/$ID"
  [[ $FOUND == false ]] ||
    own=$(consult 'repair::is_worker($name; $settings[0])' --arg name "$NAME" --slurpfile settings "$SETTINGS" <"$SCRATCH/answer.json")
  [[ $own != true ]] || return 0
  give_up "Hetzner has no server $ID with its name and the labels of this cluster's workers"
  exit 0
}

# act METHOD PATH REASON MESSAGE
# Sets DONE.
act() {
  attempt cloud "$1" "$2"
  DONE=true
  ((STATUS == 0)) || DONE=false
  if [[ $DONE == true ]]; then record_event "$NAME" Warning "$3" "$4"; else record_event "$NAME" Warning RepairFailed "${OUTPUT##*"$NODE: "}"; fi
}

restart() {
  local status
  open_worker
  status=$(jq -er .server.status "$SCRATCH/answer.json")
  # Hetzner is at work on it, as during a migration.
  [[ $status == running || $status == off ]] || return 0
  set_stage '"restarted"'
  if [[ $status == off ]]; then
    act POST "/servers/$ID/actions/poweron" RepairPoweredOn "It is NotReady, so its server was powered on"
  else
    act POST "/servers/$ID/actions/reset" RepairReset "It is NotReady, so its server was reset"
  fi
}

replace() {
  local grouped
  open_worker
  grouped=$(jq '.server.labels | has("hcloud/node-group")' "$SCRATCH/answer.json")
  if [[ $grouped != true ]]; then
    give_up "Its server is in no node group, whatever the Node says, and is not deleted"
    return
  fi
  set_stage '"replaced"'
  act DELETE "/servers/$ID" RepairReplaced "It is NotReady although its server was restarted, so that was deleted, for the autoscaler to replace"
  [[ $DONE == true ]] || as_admin annotate node "$NAME" --overwrite hetzner-k3s/repair=gave-up >/dev/null
  touch "$WORK/due"
}

report() {
  set_stage '"reported"'
  record_event "$NAME" Warning RepairSkipped "It is NotReady, and repair leaves control planes and Robot servers alone"
}

forget() { set_stage null; }

open_task "$1"
# As nearly always, and then nothing else need be asked.
list_nodes
well=$(query repair::all_well)
if [[ $well == true ]]; then
  rm -f "$SEEN" "$WORK/outage"
  exit 0
fi

updating=$(is_updating)
setting_up=$(fetch configmaps hetzner-k3s-setup | consult 'repair::setting_up(input)')
if [[ $updating != false || $setting_up != false ]]; then
  rm -f "$SEEN"
  exit 0
fi

list_nodes
recall "$SEEN" '{}' >"$SCRATCH/facts"
as_admin get persistentvolumes --output json >>"$SCRATCH/facts"
TZ=UTC query 'repair::decision | tojson' <"$SCRATCH/facts" >"$SCRATCH/decision.json"
jq .seen "$SCRATCH/decision.json" >"$SEEN"
line=$(jq -r '[.outage // 0, .action, .name, .version, .id] | join(" ")' "$SCRATCH/decision.json")
read -r outage action NAME VERSION ID <<<"$line"

if [[ $outage == 0 ]]; then
  rm -f "$WORK/outage"
elif [[ ! -e $WORK/outage ]]; then
  touch "$WORK/outage"
  record_event "$NODE" Warning RepairPaused "$outage nodes are NotReady at once, which points to the network, so none is restarted"
fi
[[ -z $action ]] || "$action"
