#!/usr/bin/env bash
# The join loop. It runs on every control plane, and the one that holds the Lease starts reconcile.sh and repair.sh.
# When this ends, systemd ends all that it has started.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/autoscale/lib.sh"
# shellcheck source=../k3s/service.sh
source "$HERE/k3s/service.sh"

LEASE_SECONDS=30 RENEW_SECONDS=5 YIELD_SECONDS=20
# Hetzner is asked once a minute, and more often for a while after the autoscaler has bought or deleted a server.
IDLE_SECONDS=60 BUSY_SECONDS=10 BUSY_FOR_SECONDS=120
REPAIR_SECONDS=10

# The holder of the Lease waits for no answer beyond the time when it has to give way. kubectl's own limit is for each of several requests.
in_time() {
  local left=$((${renewed:-$SECONDS} + YIELD_SECONDS - SECONDS))
  timeout "$((left > 0 ? left : 1))" k3s kubectl --kubeconfig "$K3S_CONFIG/k3s.yaml" --request-timeout 5s --namespace kube-system "$@"
}

# Starting kubectl and jq is most of what an idle loop costs, so one call of each sees all.
look() {
  [[ ! -e $RESTORING && ! -e $AGENTLESS ]] || fail "a restore is under way"
  in_time get "secret/$LOOP" "lease/$LOOP" configmap/cluster-autoscaler-status --ignore-not-found --output json >"$SCRATCH/loop.json"
  consult 'loop::view(input; $self)' --arg self "$NODE" <"$SCRATCH/loop.json" >"$SCRATCH/view"
}

# Sets SETTLED to the version, unless a join still holds an earlier one.
load_settings() {
  local file=$WORK/settings-$VERSION other
  if [[ ! -e $file ]]; then
    consult 'loop::settings(input)' <"$SCRATCH/loop.json" >"$file"
    ln -sfn "$file" "$WORK/settings"
    rm -f "$WORK/cleared"
    touch "$WORK/due"
  fi
  SETTLED=$VERSION
  for other in "$WORK"/settings-*; do
    [[ $other == "$file" ]] || flock --nonblock "$other" rm "$other" || SETTLED=""
  done
}

claim() {
  local verb=replace
  [[ $LEASE_VERSION != none ]] || verb=create
  consult 'loop::claim(input; $name; $self; $seconds; $settled)' --arg name "$LOOP" --arg self "$NODE" \
    --argjson seconds "$LEASE_SECONDS" --arg settled "$SETTLED" <"$SCRATCH/loop.json" >"$SCRATCH/lease.json"
  in_time "$verb" --filename "$SCRATCH/lease.json"
}

renew() {
  local asked_at=$SECONDS
  [[ -z $renewed || $SETTLED != "$told" ]] || ((SECONDS - renewed >= RENEW_SECONDS)) || return 0
  attempt claim
  ((STATUS == 0)) || return 0
  [[ -n $renewed ]] || echo "$NODE holds the Lease" >&2
  renewed=$asked_at told=$SETTLED
}

# start NAME
# Without the lock, which the joins that it starts would keep.
start() { flock --nonblock --close "$WORK/$1" bash "$HERE/autoscale/$1.sh" "$WORK/settings-$VERSION" & }

lead() {
  local pause=$IDLE_SECONDS
  if [[ $TARGETS != "$targets" ]]; then
    targets=$TARGETS busy_until=$((SECONDS + BUSY_FOR_SECONDS))
    touch "$WORK/due"
  fi
  ((SECONDS >= busy_until)) || pause=$BUSY_SECONDS nap=2
  if [[ -e $WORK/due ]] || ((SECONDS - reconciled >= pause)) && flock --nonblock "$WORK/reconcile" true; then
    rm -f "$WORK/due"
    reconciled=$SECONDS
    start reconcile
  fi
  if [[ $REPAIRS == true ]] && ((SECONDS - repaired >= REPAIR_SECONDS)); then
    repaired=$SECONDS
    start repair
  fi
}

# By this host's own clock, since another's may differ. Sets FREE.
watch_lease() {
  [[ $LEASE_VERSION == "$seen" ]] || seen=$LEASE_VERSION seen_at=$SECONDS
  ((SECONDS - seen_at < DURATION)) || FREE=true
}

round() {
  read -r MODE VERSION ELIGIBLE REPAIRS LEASE_VERSION DURATION FREE TARGETS <"$SCRATCH/view"
  [[ -z $renewed || ($FREE == true && $ELIGIBLE == true) ]] || fail "the Lease is no longer this control plane's"
  watch_lease
  # It stays running, since the update that made it idle may be reverted.
  [[ $VERSION != "$cleared" ]] || nap=30
  [[ $MODE != absent && $ELIGIBLE == true && $FREE == true && $VERSION != "$cleared" ]] || return 0
  load_settings
  renew
  [[ -n $renewed ]] || return 0
  # An update is waiting.
  [[ -n $SETTLED && $MODE != idle ]] || nap=2
  if [[ $MODE == idle && -n $SETTLED && -e $WORK/cleared ]]; then
    in_system delete lease "$LOOP" --ignore-not-found
    cleared=$VERSION renewed=""
  elif ((SECONDS - renewed < YIELD_SECONDS)); then
    lead
  fi
}

open_task ""
renewed="" told="" seen="" seen_at=0 targets="" busy_until=0 reconciled=0 repaired=0 cleared=""
while true; do
  nap=5
  attempt look
  if ((STATUS == 0)); then round; fi
  [[ -z $renewed ]] || ((SECONDS - renewed < YIELD_SECONDS)) || fail "the Lease has not been renewed for $YIELD_SECONDS s: $OUTPUT"
  sleep "$nap"
done
