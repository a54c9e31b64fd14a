# shellcheck shell=bash
# The cluster's Nodes, for the steps that decide from them.

# A script may narrow the list, and give its queries more variables.
NODE_SELECTOR="" QUERY_OPTIONS=()

# While it names some Nodes, lists and queries see only those. What is done for each node must not cost more in a larger cluster.
AMONG=""

# Each has a file of its own, and beside it one for its part of the input.
list_node() {
  as_admin get nodes --field-selector "metadata.name=$1" --output json >"$SCRATCH/node-$1.json"
  [[ -s $SCRATCH/node-$1.json ]]
  [[ -e $SCRATCH/input-$1.json ]] || echo '{"nodes": {}}' >"$SCRATCH/input-$1.json"
}

list_nodes() {
  local name
  [[ -n $AMONG ]] || as_admin get nodes ${NODE_SELECTOR:+--selector "$NODE_SELECTOR"} --output json >"$SCRATCH/nodes.json"
  for name in $AMONG; do list_node "$name"; done
}

await_nodes() { wait_for "$TIMEOUT" "the Kubernetes API lists the Nodes" k3s list_nodes; }

# query MODULE::QUERY [ARGUMENT...] [< JSON]
# Asks about the last list of Nodes. cluster.jq says what the query is given.
query() {
  local lists=$SCRATCH/nodes.json inputs=$INPUT names
  if [[ -n $AMONG ]]; then
    read -ra names <<<"$AMONG"
    names=("${names[@]/%/.json}") lists=$SCRATCH/some-nodes inputs=$SCRATCH/some-inputs
    cat "${names[@]/#/$SCRATCH/node-}" >"$lists"
    cat "${names[@]/#/$SCRATCH/input-}" >"$inputs"
  fi
  jq -nr -L "$HERE/k3s" -L "$HERE/autoscale" "${QUERY_OPTIONS[@]}" --slurpfile lists "$lists" --slurpfile settings "$SETTINGS" \
    --slurpfile inputs "$inputs" --arg self "$NODE" "import \"cluster\" as view; import \"${1%%::*}\" as ${1%%::*};
      view::of(\$lists; \$settings[0]; {nodes: (\$inputs | map(.nodes) | add)}; \$self; \$ARGS.positional) | $1" --args "${@:2}"
}

# For wait_for. It succeeds if the query finds no fault, and otherwise prints them.
check_nodes() {
  local faults
  list_nodes
  faults=$(query "$@")
  echo "$faults"
  [[ -z $faults ]]
}

# unless_gone COMMAND...
# For a change to a Node, which the autoscaler or the CCM may remove at any time.
unless_gone() {
  attempt "$@"
  [[ $STATUS != 0 && $OUTPUT != *"(NotFound): nodes "* ]] || return 0
  show_output
  return 1
}

record_applied() {
  local patches
  list_nodes
  patches=$(query roll::patches)
  [[ -n $patches ]] || return 0
  export K3S_CONFIG
  export -f as_admin
  # shellcheck disable=SC2016 # the inner shell's variables
  xargs --delimiter '\n' --max-args 1 --max-procs 8 \
    bash -c 'as_admin patch node "${0%% *}" --type merge --patch "${0#* }"' <<<"$patches"
}

# k3s takes a control plane out of etcd before it lets the Node go.
delete_node() {
  wait_for "$TIMEOUT" "the Node $1 is deleted" k3s as_admin delete node "$1" --ignore-not-found --timeout 20s
  # k3s would refuse a later node of this name until the garbage collector gets here.
  wait_for "$TIMEOUT" "the password of $1 is deleted" k3s \
    as_admin --namespace kube-system delete secret "$1.node-password.k3s" --ignore-not-found
}
