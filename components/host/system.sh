# shellcheck shell=bash
# Files, units and packages, for every script that changes a host.
# shellcheck source=../host/lib.sh
source "${BASH_SOURCE[0]%/*}/lib.sh"
# shellcheck source=../host/wait.sh
source "$HERE/host/wait.sh"

LIB=$ROOT/usr/local/lib/hetzner-k3s
UNITS=$ROOT/etc/systemd/system

# Sets RUNTIME, RUNTIME_VERSION and STATE_FORMAT. The package writes it into the bundle, from version.ts.
declare RUNTIME RUNTIME_VERSION STATE_FORMAT
# shellcheck source=/dev/null
source "$HERE/host/version.sh"

# recall FILE [DEFAULT]
# Only a file that does not exist has the default. One that cannot be read is an error.
recall() { if [[ -e $1 ]]; then cat "$1"; else echo "${2:-}"; fi; }

# Every script calls it first. Sets SCRATCH, a private folder in memory that goes with the script.
open_host() {
  local format
  [[ -O $ROOT/etc ]] || fail "this needs root"
  format=$(recall "$STATE/format" 1)
  [[ $format =~ ^[0-9]+$ && $format -le $STATE_FORMAT ]] ||
    fail "the files in $STATE have the format \"$format\", and runtime $RUNTIME knows formats up to $STATE_FORMAT." \
      "Nothing was changed. Use the release of pulumi-hetzner-k3s that last ran here, or a later one."
  mkdir -p "$STATE"
  SCRATCH=$(mktemp -d "$ROOT/run/hetzner-k3s.XXXXXX")
  trap close_host EXIT
}

close_host() {
  (($? != 0)) || report_end
  rm -rf "$SCRATCH"
}

# write_file MODE PATH < CONTENT
# Replaces the file in one move, and sets CHANGED to whether it differed.
# Never pipe into it: it would keep the half that a failed command has printed.
write_file() {
  local temporary
  [[ -d ${2%/*} ]] || mkdir -p "${2%/*}"
  temporary=$(mktemp "$2.XXXXXX")
  cat >"$temporary"
  if cmp -s "$temporary" "$2"; then
    chmod "$1" "$2"
    rm "$temporary"
    CHANGED=false
  else
    chmod "$1" "$temporary"
    sync "$temporary"
    mv "$temporary" "$2"
    CHANGED=true
  fi
}

# install_unit NAME < CONTENT
install_unit() {
  write_file 644 "$UNITS/$1"
  [[ $CHANGED == false ]] || systemctl daemon-reload
}

# For refresh.sh: as above, but only what an earlier step has put there.
refresh_unit() { [[ ! -e $UNITS/$1 ]] || install_unit "$1"; }
refresh_script() { [[ ! -e $1 ]] || write_file 755 "$1"; }

# Prints active, changing or stopped. The status of `systemctl is-active` does not tell "no" from "could not ask".
unit_state() {
  local state
  state=$(systemctl show "$1" --property ActiveState --value) || state=""
  case $state in
    active | reloading | refreshing) echo active ;;
    activating | deactivating | maintenance) echo changing ;;
    inactive | failed) echo stopped ;;
    *) fail "systemd did not say whether $1 is running. See \`systemctl status $1\`." ;;
  esac
}

# It need not exist.
stop_unit() {
  local state
  systemctl stop "$1" 2>/dev/null || true
  state=$(unit_state "$1")
  [[ $state == stopped ]] || fail "$1 could not be stopped. See \`systemctl status $1\`."
}

# need PROGRAM[:PACKAGE]...
need() {
  local wanted missing=()
  for wanted; do
    command -v "${wanted%:*}" >/dev/null || missing+=("${wanted#*:}")
  done
  ((${#missing[@]} > 0)) || return 0
  report "installing ${missing[*]}"
  wait_for 300 "apt installs ${missing[*]}" "" install_packages "${missing[@]}"
}
