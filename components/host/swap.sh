# shellcheck shell=bash
# The part of setup.sh that keeps a swap file.

SWAP=$STATE/swap
# systemd wants it named after the file.
SWAP_UNIT='var-lib-hetzner\x2dk3s-swap.swap'

# In bytes.
wanted_swap() { echo "$((${SETTING[setup.swapGib]:-0} << 30))"; }
held_swap() { if [[ -e $SWAP ]]; then stat --format %s "$SWAP"; else echo 0; fi; }

swap_is_on() {
  local files
  files=$(swapon --show=NAME --noheadings)
  if [[ $'\n'$files$'\n' == *$'\n'"${SWAP#"$ROOT"}"$'\n'* ]]; then echo true; else echo false; fi
}

# check_room WANTED HELD
# On a full disk the kubelet evicts every pod.
check_room() {
  local free
  free=$(df --output=avail --block-size=1 "$STATE" | tail -n 1)
  free=${free// /}
  [[ $free =~ ^[0-9]+$ && $1 -le $(((free + $2) / 2)) ]] ||
    fail "$(($1 >> 30)) GiB of swap is more than half of this host's free disk space, so nothing was changed. Lower swap.size."
}

remove_swap() {
  local on
  on=$(swap_is_on)
  [[ $on == false ]] || swapoff "$SWAP" ||
    fail "the swap file is in use, and its pages do not fit into memory. Drain the node, and run \`pulumi up\` again."
  rm -f "$SWAP" "$UNITS/$SWAP_UNIT" "$UNITS/swap.target.wants/$SWAP_UNIT"
}

make_swap() {
  install -m 600 /dev/null "$SWAP.part"
  fallocate --length "$1" "$SWAP.part"
  mkswap "$SWAP.part" >/dev/null
  mv "$SWAP.part" "$SWAP"
}

# set_swap BYTES
set_swap() {
  local wanted=$1 held on
  held=$(held_swap)
  if ((wanted != held)); then
    rm -f "$SWAP.part"
    ((wanted < held)) || check_room "$wanted" "$held"
    ((held == 0)) || remove_swap
    ((wanted == 0)) || make_swap "$wanted"
  fi
  ((wanted > 0)) || return 0
  install_unit "$SWAP_UNIT" <<<$'[Swap]\nWhat='"${SWAP#"$ROOT"}"$'\n[Install]\nWantedBy=swap.target'
  systemctl enable --quiet "$SWAP_UNIT"
  on=$(swap_is_on)
  [[ $on == true ]] || swapon "$SWAP"
}
