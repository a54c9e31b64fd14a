# shellcheck shell=bash
# The tunnel of `access.peers`, as the step's setting `access` describes it. It follows step.sh.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../access/entrance.sh
source "$HERE/access/entrance.sh"

# Holds the interface's name while the tunnel is ours.
ACCESS=$STATE/access

about_access() { jq -r -L "$HERE/access" "include \"tunnel\"; .access | $1" "${@:2}" "$SETTINGS"; }

open_tunnel() {
  local interface=${SETTING[access.interface]} text
  local file=$ROOT/etc/wireguard/$interface
  [[ -e $ACCESS || (! -e $file.conf && ! -e $ROOT/sys/class/net/$interface) ]] ||
    fail "the interface $interface belongs to something else. Remove or rename it, since access.peers needs that name."
  need wg-quick:wireguard-tools
  write_file 644 "$ACCESS" <<<"$interface"
  admit_many_logins
  text=$(about_access rules)
  load_table access <<<"$text"
  # Without its rules, the tunnel stays down.
  install_unit "wg-quick@$interface.service.d/hetzner-k3s.conf" <<<$'[Service]\nExecStartPre=nft --file /var/lib/hetzner-k3s/access.nft'
  if [[ ! -s $file.key ]]; then
    text=$(wg genkey)
    write_file 600 "$file.key" <<<"$text"
  fi
  text=$(about_access 'config($key)' --rawfile key "$file.key")
  write_file 600 "$file.conf" <<<"$text"
  systemctl enable --quiet "wg-quick@$interface"
  wait_for 15 "the tunnel $interface is up" "wg-quick@$interface" timeout 60 systemctl start "wg-quick@$interface"
  # Never a restart: this step may have come through the tunnel.
  text=$(sed -E '/^(Address|MTU|Table) =/d' "$file.conf")
  write_file 600 "$file.conf.sync" <<<"$text"
  wg syncconf "$interface" "$file.conf.sync"
  ip address replace "${SETTING[access.address]}" dev "$interface"
  ACCESS_KEY=$(wg pubkey <"$file.key")
}

close_tunnel() {
  local interface
  interface=$(<"$ACCESS")
  stop_unit "wg-quick@$interface"
  systemctl disable --quiet "wg-quick@$interface"
  systemctl disable --quiet --now hetzner-k3s-rules@access 2>/dev/null || true
  nft delete table inet hetzner_k3s_access 2>/dev/null || true
  rm -f "$ROOT/etc/wireguard/$interface".{conf,conf.sync,key} "$UNITS/wg-quick@$interface.service.d/hetzner-k3s.conf" "$STATE/access.nft"
  systemctl daemon-reload
  rm "$ACCESS"
}

# Sets ACCESS_KEY to the tunnel's public key, or to nothing if there are no peers.
apply_access() {
  ACCESS_KEY=""
  if [[ -v SETTING[access.interface] ]]; then
    open_tunnel
  elif [[ -e $ACCESS ]]; then
    close_tunnel
  fi
}
