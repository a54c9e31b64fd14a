# shellcheck shell=bash
# The nodes that a rolling update has yet to restart or reboot. All Nodes are listed once for the whole queue, and each again
# when its turn comes. So the work grows with the number of nodes, and not with its square.

declare -A DOING=([start]=restarting [reboot]=rebooting)

# fill_queue start|reboot
fill_queue() {
  local name list input
  query roll::queue "$1" >"$SCRATCH/queue"
  QUEUE=()
  while read -r name && read -r list && read -r input; do
    echo "$list" >"$SCRATCH/node-$name.json"
    echo "$input" >"$SCRATCH/input-$name.json"
    QUEUE+=("$name")
  done <"$SCRATCH/queue"
  QUEUED=${#QUEUE[@]}
  NODE_COUNT=$(query roll::node_count)
}

# choose_batch QUERY
# Sets BATCH, and narrows queries to the head of the queue. That holds more than a batch, since disruption budgets keep some apart.
choose_batch() {
  local names
  AMONG=${QUEUE[*]:0:4*MOST_UNAVAILABLE}
  names=$(query "$1" "$MOST_UNAVAILABLE")
  read -ra BATCH <<<"$names"
}

# take_batch start|reboot
# Takes BATCH off the queue, and narrows queries to it. A node that is gone or no longer due leaves it.
take_batch() {
  local first=$((QUEUED - ${#QUEUE[@]} + 1)) head=("${QUEUE[@]:0:4*MOST_UNAVAILABLE}") kept=() name names
  AMONG=${BATCH[*]}
  for name in "${head[@]}"; do [[ " $AMONG " == *" $name "* ]] || kept+=("$name"); done
  QUEUE=("${kept[@]}" "${QUEUE[@]:${#head[@]}}")
  PROGRESS="${DOING[$1]} $first"
  ((${#BATCH[@]} == 1)) || PROGRESS+=" to $((first + ${#BATCH[@]} - 1))"
  PROGRESS+=" of $QUEUED"
  report "${BATCH[*]:0:3}${BATCH[3]:+ and more}"
  await_nodes
  names=$(query roll::due_names "$1")
  read -ra BATCH <<<"$names"
}

# work_through start|reboot COMMAND
# COMMAND takes one batch. A node that was down may have become due meanwhile, so the queue is filled until it stays empty.
work_through() {
  while true; do
    fill_queue "$1"
    ((QUEUED > 0)) || return 0
    while ((${#QUEUE[@]} > 0)); do "$2"; done
    AMONG="" PROGRESS=""
    await_nodes
  done
}
