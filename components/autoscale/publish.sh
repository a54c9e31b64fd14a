#!/usr/bin/env bash
# On the coordinator, after the control planes' rolling update, so that no kubelet gets ahead of them: gives the join loop its settings.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=../k3s/lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=shared.sh
source "$HERE/autoscale/shared.sh"

begin_step "$@"
open_k3s
jq -s '.[0] * (.[1] | del(.rolled))' "$SETTINGS" "$INPUT" >"$SCRATCH/published.json"
publish_settings <"$SCRATCH/published.json"
resume "$LOOP"
echo "{\"nonce\": \"$NONCE\"}"
