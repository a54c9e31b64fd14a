# shellcheck shell=bash
# What makes a script a step. It is run as
#
#   SCRIPT NODE SETTINGS ONCE [OLDEST_RUNTIME] < INPUT
#
# where SETTINGS, ONCE and INPUT are JSON objects, as the steps.ts beside it defines them. It prints its result
# as JSON, and anything for people on standard error.
# shellcheck source=../host/system.sh
source "${BASH_SOURCE[0]%/*}/system.sh"

# By path, such as `restore.id`. A list has a line for each item. Reading one that is missing ends the script.
declare -A SETTING

# Sets SETTING; and SETTINGS, ONCE and INPUT to files that hold those.
begin_step() {
  NODE=$1
  open_host
  ((${4:-0} <= RUNTIME_VERSION)) ||
    fail "this host has runtime $RUNTIME, and the step needs version ${4:-} or later. Run \`pulumi up\` without --target."
  SETTINGS=$SCRATCH/settings.json ONCE=$SCRATCH/once.json INPUT=$SCRATCH/input.json
  echo "$2" >"$SETTINGS"
  echo "$3" >"$ONCE"
  cat >"$INPUT"
  lock_step
  need jq
  read_settings
  forget_first_contact_key
}

# The same step of an update that was killed may still be running.
lock_step() {
  local component=${0%/*} script=${0##*/}
  LOCK=$LIB/${component##*/}-${script%.sh}
  mkdir -p "$LOCK"
  exec 9<"$LOCK"
  flock -n 9 || report "waiting until an earlier run of this step has ended; gives up in 1800 s"
  flock -w 1800 9 || fail "an earlier run of this step has not ended within 30 minutes"
}

read_settings() {
  local key value
  jq -nj -f "$HERE/host/settings.jq" "$SETTINGS" "$ONCE" "$INPUT" >"$SCRATCH/settings" ||
    fail "the step's settings or its input did not arrive whole, and nothing was changed. Run it again."
  while IFS= read -rd '' key && IFS= read -rd '' value; do SETTING[$key]=$value; done <"$SCRATCH/settings"
}

# Pods can read that key in the server's user data. Getting here proves that the real one works.
forget_first_contact_key() {
  [[ -e $STATE/first-contact ]] || return 0
  rm -f "$ROOT"/etc/ssh/ssh_host_ecdsa_key{,.pub}
  systemctl try-reload-or-restart ssh.service
  rm "$STATE/first-contact"
}

# A step's result holds it if later steps must run whenever this one has.
NONCE=$(</proc/sys/kernel/random/uuid)
