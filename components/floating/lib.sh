# shellcheck shell=bash
# A node's floating IPs. setup.sh says which it has, and configure.sh what their addresses are.
# They are on the loopback interface. There the host never sends from one unasked, which Hetzner would drop on all nodes but one.

FLOATING=$STATE/floating-ips
# A line for each that is in the spec. Beside it, NAME.address has an address with its prefix.
FLOATING_NAMES=$FLOATING/names

drop_address() {
  local held
  held=$(ip -oneline address show dev lo to "$1")
  [[ -z $held ]] || ip address delete "$1" dev lo
}

apply_floating_ips() {
  local names file name address wanted=()
  names=$(recall "$FLOATING_NAMES")
  for file in "$FLOATING"/*.address; do
    [[ -e $file ]] || continue
    name=${file##*/} address=$(<"$file")
    if [[ $'\n'$names$'\n' == *$'\n'"${name%.address}"$'\n'* ]]; then wanted+=("$address"); else drop_address "$address"; fi
  done
  # Afterwards, since Hetzner may have given a deleted one's address to a new one.
  for address in "${wanted[@]}"; do ip address replace "$address" dev lo; done
}

# set_floating_ips LINES
set_floating_ips() {
  [[ -n $1 || -e $FLOATING_NAMES ]] || return 0
  write_file 644 "$FLOATING_NAMES" <<<"$1"
  apply_floating_ips
}
