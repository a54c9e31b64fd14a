#!/usr/bin/env bash
# Runs over a connection that is pinned to the throwaway host key from the server's user data.
# Prints the host's own key, to which every later connection is pinned.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
NODE=$1

wait_for 600 "cloud-init has finished" 'cloud-*' test -e /run/cloud-init/result.json

# Given any host key, cloud-init makes none itself.
key=/etc/ssh/ssh_host_ed25519_key
[[ -e $key ]] || ssh-keygen -q -t ed25519 -N '' -f "$key" </dev/null
systemctl try-reload-or-restart ssh.service

# The next step deletes the throwaway key. This one must stay possible until its result is stored.
mkdir -p "$STATE"
touch "$STATE/first-contact"
sync "$key" "$key.pub" "$STATE/first-contact"
read -r type blob _ <"$key.pub"
printf '{"hostKey": "%s %s"}\n' "$type" "$blob"
