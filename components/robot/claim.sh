#!/usr/bin/env bash
# Records whose node this host is, and leaves the script that undoes all later steps.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"

begin_step "$@"
write_file 755 "$ROOT/usr/local/sbin/hetzner-k3s-uninstall" <"$HERE/robot/uninstall.sh"
write_file 644 "$STATE/owner" <<<"${SETTING[owner]}"
[[ ! -v SETTING[foreign] ]] || touch "$STATE/foreign"
if [[ -v SETTING[addAddress] ]]; then
  write_file 644 "$STATE/address" <<<"ADDRESS=${SETTING[addAddress]}"
  install_unit hetzner-k3s-address.service <"$HERE/robot/address.service"
  systemctl enable --quiet --now hetzner-k3s-address
fi
echo '{}'
