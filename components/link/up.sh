#!/usr/bin/env bash
# Runs at every boot: makes the private interface, and gives it its address, MTU and route.
# It is copied out of the runtime, and needs nothing in it.
set -euo pipefail
ROOT=${HETZNER_K3S_ROOT:-}
declare INTERFACE PARENT ADDRESS MAC VLAN SUBNET RANGE GATEWAY MTU EGRESS=""
# shellcheck source=/dev/null
source "$ROOT/var/lib/hetzner-k3s/link"

fail() {
  echo "error: $*" >&2
  exit 1
}

# Hetzner attaches a Network after the boot, under a name that depends on the server type.
claim_by_mac() {
  local found
  until found=$(grep -lixF "$MAC" "$ROOT"/sys/class/net/*/address); do
    ((SECONDS < 60)) || fail "no interface with the MAC address $MAC has appeared within 60 s"
    sleep 0.5
  done
  found=$(basename "${found%/*}")
  [[ $found != "$INTERFACE" ]] || return 0
  # The step's own connection may run over it. It lasts, since the address is back before TCP gives up.
  systemctl stop "hc-net-ifup@$found.service" 2>/dev/null || true
  ip link set dev "$found" down
  ip address flush dev "$found"
  ip link set dev "$found" name "$INTERFACE"
}

if [[ -n $MAC ]]; then
  claim_by_mac
elif [[ ! -e $ROOT/sys/class/net/$INTERFACE ]]; then
  ip link add link "$PARENT" name "$INTERFACE" type vlan id "$VLAN"
fi
ip link set dev "$INTERFACE" mtu "$MTU" up
held=$(ip -oneline address show dev "$INTERFACE" to "${ADDRESS%/*}")
[[ -n $held ]] || ip address add "$ADDRESS" dev "$INTERFACE"
# On a VLAN whose subnet is the whole network, there is nothing to route.
[[ $RANGE == "$SUBNET" ]] || ip route replace "$RANGE" via "$GATEWAY" dev "$INTERFACE" onlink
[[ -z $EGRESS ]] || ip route replace default via "$GATEWAY" dev "$INTERFACE" onlink
