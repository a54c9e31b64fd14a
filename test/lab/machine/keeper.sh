#!/usr/bin/env bash
# keeper.sh FOLDER COMMAND...
# Runs COMMAND in new namespaces, and cleans up after it. COMMAND ends when its input does, so the
# lab goes with whatever started it, however that ends. The kernel then ends every process in the
# namespaces and drops their mounts and interfaces, which leaves the cgroups and FOLDER.
set -euo pipefail
folder=$1
shift

cgroups=()
clean_up() {
  local group
  for group in "${cgroups[@]}"; do find "$group" -depth -type d -delete || true; done
  rm -rf --one-file-system "$folder"
}
trap clean_up EXIT
trap '' INT TERM HUP PIPE

# Each host's systemd needs a cgroup of its own, in the one or two hierarchies that systemd uses.
add_cgroup() {
  local own
  [[ -n $1 ]] || return 0
  own=$(sed -n "s/^[0-9]*:$2://p" /proc/self/cgroup)
  mkdir "$1$own/${folder##*/}"
  cgroups+=("$1$own/${folder##*/}")
}
add_cgroup "$(findmnt --noheadings --first-only --output TARGET --types cgroup2 || true)" ""
add_cgroup "$(findmnt --noheadings --first-only --output TARGET --types cgroup --options name=systemd || true)" name=systemd
printf '%s\n' "${cgroups[@]}" >"$folder/cgroups"

# The shell is the namespace's first process, and collects its orphans.
env --default-signal unshare --mount --net --pid --fork --kill-child --mount-proc bash -c '"$@"; exit' lab "$@" <&0 &
echo $! >"$folder/pid"
wait $!
