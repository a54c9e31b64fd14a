#!/usr/bin/env bash
# Lets the deployer's key log in, and takes its earlier ones out. Every other line stays.
# shellcheck source=step.sh
source "${0%/*}/step.sh"
# shellcheck source=authorized.sh
source "$HERE/host/authorized.sh"

begin_step "$@"
find_keys
held=$(recall "$KEYS_FILE")
keys=$(jq -Rrs --slurpfile input "$INPUT" -f "$HERE/host/client-key.jq" <<<"$held")
accepted=$(jq -er .accepted "$INPUT")
[[ $keys == *"$accepted"* ]] || fail "no key would be left in authorized_keys, so it is as it was. Run the step again."
[[ $keys == "$held" ]] || write_keys "$keys"
echo '{}'
