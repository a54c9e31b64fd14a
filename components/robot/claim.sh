#!/usr/bin/env bash
# Records whose node this host is, and leaves the script that undoes all later steps.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"

begin_step "$@"
need jq
write_file 755 /usr/local/sbin/hetzner-k3s-uninstall <"$HERE/robot/uninstall.sh"
write_file 644 "$STATE/owner" < <(setting .owner)
echo '{}'
