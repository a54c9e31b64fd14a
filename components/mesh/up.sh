#!/usr/bin/env bash
# Brings one member's tunnel up, and prints its public key. The private key never leaves the host.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=../host/setup.sh
source "$HERE/host/setup.sh"
# shellcheck source=peers.sh
source "$HERE/mesh/peers.sh"
# shellcheck source=../access/tunnel.sh
source "$HERE/access/tunnel.sh"

record_self() {
  local self wanted held environment
  self=$(jq --arg name "$NODE" '{name: $name, addresses, port, mtu} + ({keepalive} | map_values(values))' "$SETTINGS")
  if [[ -e $MESH/self.json ]]; then
    wanted=$(jq -c '{name, addresses}' <<<"$self")
    held=$(jq -nc 'input | {name, addresses}' "$MESH/self.json")
    [[ $held == "$wanted" ]] || fail "this host is in the mesh as $held, and cannot be renamed or" \
      "renumbered. Put the name and addresses back, or use another interface."
  elif [[ -e $CONFIG || -e $ROOT/sys/class/net/$INTERFACE ]]; then
    fail "the interface $INTERFACE belongs to something else. Give the mesh another interface name."
  fi
  write_file 644 "$MESH/self.json" <<<"$self"
  environment=$(jq -r '"RANGE=\(.cidrs | join(" "))", "ROSTER_PORT=\(.rosterPort)",
    "ADDRESS=\(.addresses[] | select(contains(":") | not) | split("/")[0])"' "$SETTINGS")
  write_file 644 "$MESH/environment" <<<"$environment"
}

new_key() {
  local key
  key=$(wg genkey)
  write_file 600 "$1" <<<"$key"
}

# A next key is not used until rotate.sh says so.
make_keys() (
  local wanted=${SETTING[keyGeneration]:-0} held
  lock_mesh
  if [[ ! -s $KEY ]]; then
    write_file 644 "$MESH/key-generation" <<<"$wanted"
    new_key "$KEY"
  fi
  held=$(recall "$MESH/key-generation" 0)
  if ((held < wanted)); then
    write_file 644 "$MESH/next-key-generation" <<<"$wanted"
    [[ -s $NEXT_KEY ]] || new_key "$NEXT_KEY"
  else
    rm -f "$NEXT_KEY"
  fi
)

# The hubs may all be new, and then know only the key that is printed.
hurry_switch() (
  lock_mesh
  [[ ! -e $NEXT_KEY ]] || use_next_key
)

print_keys() (
  local key previous=""
  lock_mesh
  key=$(wg pubkey <"$KEY")
  if [[ -e $NEXT_KEY ]]; then
    previous=$key
    key=$(wg pubkey <"$NEXT_KEY")
  fi
  jq -c --arg publicKey "$key" --arg previousKey "$previous" --arg accessKey "$ACCESS_KEY" \
    '{$publicKey, $previousKey, keyGeneration, $accessKey} | map_values(values | select(. != ""))' "$SETTINGS"
)

seed_peers() {
  local generation held edit=.
  [[ -e $PEERS ]] || write_file 644 "$PEERS" <<<'{"members": {}}'
  touch "$MESH/unapplied"
  generation=$(jq -r '.generation // empty' "$ONCE")
  if [[ -n $generation ]]; then
    held=$(recall "$MESH/generation" "$generation")
    if [[ $held == "$generation" ]]; then edit='seeded($once[0].hubs)'; else edit='reseeded($once[0].hubs)'; fi
    [[ $held == "$generation" ]] || hurry_switch
  fi
  edit_peers "$edit" --slurpfile once "$ONCE"
  [[ -z $generation ]] || write_file 644 "$MESH/generation" <<<"$generation"
}

start_services() {
  local units=("hetzner-k3s-mesh-guard@$INTERFACE" "wg-quick@$INTERFACE") follower=hetzner-k3s-mesh-follow@$INTERFACE
  write_file 644 "$UNITS/hetzner-k3s-mesh-guard@.service" <"$HERE/mesh/guard.service"
  write_file 644 "$UNITS/hetzner-k3s-mesh-follow@.service" <"$HERE/mesh/follow.service"
  if [[ ${SETTING[hub]} == true ]]; then
    write_file 644 "$UNITS/hetzner-k3s-mesh-hub@.service" <"$HERE/mesh/hub.service"
    units+=("hetzner-k3s-mesh-hub@$INTERFACE")
  fi
  # It also has systemd read them.
  systemctl enable --quiet "${units[@]}" "$follower"
  wait_for 15 "the tunnel $INTERFACE is up" "wg-quick@$INTERFACE" timeout 60 systemctl start "${units[@]}"
  ip link set "$INTERFACE" mtu "${SETTING[mtu]}"
  systemctl restart "$follower"
}

begin_step "$@"
need curl wg-quick:wireguard-tools ip:iproute2
[[ ${SETTING[hub]} == false ]] || need busybox
# First, so that nothing else that fails keeps a removed peer in.
apply_access
set_up_host

open_mesh "${SETTING[interface]}"
record_self
make_keys
seed_peers
start_services
print_keys
