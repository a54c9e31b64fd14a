#!/usr/bin/env bash
# ADDRESS MOST
# Prints the size of the largest IPv4 packet, of at most MOST bytes, that gets to ADDRESS whole. It changes nothing.
set -euo pipefail
address=$0 most=$1 least=576 headers=28

if ! command -v ping >/dev/null; then
  echo '{"mtu": null}'
  exit
fi

# Three packets, so that one which is lost by chance does not count.
answered() { ping -4 -n -q -M 'do' -c 3 -i 0.2 -W 1 -s $(($1 - headers)) -- "$address" &>/dev/null && echo yes || echo no; }

# The server may still be starting.
while true; do
  answer=$(answered "$least")
  [[ $answer == no ]] || break
  if ((SECONDS > 90)); then
    echo '{"mtu": 0}'
    exit
  fi
  sleep 1
done

size=$most
while ((least < most)); do
  answer=$(answered "$size")
  if [[ $answer == yes ]]; then least=$size; else most=$((size - 1)); fi
  size=$(((least + most + 1) / 2))
done
echo "{\"mtu\": $least}"
