# shellcheck shell=bash
# The part of roll.sh that rotates the server token, and the key that encrypts Secrets.
# shellcheck source=../k3s/token.sh
source "$HERE/k3s/token.sh"
# shellcheck source=../k3s/encryption.sh
source "$HERE/k3s/encryption.sh"

# check_all_present WHAT
check_all_present() {
  local obstacles
  await_nodes
  await_members
  obstacles=$(query rotation::obstacles <"$SCRATCH/members")
  [[ -z $obstacles ]] || fail "$obstacles, so $1 is not rotated. Bring every control plane up and keep it in the spec," \
    "and run \`pulumi up\` again. One that is lost for good can be taken out in the same update."
}

await_in_step() { wait_for "$TIMEOUT" "all control planes have the same keys for Secrets" "" check_nodes rotation::out_of_step; }

# The restarts that follow are those of any changed setting.
rotate_token() {
  local wanted held running accepted upgrades
  [[ -e $TOKEN_UNSETTLED ]] || return 0
  wanted=$(token_in "$K3S_STATE/revisions/${STORED[staged]}/config.yaml")
  running=$(token_in "$K3S_CONFIG/config.yaml")
  held=$(held_token)
  if [[ "$held $running" != "$wanted $wanted" ]]; then
    upgrades=$(query roll::upgrades_control_plane)
    # From the rotation until its restart, a server takes no snapshot.
    [[ $upgrades == false ]] ||
      fail "k3s.version and the server token both change, and no node was restarted. Change one in this update, and the other in the next."
    check_all_present "the server token"
  fi
  # k3s also stores this server's keys for Secrets, over what etcd has.
  await_in_step
  await_accepted
  accepted=$(<"$SCRATCH/accepted")
  if [[ $held != "$wanted" && $held == "$accepted" ]]; then
    take_snapshot before-rotation "the server token is as it was"
    echo "took the snapshot $SNAPSHOT" >&2
  fi
  send_token "${STORED[staged]}"
  [[ $wanted != "$running" || -e $TOKEN_DROP_IN ]] || rm "$TOKEN_UNSETTLED"
}

# Each takes the keys from etcd when it starts.
restart_control_planes() {
  local names name run=$NONCE-$((++ROUND)) failure
  check_all_present "the key for Secrets"
  names=$(query rotation::in_turn)
  for name in $names; do
    PROGRESS="new key for Secrets, round $ROUND"
    report "restarting $name"
    pause_repair
    wait_for "$TIMEOUT" "the disruption budgets are listed" k3s list_budgets
    keep_quorum "$name"
    wait_for "$TIMEOUT" "$name is asked to restart" k3s as_admin annotate node "$name" --overwrite "$REQUESTED=restart - $run"
    wait_for "$((2 * TIMEOUT))" "$name is back" "" check_nodes rotation::not_restarted "$name" "$run"
    failure=$(query roll::failure "$name" restart "$run")
    [[ -z $failure ]] || fail "$name: $failure"$'\n'"The key for Secrets is half rotated, and all can be read. Run \`pulumi up\` again."
    wait_for "$TIMEOUT" "the pods on $name that a disruption budget covers are ready again" "" check_pods "$name"
  done
  PROGRESS=""
  await_in_step
}

save_progress() { k3s secrets-encrypt status --output json | ask rotation::progress >"$SCRATCH/progress"; }

# Sets STAGE and ACTIVE_KEY.
read_progress() {
  wait_for "$TIMEOUT" "k3s says which key encrypts Secrets" k3s save_progress
  read -r STAGE ACTIVE_KEY <"$SCRATCH/progress"
}

check_reencrypted() {
  save_progress
  grep -q '^reencrypt_finished ' "$SCRATCH/progress"
}

# enter_stage prepare|rotate|reencrypt
enter_stage() {
  echo "secrets-encrypt $1" >&2
  attempt k3s secrets-encrypt "$1"
  if ((STATUS != 0)); then
    show_output
    last_errors k3s >&2
    fail "\`k3s secrets-encrypt $1\` failed, and no control plane was restarted after it. Fix the cause, and run \`pulumi up\` again."
  fi
  # k3s rewrites about five Secrets a second.
  [[ $1 != reencrypt ]] || wait_for "$((6 * TIMEOUT))" "every Secret is encrypted with the new key" k3s check_reencrypted
}

save_encryption() { read_encryption >"$SCRATCH/encryption"; }

# In k3s's three stages. Its `rotate-keys` drops the old key while the other servers still write with it.
rotate_encryption_key() {
  local wanted=${SETTING[encryptionKeyGeneration]:-0} generation replacing
  ((wanted > 0)) || return 0
  wait_for "$TIMEOUT" "the generation of the key for Secrets is known" k3s save_encryption
  read -r generation replacing <"$SCRATCH/encryption"
  ((generation < wanted)) || return 0
  ROUND=0
  if [[ -z $replacing ]]; then
    check_all_present "the key for Secrets"
    await_in_step
    take_snapshot before-rotation "the key for Secrets is as it was"
    echo "took the snapshot $SNAPSHOT" >&2
    read_progress
    replacing=$ACTIVE_KEY
    record_encryption "$generation" "$replacing"
  else
    # Which of them have seen the last stage is unknown.
    restart_control_planes
  fi
  while true; do
    read_progress
    [[ $STAGE != reencrypt_finished || $ACTIVE_KEY == "$replacing" ]] || break
    case $STAGE in
      prepare) enter_stage rotate ;;
      rotate) enter_stage reencrypt ;;
      *) enter_stage prepare ;;
    esac
    restart_control_planes
  done
  record_encryption "$wanted"
}
