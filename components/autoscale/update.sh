#!/usr/bin/env bash
# On the coordinator: gives the autoscaled nodes their groups' settings, rolls them, and waits until each group has the nodes
# that it needs. Nodes may come and go meanwhile.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/autoscale/lib.sh"
# shellcheck source=cloud.sh
source "$HERE/autoscale/cloud.sh"
# shellcheck source=remote.sh
source "$HERE/autoscale/remote.sh"

AT_ONCE=10

survey() {
  open_cloud "$PUBLISHED"
  list_servers
  list_nodes
}

await_survey() { wait_for "$TIMEOUT" "Hetzner lists the autoscaled servers" "" survey; }

# stage_server FOLDER
# It runs beside others, so it has that folder for its own.
stage_server() {
  local patch
  SCRATCH=$1
  open_server "$1/server.json"
  patch=$(jq -c '.patch // empty' "$SERVER")
  [[ -z $patch ]] || unless_gone as_admin patch node "$NAME" --type merge --patch "$patch"
  await_ssh 15
  jq '.down | not' "$SERVER" >"$1/was-up"
  run_steps
  touch "$1/staged"
}

stage_all() {
  local servers server name running=0 total
  servers=$(query 'update::due($servers[0]; $published[0]) | tojson')
  total=$(sed -n '$=' <<<"$servers")
  mkdir "$SCRATCH/due"
  while read -r server && [[ -n $server ]]; do
    name=$(jq -er .name <<<"$server")
    mkdir "$SCRATCH/due/$name"
    echo "$server" >"$SCRATCH/due/$name/server.json"
    # Each one's outcome is read from its folder.
    ((running++ < AT_ONCE)) || wait -n || true
    report "updating the settings of autoscaled server $running of $total: $name"
    stage_server "$SCRATCH/due/$name" </dev/null &>"$SCRATCH/due/$name/log" &
    DUE+=("$name")
  done <<<"$servers"
  wait
}

# Sets STAGED.
judge_staging() {
  local name was_up serves
  for name in "${DUE[@]}"; do
    if [[ -e $SCRATCH/due/$name/staged ]]; then
      STAGED+=("$name")
      continue
    fi
    await_survey
    was_up=$(recall "$SCRATCH/due/$name/was-up" false)
    serves=$(query "update::serves(\$servers[0]; \$ARGS.positional[0]; $was_up)" "$name")
    tail -n 40 "$SCRATCH/due/$name/log" >&2
    [[ $serves == false ]] ||
      fail "$name could not be given its pool's settings, and no autoscaled node was restarted. Fix the cause above, or put the setting back."
    warn "$name is down or being deleted, and was passed over. If it comes back, it keeps its settings until a later update."
  done
}

roll_staged() {
  local name settings
  for name in "${STAGED[@]}"; do cat "$SCRATCH/due/$name/expectation.json"; done >"$SCRATCH/expectations"
  jq -s '{nodes: (map(.nodes) | add), admitted: []}' "$SCRATCH/expectations" >"$SCRATCH/roll.json"
  settings=$(jq -c '.owner = "autoscaler" | del(.groups)' "$SETTINGS")
  local_step k3s/roll.sh "$settings" <"$SCRATCH/roll.json"
  for name in "${STAGED[@]}"; do record_digest "$SCRATCH/due/$name/server.json" "$name"; done
}

check_autoscaler() {
  local unknown
  unknown=$(fetch configmaps cluster-autoscaler-status | query 'update::unknown_groups($published[0])')
  echo "Its status lacks $unknown. See \`kubectl --namespace kube-system logs deployment/cluster-autoscaler\`."
  [[ -z $unknown ]]
}

reserve_nodes() {
  list_nodes
  in_system delete jobs --selector hetzner-k3s/reserves --ignore-not-found --wait=false
  query 'update::reservations($published[0])' >"$SCRATCH/jobs.json"
  [[ ! -s $SCRATCH/jobs.json ]] || as_admin create --filename "$SCRATCH/jobs.json"
}

# It also succeeds, and leaves the reason, once a server has failed to join.
check_sizes() {
  local short
  list_nodes
  short=$(query 'update::shortfalls($published[0])')
  fetch configmaps "$FAILURES" | query "update::new_failure(\$published[0]; $BEGAN)" >"$SCRATCH/failure"
  echo "$short. \`kubectl --namespace kube-system events --for configmap/cluster-autoscaler-status\` says what the autoscaler has tried."
  [[ -z $short || -s $SCRATCH/failure ]]
}

await_sizes() {
  local seconds failure
  seconds=$(jq -er '.provisionSeconds | floor' "$PUBLISHED")
  pause_repair
  wait_for "$TIMEOUT" "the autoscaler runs with every node group" "" check_autoscaler
  wait_for "$TIMEOUT" "nodes are reserved for the pods of those that leave" k3s reserve_nodes
  wait_for "$seconds" "each autoscaled pool has the nodes that it needs" "" check_sizes
  failure=$(<"$SCRATCH/failure")
  [[ -z $failure ]] || fail "$failure"$'\n'"No node was retired. Fix the cause, and run \`pulumi up\` again."
}

begin_step "$@"
open_k3s
BEGAN=$EPOCHSECONDS PUBLISHED=$SCRATCH/published.json DUE=() STAGED=()
QUERY_OPTIONS=(--slurpfile servers "$SCRATCH/servers.json" --slurpfile published "$PUBLISHED")
pause_repair
await_settled
consult 'loop::settings(input)' <"$SCRATCH/loop.json" >"$PUBLISHED"
CLOUD_SETTINGS=$PUBLISHED

await_survey
stage_all
judge_staging
((${#STAGED[@]} == 0)) || roll_staged
# Only now, when every server that serves has its Node again.
resume "$AUTOSCALER_LEASE"
# With no CNI, the autoscaler cannot run yet. A Ready node that is to leave shows that the user has installed one.
handing_over=$(query 'update::hands_over($published[0])')
[[ ${SETTING[awaitReady]} == false && $handing_over == false ]] || await_sizes
echo "{\"nonce\": \"$NONCE\"}"
