#!/usr/bin/env bash
# Puts a host on a private network for good, and prints its interface and address there.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=../host/setup.sh
source "$HERE/host/setup.sh"

NETPLAN=$ROOT/etc/netplan/90-hetzner-k3s.yaml

# address_on INTERFACE [CIDR]
# Prints its first IPv4 address, if it has one.
address_on() { ip -4 -json address show dev "$1" ${2:+to "$2"} | jq -nr 'input | first(.[].addr_info[]?.local // empty)'; }

# A VLAN interface that the host has already is kept, and so is its address.
find_vlan() {
  local vlan=${SETTING[vlan]} subnet=${SETTING[subnet]} held same
  parent=$(ip -json route show default | jq -nr 'input | .[0].dev // empty')
  [[ -n $parent ]] || fail "this host has no IPv4 default route, so the VLAN's parent interface is unknown"
  interface=$(ip -details -json link show | jq -nr --argjson vlan "$vlan" 'input | first(.[]
    | select((.linkinfo | .info_kind == "vlan" and .info_data.id == $vlan) or (.ifname | endswith(".\($vlan)"))).ifname)')
  if [[ -z $interface ]]; then
    interface=$parent.$vlan
    ((${#interface} <= 15)) || interface=vlan$vlan
    return
  fi
  held=$(address_on "$interface")
  same=$(address_on "$interface" "$address")
  [[ -n $held && -z $same ]] || return 0
  [[ ${SETTING[keepAddress]:-} == true ]] ||
    fail "$interface has the address $held, and the spec says $address. Set privateIp to $held, or remove it."
  address=$(address_on "$interface" "$subnet")
  [[ -n $address ]] ||
    fail "$interface has the address $held, outside the vSwitch's $subnet. Remove it, or give the vSwitch that CIDR (network.vSwitch.cidr)."
}

# On Hetzner's Ubuntu, cloud-init gives the interface to netplan, which would take its name, address and MTU back.
# Only a definition with the same ID overrides cloud-init's. Without one, ours has to sort before any that comes later.
tell_netplan() {
  local id=00-hetzner-k3s file text definition
  [[ -v SETTING[mac] ]] && command -v netplan >/dev/null || return 0
  for file in "$ROOT"/run/systemd/network/10-netplan-*.network; do
    text=$(recall "$file")
    [[ ${text,,} == *"macaddress=${SETTING[mac],,}"* ]] || continue
    id=${file##*/10-netplan-} id=${id%.network}
  done
  definition=$(jq --arg id "$id" '{network: {version: 2, ethernets: {($id): {
    match: {macaddress: .mac}, "set-name": .interface, optional: true, dhcp4: false, mtu, addresses: [.address + "/32"],
    routes: [{to: (.range, (select(.egress) | "0.0.0.0/0")), via: .gateway, "on-link": true}]}}}}' "$SETTINGS")
  write_file 600 "$NETPLAN" <<<"$definition"
  [[ $CHANGED == true ]] || return 0
  attempt netplan generate
  if ((STATUS != 0)); then
    # With a file that it refuses, the host would boot with no network at all.
    rm "$NETPLAN"
    show_output
    fail "netplan refuses the private interface beside the files in /etc/netplan, so it was taken out again. Correct them."
  fi
  # Unlike `netplan apply`, this leaves the other interfaces alone.
  networkctl reload || warn "systemd-networkd does not run on $NODE, so netplan's files have no effect yet"
}

begin_step "$@"
need ip:iproute2
set_up_host

address=${SETTING[address]} interface=${SETTING[interface]:-} parent=""
if [[ -v SETTING[vlan] ]]; then
  find_vlan
else
  # Hetzner's own DHCP client for this interface would set another MTU, and race with the renaming.
  [[ -L $UNITS/hc-net-ifup@.service ]] || systemctl mask --quiet hc-net-ifup@.service
fi

link=$(jq -r --arg interface "$interface" --arg parent "$parent" --arg address "$address" '
  {INTERFACE: $interface, PARENT: $parent, ADDRESS: "\($address)/\(.subnet // "/32" | split("/")[1])",
   MAC: .mac, VLAN: .vlan, SUBNET: .subnet, RANGE: .range, GATEWAY: .gateway, EGRESS: .egress, MTU: .mtu}
  | to_entries[] | "\(.key)=\(.value // "" | @sh)"' "$SETTINGS")
write_file 644 "$STATE/link" <<<"$link"
write_file 755 "$LIB/link-up.sh" <"$HERE/link/up.sh"
install_unit hetzner-k3s-link.service <"$HERE/link/link.service"
# Not by a restart of the unit, which would restart k3s too.
wait_for 120 "$interface has its address" "" "$LIB/link-up.sh"
tell_netplan
systemctl enable --quiet --now hetzner-k3s-link
jq -n --arg interface "$interface" --arg address "$address" '{$interface, $address}'
