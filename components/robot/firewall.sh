#!/usr/bin/env bash
# The host firewall. `try` loads new rules for a short while, `keep` makes them last, which takes a
# new connection through them, and `show` prints what is in force.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"

RULES=$STATE/firewall.nft
UNDO=hetzner-k3s-firewall-undo
# Declaring the table first makes deleting it safe, and one file is one transaction.
CLEAR=$'table inet hetzner_k3s\ndelete table inet hetzner_k3s'

try() {
  local public
  need nft:nftables
  public=$({ ip -json -4 route show default && ip -json -6 route show default; } | jq -rs '[.[][].dev // empty] | unique | map(tojson) | join(", ")')
  [[ -n $public ]] || fail "this host has no default route, so its public interface is unknown"
  printf 'define public = { %s }\n%s\n%s\n' "$public" "$CLEAR" "$(input .ruleset)" | write_file 600 "$RULES.new"
  nft --check --file "$RULES.new"
  [[ -e $RULES ]] || write_file 600 "$RULES" <<<"$CLEAR"
  systemctl stop "$UNDO.timer" 2>/dev/null || true
  systemd-run --quiet --collect --unit "$UNDO" --on-active "$(setting .seconds)" --timer-property AccuracySec=1s \
    "$(command -v nft)" --file "$RULES"
  nft --file "$RULES.new"
}

keep() {
  systemctl stop "$UNDO.timer" 2>/dev/null || true
  mv "$RULES.new" "$RULES"
  nft --file "$RULES"
  install_unit "$HERE/robot/firewall.service" hetzner-k3s-firewall.service
  systemctl enable --quiet --now hetzner-k3s-firewall
}

remove() {
  [[ -e $RULES ]] || return 0
  systemctl disable --quiet --now hetzner-k3s-firewall 2>/dev/null || true
  nft --file - <<<"$CLEAR"
  rm "$RULES"
}

begin_step "$@"
action=$(setting .action)
[[ $action == show ]] || "$action"
in_force=$(nft --stateless list table inet hetzner_k3s 2>/dev/null && systemctl is-enabled hetzner-k3s-firewall) || true
sha256sum <<<"$in_force" | jq -R '{digest: .[:16]}'
