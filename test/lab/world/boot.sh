#!/usr/bin/env bash
# boot.sh LAB_FOLDER HOST_FOLDER NAME TOOLS NODE [OPTION]...
# Becomes the container of one host.
set -euo pipefail
lab=$1 host=$2 name=$3 tools=$4 node=$5

while read -r group; do
  mkdir "$group/$name-$$"
  echo $$ >"$group/$name-$$/cgroup.procs"
done <"$lab/cgroups"

export SYSTEMD_NSPAWN_API_VFS_WRITABLE=network
exec systemd-nspawn --boot --quiet --directory "$host/root" --machine "$name" --register=no --keep-unit \
  --capability=all --drop-capability=CAP_SYS_MODULE,CAP_SYS_TIME --network-namespace-path="$lab/netns/$name" \
  --resolv-conf=off --timezone=off --link-journal=no --console=pipe --bind=/dev/net/tun \
  --bind-ro="$tools:/opt/lab/tools" --bind-ro="$lab/js:/opt/lab/js" --bind-ro="$node:/opt/lab/node" "${@:6}"
