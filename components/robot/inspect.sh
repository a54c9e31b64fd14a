#!/usr/bin/env bash
# Prints what a host is like, as lines of NAME VALUE. It changes nothing, and so needs nothing installed.
set -euo pipefail
ROOT=${HETZNER_K3S_ROOT:-}
export LC_ALL=C PATH=$PATH:$ROOT/usr/sbin:$ROOT/sbin

# tell NAME COMMAND...
tell() {
  local value
  value=$("${@:2}")
  echo "$1 $value"
}

k3s=absent
if [[ -e $ROOT/usr/local/bin/k3s || -e $ROOT/var/lib/rancher/k3s/agent || -e $ROOT/var/lib/rancher/k3s/server/db ]]; then k3s=stopped; fi
for unit in k3s k3s-agent; do
  state=$(systemctl show "$unit" --property ActiveState --value)
  # One that is starting, or waits to start again, has its containers running.
  [[ $state == inactive || $state == failed ]] || k3s=running
done

echo "k3s $k3s"
tell machineId cat "$ROOT/etc/machine-id"
[[ ! -e $ROOT/var/lib/hetzner-k3s/owner ]] || tell owner cat "$ROOT/var/lib/hetzner-k3s/owner"
tell system sed -n 's/^ID=//p' "$ROOT/etc/os-release"
! command -v dpkg >/dev/null || tell architecture dpkg --print-architecture
[[ ! -e $ROOT/proc/cmdline ]] || tell cmdline cat "$ROOT/proc/cmdline"
tell routes ip -json -4 route show
tell routes ip -json -6 route show
ip -oneline -6 address show scope global -temporary -deprecated | while read -r _ _ _ address _; do
  echo "ipv6 ${address%/*}"
done
tell links ip -json -details link show
ss --no-header --listening --numeric --tcp --udp | while read -r protocol _ _ _ address _; do
  echo "listening $protocol $address"
done
