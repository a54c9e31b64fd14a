#!/usr/bin/env bash
# Makes a host the Network's NAT, its bastion, the way to its private control planes' API, and the end of the peers' tunnel.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=../access/tunnel.sh
source "$HERE/access/tunnel.sh"

HAPROXY=$ROOT/etc/haproxy/haproxy.cfg

about_gateway() { jq -r -L "$HERE/gateway" "include \"forward\"; $1" "$SETTINGS"; }

forward() {
  local rules
  rules=$(about_gateway rules)
  load_table gateway <<<"$rules"
  write_file 644 "$ROOT/etc/sysctl.d/90-hetzner-k3s-gateway.conf" <<<'net.ipv4.ip_forward = 1'
  sysctl --quiet --write net.ipv4.ip_forward=1
}

# A rule in nftables could not pass over a control plane that is down.
serve_api() {
  local count
  count=$(about_gateway '.apiServers | length')
  if [[ $count == 0 ]]; then
    [[ ! -e $HAPROXY ]] || systemctl disable --quiet --now haproxy
    return
  fi
  need haproxy
  about_gateway haproxy >"$SCRATCH/haproxy.cfg"
  # One that does not start would take the API from everyone.
  haproxy -c -q -f "$SCRATCH/haproxy.cfg" >&2 || fail "HAProxy refuses its new configuration, so it keeps the earlier one."
  write_file 644 "$HAPROXY" <"$SCRATCH/haproxy.cfg"
  systemctl enable --quiet haproxy
  systemctl reload-or-restart haproxy
}

begin_step "$@"
admit_many_logins
# First, so that nothing else that fails keeps a removed peer in.
apply_access
forward
serve_api
jq -n --arg accessKey "$ACCESS_KEY" '{$accessKey} | map_values(select(. != ""))'
