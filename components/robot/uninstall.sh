#!/usr/bin/env bash
# hetzner-k3s-uninstall [OWNER]
# Takes this host out of its cluster: stops k3s, its containers and the mesh, and removes their
# credentials and the firewall. The system, its SSH keys, local volumes and etcd's data stay.
# A foreign host also loses the SSH keys that the cluster added, and gets its earlier sysctls back.
# Given OWNER, it does nothing unless the host is still that owner's.
# Most of what it removes need not exist, so it goes on after an error, but for those that could cost data.
set -uo pipefail
shopt -s nullglob
ROOT=${HETZNER_K3S_ROOT:-}
export PATH=$PATH:$ROOT/usr/sbin:$ROOT/sbin
state=$ROOT/var/lib/hetzner-k3s
data=$ROOT/var/lib/rancher/k3s
# In the names of the chains of kube-proxy, the network policies and the CNIs.
OURS='KUBE-|CNI-|FLANNEL|flanneld|CILIUM'
# A foreign host may have other containers that use CNI. cbr0 is flannel's network.
cni_files=("$ROOT/var/lib/cni")
if [[ -e $state/foreign ]]; then
  OURS=${OURS/CNI-/cbr0}
  cni_files=("$ROOT"/var/lib/cni/{flannel,networks/cbr0,results/{cbr0,cilium}-*})
fi

fail() {
  echo "error: $*" >&2
  exit 1
}

remove_units() {
  local unit
  for unit; do systemctl disable --quiet --now "$unit" 2>/dev/null; done
}

end_tree() {
  local children child
  children=$(pgrep --parent "$1")
  for child in $children; do end_tree "$child"; done
  kill -KILL "$1" 2>/dev/null
}

# The root is always among them, so a list without it is none.
list_mounts() {
  mounts=$(findmnt --raw --noheadings --output TARGET) && grep -qx / <<<"$mounts" && return
  fail "findmnt did not list what is mounted, so no folder that may hold a volume was removed. Run this again."
}

if (($# > 0)); then
  [[ -e $state/owner ]] || exit 0
  owner=$(cat "$state/owner") || fail "whose node this host is cannot be read, so nothing was removed"
  [[ $owner == "$1" ]] || exit 0
fi

remove_units hetzner-k3s-update.{timer,service} hetzner-k3s-activate k3s k3s-agent
for unit in k3s k3s-agent; do
  running=$(systemctl show "$unit" --property ActiveState --value)
  [[ $running == inactive || $running == failed ]] || fail "$unit could not be stopped, so its files stay. See \`systemctl status $unit\`."
done
# Containers outlive the unit. Those of another containerd are none of ours.
shims=$(pgrep --full 'containerd-shim.* /run/k3s/containerd/')
for shim in $shims; do end_tree "$shim"; done
list_mounts
grep -E '^(/run/k3s|/run/netns/cni-|/var/lib/kubelet/)' <<<"$mounts" | sort -r | while read -r target; do
  printf -v target %b "$target"
  # Ours have no process any more.
  users=""
  [[ $target != /run/netns/* || ! -e $state/foreign ]] || users=$(ip netns pids "${target##*/}")
  [[ -n $users ]] || umount --lazy "$target"
done
for link in cni0 flannel.1 flannel-v6.1 cilium_host cilium_vxlan cilium_wg0 kube-ipvs0; do ip link delete "$link" 2>/dev/null; done
for table in ip{,6}\ {kube-proxy,flannel}; do nft "delete table $table" 2>/dev/null; done
# k3s brings its own iptables, for hosts that have none. A list that is cut short must not be written back.
for tables in iptables ip6tables; do
  rules=$(PATH=$PATH:$data/data/current/bin/aux "$tables-save" 2>/dev/null) || continue
  [[ $rules =~ $OURS ]] || continue
  grep -vE "$OURS" <<<"$rules" | PATH=$PATH:$data/data/current/bin/aux "$tables-restore" ||
    echo "Kubernetes's $tables rules stay until the next boot" >&2
done

for folder in "$state"/mesh/*; do
  name=${folder##*/}
  remove_units hetzner-k3s-mesh-{follow,hub,guard}@"$name" "wg-quick@$name"
  sed -n 's/^RANGE=//p' "$folder/environment" | xargs -n 1 ip route delete metric 4096 unreachable
  rm -f "$ROOT/etc/wireguard/$name".{conf,conf.sync,key,key.next}
done
if [[ -e $state/access ]]; then
  name=$(cat "$state/access")
  remove_units "wg-quick@$name" hetzner-k3s-rules@access
  nft delete table inet hetzner_k3s_access 2>/dev/null
  rm -rf "$ROOT/etc/wireguard/$name".{conf,conf.sync,key} "$ROOT/etc/systemd/system/wg-quick@$name.service.d"
fi
rm -f "$ROOT/etc/ssh/sshd_config.d/00-hetzner-k3s.conf"
# On a Robot server that the stack installed, those keys may be the only ones that its owner has.
if [[ -e $state/foreign ]]; then
  keys=$(getent passwd | awk -F: -v root="$ROOT" '{ print root $6 "/.ssh/authorized_keys" }')
  xargs -d '\n' grep -ls ' hetzner-k3s-managed$' <<<"$keys" | xargs -rd '\n' sed -i --follow-symlinks '/ hetzner-k3s-managed$/d'
  [[ ! -s $state/sysctls ]] || sysctl --quiet --ignore --load "$state/sysctls"
fi
# The VLAN keeps its address until the next boot, in case it had it before.
remove_units hetzner-k3s-link hetzner-k3s-address hetzner-k3s-firewall
nft delete table inet hetzner_k3s 2>/dev/null

# Without the token, the datastore gives no Secret away. With it, a mistake can still be undone.
printf -v now '%(%Y%m%dT%H%M%S)T' -1
[[ ! -e $data/server/db ]] || mv "$data/server/db" "$data/db-removed-$now" ||
  fail "etcd's data could not be set aside, so k3s's files stay. Move $data/server/db away, and run this again."
grep -s . "$state/k3s/placed" | while IFS= read -r path; do
  mv "$ROOT$path.before-hetzner-k3s" "$ROOT$path" 2>/dev/null || rm -f "$ROOT$path"
done
rm -f "$ROOT"/etc/{sysctl.d/zz-hetzner-k3s.conf,apt/apt.conf.d/99hetzner-k3s,needrestart/conf.d/hetzner-k3s.conf}
for tool in kubectl crictl ctr; do
  target=$(readlink "$ROOT/usr/local/bin/$tool")
  [[ $target != k3s ]] || rm "$ROOT/usr/local/bin/$tool"
done
# Nothing is deleted under a mount that is left: that could be a volume.
list_mounts
if [[ $'\n'$mounts == *$'\n'/var/lib/kubelet/* ]]; then
  echo "a volume is still mounted below /var/lib/kubelet, so that folder stays" >&2
else
  rm -rf --one-file-system "$ROOT/var/lib/kubelet"
fi
rm -rf --one-file-system "$data"/{agent,server,data} "$data"/before-restore-*/{tls,cred} "$ROOT"/etc/rancher/{k3s,node} \
  "$ROOT"/etc/systemd/system/{k3s,k3s-agent}.service{,.d} "$ROOT"/etc/systemd/system/hetzner-k3s-* \
  "$ROOT"/usr/local/{bin/k3s,lib/hetzner-k3s} "${cni_files[@]}" "$state"
systemctl daemon-reload
rm -f "$ROOT/usr/local/sbin/hetzner-k3s-uninstall"
