# shellcheck shell=bash
# What the join loop and the stack's steps tell each other, through objects in kube-system. It follows k3s/lib.sh.
# shellcheck disable=SC2016 # jq's variables

# The name of its unit, of its Lease, and of the Secret with its settings.
LOOP=hetzner-k3s-join-loop
# A Lease that `pulumi up` holds. Repair waits for it.
UPDATE_LEASE=hetzner-k3s-update
# The autoscaler does nothing without it.
AUTOSCALER_LEASE=cluster-autoscaler
FAILURES=hetzner-k3s-join-failures

# consult MODULE::QUERY JQ_ARGUMENTS...
# Unlike `ask`, it reads no input by itself. jq 1.6 reads a time an hour too late during summer time.
consult() { TZ=UTC jq -nrc -L "$HERE/autoscale" -L "$HERE/k3s" "import \"${1%%::*}\" as ${1%%::*}; $1" "${@:2}"; }

in_system() { as_admin --namespace kube-system "$@"; }

# fetch KINDS NAME
# Prints them as a list, so that none is an answer too.
fetch() { in_system get "$1" --field-selector "metadata.name=$2" --output json; }

apply_object() { as_admin apply --server-side --force-conflicts --field-manager hetzner-k3s --filename "$1" >/dev/null; }

# hold_lease NAME HOLDER SECONDS
hold_lease() {
  consult 'lease::held($name; $holder; $seconds)' --arg name "$1" --arg holder "$2" --argjson seconds "$3" >"$SCRATCH/lease.json"
  apply_object "$SCRATCH/lease.json"
}

# Prints true or false.
is_updating() { fetch leases "$UPDATE_LEASE" | consult 'lease::any_live(input)'; }

# An update that fails leaves it to lapse.
pause_repair() {
  [[ -v SETTING[update.seconds] ]] || return 0
  wait_for "$TIMEOUT" "repair is paused" k3s hold_lease "$UPDATE_LEASE" "$NODE" "${SETTING[update.seconds]}"
}

clear_update() {
  in_system delete jobs --selector hetzner-k3s/reserves --ignore-not-found --wait=false >/dev/null
  in_system delete lease "$UPDATE_LEASE" --ignore-not-found >/dev/null
}

end_update() {
  [[ ! -v SETTING[update.seconds] ]] || wait_for "$TIMEOUT" "the update's Lease and Jobs are deleted" k3s clear_update
}

# publish_settings < JSON
publish_settings() {
  consult 'loop::secret($name; input)' --arg name "$LOOP" >"$SCRATCH/secret.json"
  wait_for "$TIMEOUT" "the join loop's settings are published" k3s apply_object "$SCRATCH/secret.json"
}

save_loop() {
  fetch secrets,leases "$LOOP" >"$SCRATCH/loop.json"
  consult 'loop::mode(input)' <"$SCRATCH/loop.json" >"$SCRATCH/mode"
}

# Sets MODE: `absent` where there has never been a join loop, `idle` where it has no work any more, or `working`.
read_loop() {
  wait_for "$TIMEOUT" "the Kubernetes API says whether there is a join loop" k3s save_loop
  MODE=$(<"$SCRATCH/mode")
}

check_settled() {
  local objection
  save_loop
  objection=$(consult 'loop::unsettled(input)' <"$SCRATCH/loop.json")
  echo "$objection"
  [[ -z $objection ]]
}

# A node that is joining under earlier settings would escape the rolling update, or the drain.
await_settled() { wait_for "$((2 * TIMEOUT))" "no server is joining under earlier settings" "" check_settled; }

# A snapshot holds earlier settings, and lacks the Nodes that have joined since. The autoscaler would delete their servers.
pause_for_restore() {
  local groups name names=("$LOOP")
  read_loop
  [[ $MODE == working ]] || return 0
  groups=$(consult 'loop::settings(input).groups | length' <"$SCRATCH/loop.json")
  # With repair alone, an autoscaler is the user's own, and no step would resume it.
  [[ $groups == 0 ]] || names+=("$AUTOSCALER_LEASE")
  for name in "${names[@]}"; do
    wait_for "$TIMEOUT" "$name is paused" k3s hold_lease "$name" restore 31536000
  done
}

drop_if_paused() {
  local paused
  paused=$(fetch leases "$1" | consult 'lease::any_paused(input)')
  [[ $paused == false ]] || in_system delete lease "$1" --ignore-not-found >/dev/null
}

# resume LEASE
resume() { wait_for "$TIMEOUT" "$1 is resumed after the restore" k3s drop_if_paused "$1"; }

# Before nodes are retired. A spec that has neither autoscaling nor repair any more has no other step to say so.
settle_loop() {
  read_loop
  [[ $MODE != absent ]] || return 0
  if [[ $MODE == working && ! -v SETTING[update.seconds] ]]; then
    consult 'loop::settings(input) | {cluster, mesh, groups: {}}' <"$SCRATCH/loop.json" >"$SCRATCH/idle.json"
    publish_settings <"$SCRATCH/idle.json"
    resume "$LOOP"
    # Those of an update that failed, which no later one would end.
    attempt clear_update
  fi
  await_settled
}
