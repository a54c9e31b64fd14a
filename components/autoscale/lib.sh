# shellcheck shell=bash
# What the scripts of the join loop share. It follows host/system.sh.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../k3s/lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=../k3s/nodes.sh
source "$HERE/k3s/nodes.sh"
# shellcheck source=shared.sh
source "$HERE/autoscale/shared.sh"

# It has the settings as `settings-VERSION`, a lock for each task, and what repair has seen. systemd empties it at each start.
WORK=$ROOT/run/$LOOP

# open_task SETTINGS_FILE
# For the scripts that loop.sh starts. The unit sets both variables.
open_task() {
  NODE=${NODE_NAME:?} TIMEOUT=${TIMEOUT:?} SETTINGS=$1
  open_host
  INPUT=$SCRATCH/input.json
  echo '{"nodes": {}}' >"$INPUT"
}

# record_event NODE Normal|Warning REASON MESSAGE
# The journal has it in any case.
record_event() {
  echo "$1: $4" >&2
  consult 'records::event($self; $ARGS.positional)' --arg self "$NODE" --args "$@" >"$SCRATCH/event.json"
  attempt as_admin create --filename "$SCRATCH/event.json"
  ((STATUS == 0)) || show_output
}

# local_step SCRIPT SETTINGS < INPUT
local_step() { bash "$HERE/$1" "$NODE" "$2" '{}' >/dev/null; }
