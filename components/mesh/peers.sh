# shellcheck shell=bash
# Keeps a member's peer list, which peers.jq describes, and the interface in step with it.
# shellcheck disable=SC2016 # jq's variables

# open_mesh INTERFACE
open_mesh() {
  INTERFACE=$1
  MESH=$STATE/mesh/$INTERFACE
  PEERS=$MESH/public/roster.json
  CONFIG=$ROOT/etc/wireguard/$INTERFACE.conf
  KEY=$ROOT/etc/wireguard/$INTERFACE.key
  NEXT_KEY=$KEY.next
}

# ask_peers QUERY JQ_ARGUMENTS...
ask_peers() { jq -nrcS -L "$HERE/mesh" "include \"peers\"; input | $1" "${@:2}" "$PEERS"; }

# greet ADDRESS...
# A packet with content that gets no answer starts a new handshake.
greet() {
  local address
  for address; do { echo >"/dev/udp/$address/9"; } 2>/dev/null || true; done
}

greet_all() {
  local addresses
  addresses=$(ask_peers 'ipv4_of_others($self[0].name)' --slurpfile self "$MESH/self.json")
  # shellcheck disable=SC2086 # several addresses
  greet $addresses
}

use_next_key() {
  touch "$MESH/unapplied" "$MESH/ungreeted"
  mv "$NEXT_KEY" "$KEY"
  mv "$MESH/next-key-generation" "$MESH/key-generation"
}

switch_if_told() {
  local told next
  [[ -e $NEXT_KEY ]] || return 0
  told=$(ask_peers 'key_to_use($self[0].name)' --slurpfile self "$MESH/self.json")
  next=$(wg pubkey <"$NEXT_KEY")
  [[ $told != "$next" ]] || use_next_key
}

# Makes the configuration, and the interface if it is up, match the list.
apply_peers() {
  local config hubs others switched
  switch_if_told
  switched=$(recall "$MESH/switched")
  config=$(ask_peers 'config($self[0]; $key; $switched)' --slurpfile self "$MESH/self.json" --rawfile key "$KEY" --arg switched "$switched")
  write_file 600 "$CONFIG" <<<"$config"
  ask_peers 'awaited_keys($self[0].name; $switched)' --slurpfile self "$MESH/self.json" --arg switched "$switched" >"$SCRATCH/awaited"
  write_file 644 "$MESH/awaited" <"$SCRATCH/awaited"
  switched=$(ask_peers 'peers[].nextKey // empty | select(inside($switched))' --arg switched "$switched")
  write_file 644 "$MESH/switched" <<<"$switched"
  hubs=$(ask_peers 'hubs($self[0])' --slurpfile self "$MESH/self.json")
  write_file 644 "$MESH/hubs" <<<"$hubs"
  others=$(ask_peers 'to_greet($self[0])' --slurpfile self "$MESH/self.json")
  write_file 644 "$MESH/greet" <<<"$others"

  # Never a restart: that would delete the interfaces that others have built on this one.
  if [[ -e $ROOT/sys/class/net/$INTERFACE ]]; then
    config=$(sed -E '/^(Address|MTU|Table) =/d' "$CONFIG")
    # In /etc/wireguard, since Ubuntu's AppArmor profile lets wg read nothing else.
    write_file 600 "$CONFIG.sync" <<<"$config"
    wg syncconf "$INTERFACE" "$CONFIG.sync"
    [[ ! -e $MESH/ungreeted ]] || greet_all
  fi
  rm -f "$MESH/ungreeted"
}

# For a subshell, with which the lock goes.
lock_mesh() {
  exec 8<"$MESH"
  flock -w 60 8
}

# edit_peers QUERY JQ_ARGUMENTS...
edit_peers() (
  local edited before
  lock_mesh
  edited=$(ask_peers "$@")
  before=$(stat -c %Y "$PEERS")
  write_file 644 "$PEERS" <<<"$edited"
  if [[ $CHANGED == true ]]; then
    # The web server's ETag is the time in seconds and the size, so the time must never repeat.
    touch -d "@$((before < EPOCHSECONDS ? EPOCHSECONDS : before + 1))" "$PEERS"
    touch "$MESH/unapplied"
  fi
  if [[ -e $MESH/unapplied ]]; then
    apply_peers
    rm "$MESH/unapplied"
  fi
)

# Asks the hub at an address for its list, unless it is the one last seen. A hub that does not answer is passed over.
pull_peers() {
  local status port seen=$SCRATCH/$1.etag
  port=$(sed -n 's/^ROSTER_PORT=//p' "$MESH/environment")
  [[ -e $seen ]] || : >"$seen"
  status=$(curl --silent --noproxy '*' --connect-timeout 2 --max-time 30 --write-out '%{http_code}' \
    --etag-compare "$seen" --etag-save "$seen.new" --output "$SCRATCH/peers.json" \
    "http://$1:$port/roster.json") || return 0
  [[ $status == 200 ]] || return 0
  edit_peers 'merged($other[0])' --slurpfile other "$SCRATCH/peers.json"
  mv "$seen.new" "$seen"
}

# For steps that decide something from the list. Sets OWNER.
open_hub() {
  local hubs hub
  OWNER=${SETTING[owner]:-stack}
  open_mesh "${SETTING[interface]}"
  hubs=$(<"$MESH/hubs")
  for hub in $hubs; do pull_peers "$hub"; done
}
