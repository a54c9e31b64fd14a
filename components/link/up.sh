#!/usr/bin/env bash
# Runs at every boot: makes the private interface, and gives it its address, MTU and route.
set -euo pipefail
# shellcheck source=/dev/null
source /var/lib/hetzner-k3s/link

# Hetzner attaches a Network after the boot, under a name that depends on the server type.
claim_by_mac() {
  local found
  until found=$(grep -lixF "$MAC" /sys/class/net/*/address); do
    if ((SECONDS >= 60)); then
      echo "no interface with the MAC address $MAC has appeared within 60 s" >&2
      exit 1
    fi
    sleep 0.5
  done
  found=$(basename "${found%/*}")
  [[ $found != "$INTERFACE" ]] || return 0
  systemctl stop "hc-net-ifup@$found.service" 2>/dev/null || true
  ip link set dev "$found" down
  ip address flush dev "$found"
  ip link set dev "$found" name "$INTERFACE"
}

if [[ -n $MAC ]]; then
  claim_by_mac
elif [[ ! -e /sys/class/net/$INTERFACE ]]; then
  ip link add link "$PARENT" name "$INTERFACE" type vlan id "$VLAN"
fi
ip link set dev "$INTERFACE" mtu "$MTU" up
[[ -n $(ip -oneline address show dev "$INTERFACE" to "${ADDRESS%/*}") ]] || ip address add "$ADDRESS" dev "$INTERFACE"
# On a VLAN whose subnet is the whole range, there is nothing to route.
[[ $RANGE == "$SUBNET" ]] || ip route replace "$RANGE" via "$GATEWAY" dev "$INTERFACE" onlink
