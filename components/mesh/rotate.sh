#!/usr/bin/env bash
# On a hub: has each member that has a next key start to use it, one at a time. Hubs go last: a member that has been told
# to switch has read the list, which has their next keys too.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=peers.sh
source "$HERE/mesh/peers.sh"

# WireGuard itself answers a packet within ten seconds, whatever the host's firewall does with it.
check_heard() {
  local silent
  greet_all
  wg show "$INTERFACE" transfer >"$SCRATCH/now"
  silent=$(ask_peers 'silent($name; $before; $now)' --arg name "$NODE" --rawfile before "$SCRATCH/before" --rawfile now "$SCRATCH/now")
  echo "no answer from $silent"
  [[ -z $silent ]]
}

await_everyone() {
  wg show "$INTERFACE" transfer >"$SCRATCH/before"
  wait_for 45 "every member of the mesh answers. No key changes while one is down: bring it up or take it out" "" check_heard
}

check_switched() {
  local next known own
  next=$(ask_peers 'peers[$name].nextKey // empty' --arg name "$1")
  known=$(recall "$MESH/switched")
  own=$(wg pubkey <"$KEY")
  [[ $known$own == *"$next"* ]]
}

begin_step "$@"
open_hub
names=$(ask_peers 'rotating($name)' --arg name "$NODE")
if [[ -n $names ]]; then
  behind=$(ask_peers 'behind($generation)' --argjson generation "${SETTING[keyGeneration]}")
  [[ -z $behind ]] || fail "$behind has generated no new key, since it was down or had an earlier release's scripts. No hub's key" \
    "has changed. Once it is up, raise the generation again."
  await_everyone
fi
for name in $names; do
  echo "new key: $name" >&2
  edit_peers 'told_to_switch($name)' --arg name "$name"
  wait_for 90 "$name uses its new key. See \`journalctl -u hetzner-k3s-mesh-follow@$INTERFACE\` there" "" check_switched "$name"
  edit_peers 'switched($name)' --arg name "$name"
  hub=$(ask_peers 'peers[$name].hub' --arg name "$name")
  [[ $hub != true ]] || await_everyone
done
echo '{}'
