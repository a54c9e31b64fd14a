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
}

# ask_peers QUERY JQ_ARGUMENTS...
ask_peers() { jq -nrcS -L "$HERE/mesh" "include \"peers\"; input | $1" "${@:2}" "$PEERS"; }

# Makes the configuration, and the interface if it is up, match the list.
apply_peers() {
  local config hubs others
  config=$(ask_peers 'config($self[0]; $key)' --slurpfile self "$MESH/self.json" --rawfile key "$KEY")
  write_file 600 "$CONFIG" <<<"$config"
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
  fi
}

# edit_peers QUERY JQ_ARGUMENTS...
edit_peers() (
  local edited before
  exec 8<"$MESH"
  flock -w 60 8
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
