#!/usr/bin/env bash
# enter NETWORK COMMAND...
# Runs COMMAND inside the lab whose folder holds this file, on the machine that NETWORK names.
set -euo pipefail
folder=${0%/*}
namespaces=/proc/$(<"$folder/pid")/ns
exec nsenter --mount="$namespaces/mnt" --pid="$namespaces/pid_for_children" \
  nsenter --net="$folder/netns/$1" env --chdir="$PWD" "${@:2}"
