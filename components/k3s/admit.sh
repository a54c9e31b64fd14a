#!/usr/bin/env bash
# On a control plane: clears the way for the nodes in the input, and reports what this host holds.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"

is_down() { list_nodes && [[ -z $(query --arg name "$1" '.items[] | select(name == $name and alive) | name') ]]; }

# A name that comes back with another host behind it is refused by k3s while its old Node exists.
clear_namesakes() {
  local foreign namesakes name
  foreign=$(query '[.items[] | select($wanted[name] and (ours($cluster) | not)) | name] | join(", ")')
  [[ -z $foreign ]] || fail "the cluster already has $foreign, which this stack did not create. Choose other names."
  namesakes=$(query '.items[] | select($wanted[name] and .metadata.labels["hetzner-k3s/host"] != $wanted[name].host) | name')
  for name in $namesakes; do
    wait_for "$(setting .timeout)" "the earlier host of $name is down; a running one is never displaced" "" is_down "$name"
    delete_node "$name"
  done
}

# etcd takes no new member while one is unreachable.
clear_dead_members() {
  local dead name
  dead=$(query --arg protected "$PROTECTED" '.items[]
    | select(ours($cluster) and control_plane and ([$wanted[name], alive, note($protected)] | any | not)) | name')
  for name in $dead; do delete_node "$name"; done
}

begin_step "$@"
need jq curl
if [[ -e $K3S_STATE/ran-version ]] && systemctl is-active --quiet k3s; then
  await_nodes
  clear_namesakes
  [[ $(setting .role) != server ]] || clear_dead_members
fi

exists() { if [[ -e $1 ]]; then echo true; else echo false; fi; }
jq -n --arg nonce "$(nonce)" --argjson datastore "$(exists "$DATASTORE")" --argjson founded "$(exists "$FOUNDED")" \
  '{nonce: $nonce, datastore: $datastore, founded: $founded}'
