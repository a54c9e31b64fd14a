#!/usr/bin/env bash
# Ends only once the node's volumes are mounted. k3s starts after it, since pods would otherwise write to the disk below.
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/volume/lib.sh"

mount_all() {
  local mounts name path
  mounts=$(recall "$MOUNTS")
  while read -r name path; do
    [[ -e $VOLUMES/$name.device ]] || continue
    open_recorded "$name"
    [[ -e $DISK ]] || fail "k3s waits for the volume $name. Attach it, or run \`pulumi up --refresh\`."
    mount_volume "$name" "$path"
  done <<<"$mounts"
}

open_host
said=""
while true; do
  attempt with_volumes mount_all
  ((STATUS != 0)) || break
  [[ $OUTPUT == "$said" ]] || show_output
  said=$OUTPUT
  sleep 1
done
