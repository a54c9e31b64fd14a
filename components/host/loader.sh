#!/usr/bin/env bash
# The text of every step's command: unpacks the step's files from the first line of standard input,
# and runs the one that $0 names. The rest of the input is left for it.
set -eo pipefail
dir=/usr/local/lib/hetzner-k3s/$(tr / - <<<"${0%.sh}")
mkdir -p "$dir"
read -r files
base64 -d <<<"$files" | tar -xzmC "$dir"
exec bash "$dir/$0" "$@"
