#!/usr/bin/env bash
# On the coordinator: bootstraps a new cluster, unless any control plane has ever held one.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=service.sh
source "$HERE/k3s/service.sh"
# shellcheck source=stage.sh
source "$HERE/k3s/stage.sh"
# shellcheck source=encryption.sh
source "$HERE/k3s/encryption.sh"

leave_as_it_is() {
  echo '{"founded": false}'
  exit 0
}

# The reports may be older than an update that was cut short, so the others are also asked now.
leave_if_held_elsewhere() {
  local reported servers server ca
  reported=$(jq 'any(.others[]; .datastore != false)' "$SETTINGS")
  [[ $reported == false ]] || leave_as_it_is
  servers=$(jq -r '.others[].url' "$SETTINGS")
  for server in $servers; do
    ca=$(ca_if_any "$server")
    [[ -z $ca ]] || leave_as_it_is
  done
}

# A stack that is new to a restored cluster installs its add-ons anew, and Helm takes over their objects.
forget_add_ons() {
  local name
  for name in ${SETTING[reinstall.releases]:-}; do
    as_admin --namespace kube-system delete secret --selector "owner=helm,name=$name"
  done
  for name in ${SETTING[reinstall.secrets]:-}; do
    as_admin --namespace kube-system delete secret "$name" --ignore-not-found
  done
}

begin_step "$@"
open_k3s
if [[ -v SETTING[restore.id] ]]; then
  [[ ! -e $DATASTORE ]] || wait_for "$TIMEOUT" "the add-ons' records are removed" k3s forget_add_ons
  leave_as_it_is
fi
[[ -e $BOOTSTRAPPED || ! -e $DATASTORE ]] || leave_as_it_is
leave_if_held_elsewhere
started=$(jq -r '[.others[] | select(.founded).name] | join(", ")' "$SETTINGS")
[[ -z $started ]] || fail "an earlier update began to bootstrap this cluster on $started. Make that the coordinator again."
[[ -e $DATASTORE || -z ${STORED[ran-version]} ]] ||
  fail "this host has held a cluster and its datastore is gone. Restore it, or destroy the stack to start anew."

stage
if [[ ! -e $DATASTORE ]]; then
  write_file 644 "$BOOTSTRAPPED" </dev/null
  enter_by '{"cluster-init": true}'
fi
state=$(unit_state k3s)
if [[ -z ${STORED[ran-version]} && (${STORED[active]} != "$REVISION" || $state != active) ]]; then
  activate "$REVISION"
fi
await_node
# Its key is new.
[[ ! -v SETTING[encryptionKeyGeneration] ]] || record_encryption "${SETTING[encryptionKeyGeneration]}"
echo '{"founded": true}'
