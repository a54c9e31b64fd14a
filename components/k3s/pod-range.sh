# shellcheck shell=bash
# A Node that registers again, as after a restore, gets another part of the pod CIDR. flannel's bridge keeps the earlier one,
# so no new pod starts there, and those that run have addresses which are routed elsewhere.
# shellcheck disable=SC2016 # jq's variables

follow_pod_range() {
  local flannel bridge node earlier now pods namespace name
  [[ -e $ROOT/sys/class/net/cni0 ]] || return 0
  flannel=$(jq 'has("flannel-iface")' "$K3S_CONFIG/config.yaml")
  [[ $flannel == true ]] || return 0
  bridge=$(ip -4 -json address show dev cni0)
  node=$(as_kubelet get node "$NODE" --output json)
  earlier=$(ask 'ranges::earlier($bridge)' --argjson bridge "$bridge" <<<"$node")
  [[ -n $earlier ]] || return 0
  pods=$(as_kubelet get pods --all-namespaces --field-selector "spec.nodeName=$NODE" --output json |
    ask 'ranges::pods_in($earlier)' --arg earlier "$earlier")
  warn "$NODE has another pod CIDR than ${earlier}0/24 now, so its bridge and the pods with such addresses are recreated"
  while read -r namespace name && [[ -n $name ]]; do
    as_kubelet --namespace "$namespace" delete pod "$name" --ignore-not-found --wait=false >&2
  done <<<"$pods"
  # A route to the node that had this CIDR before would come ahead of the new bridge's.
  now=$(ask ranges::current <<<"$node")
  ip -4 route flush exact "$now"
  # Last, since it is what shows that this is still to be done.
  ip link delete cni0
}
