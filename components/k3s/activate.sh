#!/usr/bin/env bash
# Runs only while a revision is staged: waits for the coordinator to ask for it on the Node, and starts it.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=service.sh
source "$HERE/k3s/service.sh"

NODE=$NODE_NAME
open_node
while is_pending; do
  # shellcheck disable=SC2016 # jq's variable
  requested=$(as_kubelet get node "$NODE" --output json | node_jq -r --arg key "$REQUESTED" 'note($key)') || requested=
  if [[ $requested == "$(<"$K3S_STATE/staged")" ]]; then activate; else sleep 2; fi
done
await_node 600
systemctl disable --quiet hetzner-k3s-activate
