#!/usr/bin/env bash
# Runs before each start of k3s, with the unit's environment.
set -euo pipefail

# k3s would otherwise start on whatever address the interface has, or fail for want of one.
IFS=, read -ra addresses <<<"$NODE_IPS"
for address in "${addresses[@]}"; do
  until [[ -n $(ip -oneline address show dev "$NODE_INTERFACE" to "$address" 2>/dev/null) ]]; do
    if ((SECONDS >= 60)); then
      echo "$NODE_INTERFACE has not got the address $address within 60 s" >&2
      exit 1
    fi
    sleep 0.5
  done
done

# The kubelet keeps the first three resolvers, whether or not pods can reach them. They cannot reach
# the host's loopback or link-local addresses, nor IPv6 ones from an IPv4 cluster.
resolvers=$({ cat /run/systemd/resolve/resolv.conf /etc/resolv.conf 2>/dev/null || true; } |
  awk '$1 == "nameserver" && $2 ~ /^[0-9.]+$/ && $2 !~ /^(0|127|169\.254)\./ && !seen[$2]++ && ++n <= 3 { printf "%s,", $2 }')
IFS=, read -ra chosen <<<"${resolvers:-$FALLBACK_RESOLVERS}"
mkdir -p /etc/rancher/k3s
printf 'nameserver %s\n' "${chosen[@]}" >/etc/rancher/k3s/resolv.conf
