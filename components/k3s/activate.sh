#!/usr/bin/env bash
# Runs only while a revision is staged, or a reboot or a new key for Secrets is due: does what the coordinator asks for
# on the Node. It needs no API to go back to the last revision that worked.
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=service.sh
source "$HERE/k3s/service.sh"
# shellcheck source=encryption.sh
source "$HERE/k3s/encryption.sh"

# More exits than this are no passing trouble, and not worth the whole deadline.
MOST_RESTARTS=3

check_back() {
  local started reported
  check_joined
  started=$(TZ=UTC systemctl show "$UNIT" --property ExecMainStartTimestamp --value)
  # jq 1.6 reads a time an hour too late during summer time.
  # shellcheck disable=SC2016 # jq's variables
  reported=$(TZ=UTC ask 'node::reported_since($started; $strict)' --arg started "$started" --argjson strict "$AWAIT_READY" <"$SCRATCH/node.json")
  [[ $reported == true ]]
}

roll_back() {
  local old new minor errors outcome
  errors=$(last_errors "$UNIT")
  old=$(version_of "${STORED[proven]}")
  new=$(version_of "${STORED[active]}")
  read_minor "$old"
  minor=$MAJOR_MINOR
  read_minor "$new"
  # A newer API server may already have stored objects that the older one cannot read.
  if [[ $ROLE == server && $minor != "$MAJOR_MINOR" ]]; then
    outcome="It stays on the new version, since a control plane cannot go back a minor version."
  else
    write_file 644 "$ROLLING_BACK" <<<"${STORED[active]}"
    activate "${STORED[proven]}"
    await_node
    outcome="It is back on its previous binary and config."
  fi
  wait_for "$TIMEOUT" "its Node records the failure" "$UNIT" as_kubelet annotate node "$NODE" --overwrite \
    "$FAILED=${STORED[request]##* } k3s did not come up. $outcome Its last errors:"$'\n'"$errors"
}

settle() {
  local deadline=$((SECONDS + TIMEOUT)) restarts
  while true; do
    attempt check_back
    ((STATUS != 0)) || break
    restarts=$(systemctl show "$UNIT" --property NRestarts --value)
    [[ $restarts =~ ^[0-9]+$ ]] || fail "systemd did not say how often $UNIT has restarted"
    if [[ $SECONDS -ge $deadline || $restarts -ge $MOST_RESTARTS ]]; then
      roll_back
      return
    fi
    sleep 1
  done
  await_node
}

finish_reboot() {
  local boot
  boot=$(<"$ROOT/proc/sys/kernel/random/boot_id")
  [[ ${STORED[rebooting]} != "$boot" ]] || exec sleep infinity
  wait_for "$TIMEOUT" "the node is back after its reboot" "$UNIT" check_back
  store rebooted "${STORED[reboot-wanted]}"
  await_node
  rm "$K3S_STATE/rebooting"
}

obey() {
  local request action target
  # A watch, since a thousand nodes may be waiting for their turn. It ends after a while, to be begun anew.
  # shellcheck disable=SC2310,SC2312 # a watch that fails brings no request
  request=$(grep -m 1 -vxF -e "" -e "${STORED[request]}" < <(as_kubelet --request-timeout 20s get node "$NODE" --watch \
    --output "jsonpath={.metadata.annotations.$REQUESTED}{'\n'}")) || return 0
  read_stored
  read -r action target _ <<<"$request"
  if [[ $action == start && $target == "${STORED[staged]}" ]]; then
    activate "$target"
    store request "$request"
    settle
    [[ ${STORED[active]} != "$target" || -e $TOKEN_DROP_IN ]] || rm -f "$TOKEN_UNSETTLED"
  elif [[ $action == restart ]]; then
    activate "${STORED[active]}"
    store request "$request"
    settle
    wait_for "$TIMEOUT" "its Node records the restart" "$UNIT" as_kubelet annotate node "$NODE" --overwrite "$RESTARTED=${request##* }"
  elif [[ $action == reboot && $target == "${STORED[reboot-wanted]}" && $target -gt ${STORED[rebooted]} ]]; then
    store request "$request"
    reboot_host "$K3S_STATE"
    finish_reboot
  fi
}

# Prints true or false. While the API does not answer, it may be.
new_key_due() {
  local wanted=${STORED[encryption-wanted]:-0}
  STATUS=0 OUTPUT=0
  ((wanted == 0)) || attempt read_encryption
  if [[ $STATUS == 0 && $OUTPUT =~ ^[0-9]+ && ${BASH_REMATCH[0]} -ge $wanted ]]; then echo false; else echo true; fi
}

# The unit sets these, from the environment that stage.sh wrote.
NODE=${NODE_NAME:?} TIMEOUT=${TIMEOUT:?} AWAIT_READY=${AWAIT_READY:?}
open_host
read_stored
open_node
[[ -z ${STORED[rebooting]} ]] || finish_reboot
if [[ ${STORED[active]} != "${STORED[proven]}" ]]; then
  if [[ -e $ROLLING_BACK ]]; then roll_back; else settle; fi
fi
while true; do
  read_stored
  due=$(new_key_due)
  [[ ${STORED[staged]} != "${STORED[active]}" || ${STORED[reboot-wanted]} -gt ${STORED[rebooted]} || $due == true ]] || break
  obey
  sleep 1
done
systemctl disable --quiet hetzner-k3s-activate
