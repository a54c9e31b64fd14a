#!/usr/bin/env bash
# follow.sh INTERFACE
# Keeps a member's peers up to date. It needs no Kubernetes, so it also works while the API is down.
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=peers.sh
source "$HERE/mesh/peers.sh"

# A peer that has rebooted no longer knows where a member behind NAT is. Keepalives expect no answer, so WireGuard
# would notice only after two minutes, and not after 15 s.
greet_peers() {
  local addresses
  addresses=$(recall "$MESH/greet")
  # shellcheck disable=SC2086 # several addresses
  greet $addresses
}

# Only a member itself can make a handshake with its next key.
notice_switches() (
  local keys
  lock_mesh
  keys=$(wg show "$INTERFACE" latest-handshakes | awk 'NR == FNR { awaited[$1]; next } $1 in awaited && $2 > 0 { print $1 }' "$MESH/awaited" -)
  [[ -n $keys ]] || exit 0
  echo "$keys" >>"$MESH/switched"
  touch "$MESH/unapplied"
  apply_peers
  rm "$MESH/unapplied"
)

pause() {
  local turn
  if [[ ! -s $MESH/awaited ]]; then
    sleep 2
    return
  fi
  # A member that has switched is cut off from this one until it is noticed.
  for ((turn = 0; turn < 5; turn++)); do
    notice_switches
    sleep 0.4
  done
}

open_host
open_mesh "$1"
# The next hub each time: one that is down or cut off then only delays the news.
for ((round = RANDOM; ; round++)); do
  mapfile -t hubs <"$MESH/hubs"
  hub=${hubs[round % ${#hubs[@]}]}
  [[ -z $hub ]] || pull_peers "$hub"
  # systemd-networkd deletes routes that it did not make, whenever it restarts. The unit sets RANGE.
  for cidr in ${RANGE:?}; do ip route replace unreachable "$cidr" metric 4096; done
  ((round % 3 != 0)) || greet_peers
  pause
done
