# shellcheck shell=bash
# Waiting with a deadline, and saying why it passed. It follows lib.sh.

RETRY="Fix that, and run the same command again: it is safe to repeat. For a node that is only slow, raise the limits in timeouts."

show_output() { [[ -z $OUTPUT ]] || tail -n 20 <<<"$OUTPUT" >&2; }

# The newest, and those before its last exit: a service that keeps restarting buries them under the lines of its next start.
# Kubernetes's programs also speak of errors in lines that they mark as information or warnings.
last_errors() {
  journalctl --quiet --no-pager --unit "$1" --lines 5000 | awk '
    /Main process exited/ { exited = count }
    tolower($0) ~ /fatal|error|err=/ && !/: [IW][0-9]+ [0-9:.]+ / { errors[++count] = substr($0, 1, 500) }
    END { for (at = 1; at <= count; at++) if (at > count - 4 || (at > exited - 4 && at <= exited)) print errors[at] }' || true
}

show_journal() {
  echo "--- the end of the journal of $1"
  journalctl --quiet --no-pager --unit "$1" --lines 20 | cut -c1-500 || true
  echo "--- its last errors"
  last_errors "$1"
}

# last_cause UNIT
# One line, from OUTPUT. A single word, such as systemd's "activating", says less than the unit's last error.
last_cause() {
  local line errors=""
  # jq's complaint that it got no input follows the error of the program that was to give it some.
  line=$(awk '/./ && (last == "" || !/^jq: error.*(break|No more inputs)$/) { last = $0 } END { print last }' <<<"$OUTPUT")
  [[ $line == *" "* || -z $1 ]] || errors=$(last_errors "$1")
  line=${errors:-$line} line=${line##*$'\n'}
  echo "${line:0:500}"
}

# wait_for SECONDS CONDITION UNIT COMMAND...
# Polls COMMAND until it succeeds. At the deadline, reports its last output and the end of UNIT's journal.
wait_for() {
  local limit=$1 condition=$2 unit=$3 deadline=$((SECONDS + $1)) next_report=$((SECONDS + 3)) cause
  shift 3
  while true; do
    attempt "$@"
    ((STATUS != 0)) || return 0
    ((SECONDS < deadline)) || break
    if ((SECONDS >= next_report)); then
      report "waiting until $condition; gives up in $((deadline - SECONDS)) s"
      # The state keeps every line, and a failure prints them all.
      next_report=$((SECONDS + 30))
    fi
    sleep 0.5
  done
  show_output
  [[ -z $unit ]] || show_journal "$unit" >&2
  cause=$(last_cause "$unit")
  fail "gave up after $limit s waiting until $condition"$'\n'"Cause: ${cause:-unknown, since the check printed nothing}"$'\n'"$RETRY"
}
