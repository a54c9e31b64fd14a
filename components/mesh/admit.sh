#!/usr/bin/env bash
# On a hub: adds the members in the input to the peer list, or gives a name its new key. It removes nobody.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=peers.sh
source "$HERE/mesh/peers.sh"

begin_step "$@"
open_hub
given=(--slurpfile input "$INPUT" --arg owner "$OWNER")

taken=$(ask_peers 'of_others($input[0].members; $owner)' "${given[@]}")
[[ -z $taken ]] || fail "the mesh already has $taken, which another owner admitted. Choose other names."
clashes=$(ask_peers 'clashes($input[0].members)' "${given[@]}")
[[ -z $clashes ]] || fail "$clashes A member keeps its address and key until it has left the mesh." \
  "Give the new one another address (in a cluster, raise its pool's generation), or remove the old one first."
early=$(ask_peers 'too_early($input[0].members; $owner)' "${given[@]}")
[[ -z $early ]] || fail "$early would join while the hubs' keys are being rotated, and could reach none of them." \
  "Take it out of the spec, run \`pulumi up\`, and add it in the next update."

edit_peers 'admitted($input[0].members; $owner)' "${given[@]}"
echo "{\"nonce\": \"$NONCE\"}"
