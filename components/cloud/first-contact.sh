#!/usr/bin/env bash
# Runs over a connection that is pinned to the throwaway host key from the server's user data.
# Prints the host's own key, to which every later connection is pinned.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
NODE=$1 ONCE=$3

# There is no jq yet, and cloud-init has brought Python.
read_once() { python3 -c "import json, sys; once = json.load(sys.stdin); print($1)" "${@:2}" <<<"$ONCE"; }

prefetch() {
  local architecture url file packages
  architecture=$(dpkg --print-architecture)
  url=$(read_once "once.get('downloads', {}).get(sys.argv[1], '')" "$architecture")
  file=$(prefetched "$url")
  # shellcheck disable=SC2016 # the inner shell's variables
  [[ -z $url ]] || systemd-run --quiet --collect --unit "$PREFETCH" --setenv "URL=$url" --setenv "FILE=$file" \
    sh -c 'curl -fsSLg --create-dirs --speed-limit 1000 --speed-time 60 --max-time 900 -o "$FILE.part" --url "$URL" && mv "$FILE.part" "$FILE"' || true
  packages=$(read_once "*once.get('packages', [])")
  # shellcheck disable=SC2086 # several names
  install_missing $packages
}

deadline=$((SECONDS + 600))
[[ -e $ROOT/run/cloud-init/result.json ]] || report "waiting until cloud-init has finished; gives up in 600 s"
while [[ ! -e $ROOT/run/cloud-init/result.json ]] && ((SECONDS < deadline)); do sleep 0.5; done
if [[ ! -e $ROOT/run/cloud-init/result.json ]]; then
  journalctl --quiet --no-pager --unit 'cloud-*' --lines 20 >&2 || true
  fail "gave up after 600 s waiting until cloud-init has finished"
fi
# A failure here is left to the step that needs the thing, which explains it.
attempt prefetch

# Given any host key, cloud-init makes none itself.
key=$ROOT/etc/ssh/ssh_host_ed25519_key
[[ -e $key ]] || ssh-keygen -q -t ed25519 -N '' -f "$key" </dev/null
systemctl try-reload-or-restart ssh.service

# The next step deletes the throwaway key. This one must stay possible until its result is stored.
mkdir -p "$STATE"
touch "$STATE/first-contact"
sync "$key" "$key.pub" "$STATE/first-contact"
report_end
read -r type blob _ <"$key.pub"
printf '{"hostKey": "%s %s"}\n' "$type" "$blob"
