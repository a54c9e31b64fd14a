#!/usr/bin/env bash
# On a control plane: waits until a node is back from its reboot, and takes back the cordon of drain-node.sh.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=nodes.sh
source "$HERE/k3s/nodes.sh"
# shellcheck source=drain.sh
source "$HERE/k3s/drain.sh"

begin_step "$@"
open_k3s
boot=$(<"$ROOT/proc/sys/kernel/random/boot_id")
wait_for "${SETTING[bootSeconds]}" "${SETTING[node]} is back from its reboot. It stays cordoned" "" check_nodes target::not_back "$boot"
uncordon_target
echo '{}'
