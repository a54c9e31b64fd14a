#!/usr/bin/env bash
# Has a node accept packets for its pool's floating IPs, now and after each boot. Hetzner sends them to one node only.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/floating/lib.sh"

begin_step "$@"
addresses=$(jq -r '.addresses | to_entries[] | "\(.key) \(.value)/\(if .value | contains(":") then 128 else 32 end)"' "$SETTINGS")
while read -r name address; do
  earlier=$(recall "$FLOATING/$name.address" "$address")
  [[ $earlier == "$address" ]] || drop_address "$earlier"
  write_file 644 "$FLOATING/$name.address" <<<"$address"
done <<<"$addresses"
apply_floating_ips
install_unit hetzner-k3s-floating-ips.service <"$HERE/floating/floating-ips.service"
systemctl enable --quiet hetzner-k3s-floating-ips
echo '{}'
