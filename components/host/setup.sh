# shellcheck shell=bash
# Applies the HostSetup in the step's settings.
# shellcheck source=../k3s/turn.sh
source "$HERE/k3s/turn.sh"
# shellcheck source=../host/authorized.sh
source "$HERE/host/authorized.sh"
# shellcheck source=../host/swap.sh
source "$HERE/host/swap.sh"
# shellcheck source=../volume/lib.sh
source "$HERE/volume/lib.sh"
# shellcheck source=../floating/lib.sh
source "$HERE/floating/lib.sh"

SYSCTLS=$ROOT/etc/sysctl.d/zz-hetzner-k3s.conf
SCRIPT=$STATE/setup-script
APT_PASSING='Could not get lock|Unable to (lock|acquire)|Failed to fetch|Temporary failure'

set_authorized_keys() {
  local mark=hetzner-k3s-managed held kept wanted
  find_keys
  wanted=$(sed "/./s/\$/ $mark/" <<<"${SETTING[setup.authorizedKeys]}")
  held=$(recall "$KEYS_FILE")
  [[ -n $wanted || $held == *" $mark"* ]] || return 0
  kept=$(sed "/ $mark\$/d" <<<"$held")
  write_keys "$kept" "$wanted"
}

# Only a name that apt does not know is final. A lock, which cloud-init or unattended-upgrades may hold, is waited out.
try_packages() {
  attempt install_missing "$@"
  echo "$OUTPUT" >"$SCRATCH/apt"
  echo "$STATUS" >"$SCRATCH/apt-status"
  [[ $STATUS != 0 && $OUTPUT =~ $APT_PASSING ]] || return 0
  echo "$OUTPUT"
  return 1
}

add_packages() {
  local names status
  read -ra names <<<"${SETTING[setup.packages]//$'\n'/ }"
  [[ ${SETTING[setup.securityUpdates]} == false ]] || names+=(unattended-upgrades)
  wait_for 300 "apt is free, and reaches its mirror" "" try_packages "${names[@]}"
  status=$(<"$SCRATCH/apt-status")
  ((status != 0)) || return 0
  tail -n 20 "$SCRATCH/apt" >&2
  fail "apt could not install all of ${names[*]}. Check the names in packages."
}

wanted_sysctls() { jq -r '.setup.sysctls | to_entries[] | "\(.key) = \(.value)"' "$SETTINGS"; }

# set_sysctls LINES
set_sysctls() {
  local saved=$STATE/sysctls wanted=$1 key value
  [[ -n $wanted || -e $saved ]] || return 0
  touch "$saved"
  while read -r key _ value; do
    [[ -n $key ]] || continue
    grep -q "^$key = " "$saved" || sysctl "$key" >>"$saved" || fail "this kernel has no $key. Check it in sysctls."
    sysctl --quiet --write "$key=$value" || fail "the kernel refuses this value for $key. Check it in sysctls."
  done <<<"$wanted"
  while read -r key _ value; do
    [[ $'\n'$wanted == *$'\n'"$key = "* ]] || sysctl --quiet --ignore --write "$key=$value"
  done <"$saved"
  awk 'NR == FNR { wanted[$1]; next } $1 in wanted' - "$saved" <<<"$wanted" >"$SCRATCH/sysctls"
  write_file 644 "$saved" <"$SCRATCH/sysctls"
  write_file 644 "$SYSCTLS" <<<"$wanted"
}

set_security_updates() {
  local apt=$ROOT/etc/apt/apt.conf.d/99hetzner-k3s restarts=$ROOT/etc/needrestart/conf.d/hetzner-k3s.conf
  if [[ ${SETTING[setup.securityUpdates]} == false ]]; then
    rm -f "$apt" "$restarts"
    return
  fi
  write_file 644 "$apt" <"$HERE/host/security-updates.conf"
  # On Ubuntu, needrestart would restart these after an update, on all nodes in the same hour.
  # shellcheck disable=SC2016 # Perl's variable
  write_file 644 "$restarts" <<<'$nrconf{override_rc}{qr(^(k3s|wg-quick|hetzner-k3s))} = 0;'
  systemctl enable --quiet --now apt-daily.timer apt-daily-upgrade.timer ||
    warn "apt's timers cannot be started on $NODE, so no update is installed until they are"
}

run_script() {
  local script=$SCRIPT status=0 digest finished end
  jq -r '.script // empty' "$INPUT" >"$SCRATCH/script"
  if [[ ! -s $SCRATCH/script ]]; then
    rm -f "$script.done"
    return
  fi
  digest=$(sha256sum <"$SCRATCH/script")
  finished=$(recall "$script.done")
  [[ $digest != "$finished" ]] || return 0
  jq -r '.script | if startswith("#!") then . else "#!/bin/bash -e\n" + . end' "$INPUT" >"$SCRATCH/script"
  write_file 700 "$script" <"$SCRATCH/script"
  write_file 600 "$script.log" </dev/null
  report "running setupScript; gives up in 900 s"
  # Into a file, and without the lock: a process that it leaves behind must not hold this step open.
  timeout 900 "$script" </dev/null &>"$script.log" 9<&- || status=$?
  rm "$script"
  if ((status != 0)); then
    end=$(tail -n 20 "$script.log")
    fail "the set-up script ended with $status, and runs again in the next update. Its output ends:" $'\n'"$end"
  fi
  write_file 600 "$script.done" <<<"$digest"
}

wanted_mounts() { jq -r '.setup.volumes // {} | to_entries[] | "\(.key) \(.value)"' "$SETTINGS"; }

# set_attached MOUNTS FLOATING_IPS
set_attached() {
  [[ -z $1 && ! -e $MOUNTS ]] || with_volumes set_mounts "$1"
  set_floating_ips "$2"
}

apply_setup() {
  local sysctls swap mounts
  add_packages
  sysctls=$(wanted_sysctls)
  set_sysctls "$sysctls"
  set_security_updates
  swap=$(wanted_swap)
  set_swap "$swap"
  mounts=$(wanted_mounts)
  set_attached "$mounts" "${SETTING[setup.floatingIps]:-}"
  run_script
}

undo_setup() {
  attempt set_swap "$EARLIER_SWAP"
  attempt set_attached "$EARLIER_MOUNTS" "$EARLIER_FLOATING_IPS"
  set_sysctls "$EARLIER_SYSCTLS"
}

# Prints something for each part that could harm running pods, and is not as wanted yet.
pending_changes() {
  local name wanted held script
  for name in ${SETTING[setup.packages]}; do
    held=$(dpkg-query --show --showformat '${db:Status-Status}' -- "$name" 2>/dev/null) || held=unknown
    [[ $held == installed ]] || echo "$name"
  done
  wanted=$(wanted_sysctls)
  held=$(recall "$SYSCTLS")
  [[ $wanted == "$held" ]] || echo sysctls
  wanted=$(wanted_swap)
  [[ $wanted == "$EARLIER_SWAP" ]] || echo swap
  wanted=$(wanted_mounts)
  [[ "$wanted ${SETTING[setup.floatingIps]:-}" == "$EARLIER_MOUNTS $EARLIER_FLOATING_IPS" ]] || echo attached
  script=$(jq -r '.script // empty' "$INPUT")
  wanted=$(jq -r '.script // empty' "$INPUT" | sha256sum)
  held=$(recall "$SCRIPT.done")
  [[ -z $script || $wanted == "$held" ]] || echo script
  [[ ! -e $TURN ]] || echo turn
}

set_up_host() {
  local pending change
  [[ -v SETTING[setup.securityUpdates] ]] || return 0
  set_authorized_keys
  EARLIER_SWAP=$(held_swap)
  EARLIER_MOUNTS=$(recall "$MOUNTS")
  EARLIER_FLOATING_IPS=$(recall "$FLOATING_NAMES")
  pending=$(pending_changes)
  change=$(jq -s '[.[0].setup | .packages, .sysctls, (.swapGib, .volumes, .floatingIps | values)] + [.[1].script]' "$SETTINGS" "$INPUT" | sha256sum)
  EARLIER_SYSCTLS=$(recall "$SYSCTLS")
  if [[ -n $pending ]]; then in_turn "${change:0:8}" apply_setup undo_setup; else apply_setup; fi
}
