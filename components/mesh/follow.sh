#!/usr/bin/env bash
# follow.sh INTERFACE
# Keeps a member's peers up to date. It needs no Kubernetes, so it also works while the API is down.
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=peers.sh
source "$HERE/mesh/peers.sh"

# A peer that has rebooted no longer knows where a member behind NAT is. Keepalives expect no answer, so WireGuard
# would notice only after two minutes. A packet with content that gets none starts a new handshake after 15 s.
greet_peers() {
  local addresses address
  addresses=$(recall "$MESH/greet")
  for address in $addresses; do { echo >"/dev/udp/$address/9"; } 2>/dev/null || true; done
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
  sleep 2
done
