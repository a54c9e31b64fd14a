#!/usr/bin/env bash
# On the coordinator: gives users their ServiceAccounts, and users and groups their roles, and prints the users' tokens.
# It runs in every cluster, since the update that takes the last user out has to revoke that one too.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"

OURS=(--selector hetzner-k3s/access=true --output json)

# about QUERY JQ_ARGUMENTS...
about() { ask "users::$1" "${@:2}" <"$SETTINGS"; }

list_accounts() { as_admin --namespace hetzner-k3s-users get serviceaccounts,secrets "${OURS[@]}" >"$SCRATCH/accounts.json"; }

revoke() {
  list_accounts
  as_admin get clusterrolebindings,rolebindings --all-namespaces "${OURS[@]}" >"$SCRATCH/bindings.json"
  about 'unwanted([$a[0], $b[0]])' --slurpfile a "$SCRATCH/accounts.json" --slurpfile b "$SCRATCH/bindings.json" >"$SCRATCH/unwanted.json"
  [[ ! -s $SCRATCH/unwanted.json ]] || as_admin delete --filename "$SCRATCH/unwanted.json" --ignore-not-found --wait=false
}

check_namespaces() {
  local absent
  as_admin get namespaces --output json >"$SCRATCH/namespaces.json"
  absent=$(about 'absent($list[0]) | length' --slurpfile list "$SCRATCH/namespaces.json")
  # The same program may be making them, and would fail over one that exists.
  [[ $absent == 0 || $SECONDS -ge $PATIENT_UNTIL ]]
}

grant() {
  about 'to_make($list[0])' --slurpfile list "$SCRATCH/namespaces.json" >"$SCRATCH/objects.json"
  cat "$SCRATCH/wanted.json" >>"$SCRATCH/objects.json"
  as_admin apply --server-side --force-conflicts --field-manager hetzner-k3s --filename "$SCRATCH/objects.json"
  as_admin get clusterroles --output json >"$SCRATCH/roles.json"
}

save_tokens() {
  list_accounts
  about 'tokens($list[0]) | {tokens: .}' --slurpfile list "$SCRATCH/accounts.json" >"$SCRATCH/result.json"
}

begin_step "$@"
open_k3s
# First, so that nothing else that fails keeps a removed user in.
wait_for "$TIMEOUT" "the users and bindings that have left the spec are deleted" k3s revoke
about wanted >"$SCRATCH/wanted.json"
echo '{"tokens": {}}' >"$SCRATCH/result.json"
if [[ -s $SCRATCH/wanted.json ]]; then
  PATIENT_UNTIL=$((SECONDS + 15))
  wait_for "$TIMEOUT" "the Kubernetes API lists the namespaces" k3s check_namespaces
  wait_for "$TIMEOUT" "the users and their bindings are created" k3s grant
  unknown=$(about 'unknown_roles($list[0])' --slurpfile list "$SCRATCH/roles.json")
  [[ -z $unknown ]] || warn "the cluster has no ClusterRole $unknown, so that grants nothing yet. Check access.users and api.oidc.groups."
  wait_for "$TIMEOUT" "Kubernetes has given each user a token" k3s save_tokens
fi
cat "$SCRATCH/result.json"
