#!/usr/bin/env bash
# Runs before each start of k3s, with the unit's environment. It is copied out of the runtime, and needs nothing in it.
set -euo pipefail
ROOT=${HETZNER_K3S_ROOT:-}
state=$ROOT/var/lib/hetzner-k3s/k3s
etcd=$ROOT/var/lib/rancher/k3s/server/db/etcd
config=$ROOT/etc/rancher/k3s

fail() {
  echo "error: $*" >&2
  exit 1
}

[[ ! -e $state/restoring ]] ||
  fail "a restore was begun here and not finished. Put restore back into the spec, and run pulumi up."

# k3s would drop its data and join again, as a member that etcd counts on while its server is being deleted.
[[ ! -e $etcd/tombstone ]] ||
  fail "this control plane was removed from etcd, and stays down. If it is still wanted, replace it."

# The first control plane has no server to join, so without its data it would start a second, empty cluster.
if [[ ${NODE_ROLE:?} == server && -e $state/ran-version && ! -e $etcd/member/wal ]]; then
  grep -qs '"server"' "$config/config.yaml.d/10-entry.yaml" ||
    fail "this control plane has lost etcd's data, and will not bootstrap a new cluster. Replace it, or restore the data."
fi

# Around a rotation, only k3s can tell which token etcd's data needs. It exits over a wrong one, so each start tries the next.
choice=$config/config.yaml.d/15-token.yaml
rm -f "$choice"
if [[ -e $state/token-unsettled ]]; then
  tokens=$(jq -s 'map({token}) | .[:1] + (unique - .[:1])' "$config/config.yaml" "$state/token-unsettled")
  restarts=$(systemctl show k3s --property NRestarts --value)
  # k3s writes its token into this file, and exits if that is then newer than etcd's copy. It restores one that is missing.
  rm -f "$etcd/../../cred/passwd"
  other=$(jq --argjson restarts "$restarts" '.[$restarts % length | select(. > 0)]' <<<"$tokens")
  [[ -z $other ]] || install -m 600 /dev/stdin "$choice" <<<"$other"
fi

# k3s would otherwise start on whatever address the interface has, or fail for want of one.
IFS=, read -ra addresses <<<"${NODE_IPS:?}"
for address in "${addresses[@]}"; do
  until held=$(ip -oneline address show dev "${NODE_INTERFACE:?}" to "$address" 2>/dev/null) && [[ $held == *inet* ]]; do
    ((SECONDS < 60)) || fail "$NODE_INTERFACE has not got the address $address within 60 s"
    sleep 0.5
  done
done

# The kubelet keeps the first three resolvers, whether or not pods can reach them. They cannot reach
# the host's loopback or link-local addresses, and only IPv4 ones from every cluster.
resolvers=$({ cat "$ROOT/run/systemd/resolve/resolv.conf" "$ROOT/etc/resolv.conf" 2>/dev/null || true; } |
  awk '$1 == "nameserver" && $2 ~ /^[0-9.]+$/ && $2 !~ /^(0|127|169\.254)\./ && !seen[$2]++ && ++n <= 3 { printf "%s,", $2 }')
IFS=, read -ra chosen <<<"${resolvers:-${FALLBACK_RESOLVERS:?}}"
mkdir -p "$config"
printf 'nameserver %s\n' "${chosen[@]}" >"$config/resolv.conf"
