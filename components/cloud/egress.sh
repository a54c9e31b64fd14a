#!/usr/bin/env bash
# ROUTER RESOLVER...
# In the user data of a server without a public address, to run at every boot. Hetzner's DHCP gives such a server
# neither a default route nor resolvers. It can install nothing, and link/up.sh takes the route over later.
set -euo pipefail
ROOT=${HETZNER_K3S_ROOT:-}
router=$1 resolvers=("${@:2}") mark=$ROOT/var/lib/hetzner-k3s/resolvers

fail() {
  echo "error: $*" >&2
  exit 1
}

# Once, so that a set-up script can choose others.
if [[ ! -e $mark ]]; then
  if [[ -d $ROOT/run/systemd/resolve ]]; then
    mkdir -p "$ROOT/etc/systemd/resolved.conf.d"
    printf '[Resolve]\nDNS=%s\n' "${resolvers[*]}" >"$ROOT/etc/systemd/resolved.conf.d/hetzner-k3s.conf"
    systemctl restart systemd-resolved
  else
    # resolvconf would write through its link again.
    rm -f "$ROOT/etc/resolv.conf"
    printf 'nameserver %s\n' "${resolvers[@]}" >"$ROOT/etc/resolv.conf"
  fi
  install -D -m 644 /dev/null "$mark"
fi

# The router is on no link until DHCP has answered.
until routes=$(ip -4 route show default) && [[ $routes == *"via $router "* ]] || ip route replace default via "$router" 2>/dev/null; do
  ((SECONDS < 120)) || fail "the Network's router $router is on no link after 120 s, so there is no way to the internet"
  sleep 1
done
