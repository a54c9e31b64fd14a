#!/usr/bin/env bash
# Puts a host on a private network for good, and prints its interface and address there.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
# shellcheck source=../host/setup.sh
source "$HERE/host/setup.sh"

# A VLAN interface that the host has already is kept, and so is its address.
find_vlan() {
  local vlan subnet held
  vlan=$(setting .vlan) subnet=$(setting .subnet)
  parent=$(ip -json route show default | jq -r '.[0].dev // empty')
  [[ -n $parent ]] || fail "this host has no IPv4 default route, so the VLAN's parent interface is unknown"
  interface=$(ip -details -json link show | jq -r --argjson vlan "$vlan" 'first(.[]
    | select((.linkinfo | .info_kind == "vlan" and .info_data.id == $vlan) or (.ifname | endswith(".\($vlan)"))).ifname)')
  if [[ -z $interface ]]; then
    interface=$parent.$vlan
    ((${#interface} <= 15)) || interface=vlan$vlan
    return
  fi
  held=$(ip -4 -json address show dev "$interface" | jq -r 'first(.[].addr_info[].local)')
  [[ -n $held && -z $(ip -oneline address show dev "$interface" to "$address") ]] || return 0
  [[ $(setting .keepAddress) == true ]] ||
    fail "$interface has the address $held, and the spec says $address. Set privateIp to $held, or remove it."
  address=$(ip -4 -json address show dev "$interface" to "$subnet" | jq -r 'first(.[].addr_info[].local // empty)')
  [[ -n $address ]] ||
    fail "$interface has the address $held, outside the vSwitch's $subnet. Remove it, or give the vSwitch that range (network.vSwitch.cidr)."
}

begin_step "$@"
need jq ip:iproute2
set_up_host

address=$(setting .address) interface=$(setting '.interface // empty') parent=""
if [[ $(setting .vlan) != null ]]; then
  find_vlan
else
  # Hetzner's own DHCP client for this interface would set another MTU, and race with the renaming.
  [[ -L /etc/systemd/system/hc-net-ifup@.service ]] || systemctl mask --quiet hc-net-ifup@.service
fi

write_file 644 "$STATE/link" < <(jq -r --arg interface "$interface" --arg parent "$parent" --arg address "$address" '
  {INTERFACE: $interface, PARENT: $parent, ADDRESS: "\($address)/\(.subnet // "/32" | split("/")[1])",
   MAC: .mac, VLAN: .vlan, SUBNET: .subnet, RANGE: .range, GATEWAY: .gateway, MTU: .mtu}
  | to_entries[] | "\(.key)=\(.value // "" | @sh)"' <<<"$SETTINGS")
write_file 755 /usr/local/lib/hetzner-k3s/link-up.sh <"$HERE/link/up.sh"
install_unit "$HERE/link/link.service" hetzner-k3s-link.service
# Not by a restart of the unit, which would restart k3s too.
wait_for 120 "$interface has its address" "" /usr/local/lib/hetzner-k3s/link-up.sh
systemctl enable --quiet --now hetzner-k3s-link
jq -n --arg interface "$interface" --arg address "$address" '{interface: $interface, address: $address}'
