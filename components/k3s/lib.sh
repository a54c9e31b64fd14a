# shellcheck shell=bash
# What the k3s steps share: where things are, and how to ask the API.
# shellcheck disable=SC2034 # each script uses some of them

K3S_STATE=$STATE/k3s
DATASTORE=/var/lib/rancher/k3s/server/db
# Written before a cluster is founded, so that an attempt that was cut short is never taken for none.
FOUNDED=$K3S_STATE/founded
# Annotations on a Node. A revision stands for one binary and one config.yaml.
ACTIVE=hetzner-k3s/active-revision
REQUESTED=hetzner-k3s/requested-revision
PROTECTED=hetzner-k3s/protected
CORDONED=hetzner-k3s/cordoned
APPLIED=hetzner-k3s/applied

# Each loop that calls these has a deadline of its own.
as_admin() { k3s kubectl --kubeconfig /etc/rancher/k3s/k3s.yaml --request-timeout 30s "$@"; }
as_kubelet() { k3s kubectl --kubeconfig /var/lib/rancher/k3s/agent/kubelet.kubeconfig --request-timeout 10s "$@"; }

# node_jq JQ_ARGUMENTS... FILTER: jq with the definitions in node.jq.
node_jq() { jq -L "$HERE/k3s" "${@:1:$#-1}" "include \"node\"; ${*: -1}"; }

# The authority of the k3s server at a URL. It is public, and tells one cluster from another.
authority_at() { curl --silent --show-error --fail --insecure --noproxy '*' --max-time 4 "$1/cacerts"; }

NODES=$(mktemp)
trap 'rm -f "$NODES"' EXIT

list_nodes() { as_admin get nodes --output json >"$NODES"; }
await_nodes() { wait_for "$(setting .timeout)" "the Kubernetes API lists the Nodes" k3s list_nodes; }

# query JQ_ARGUMENTS... FILTER
# Runs on the last list of Nodes, with $wanted (the input's nodes, by name) and $cluster.
query() {
  # shellcheck disable=SC2016 # jq's variables
  node_jq -r --arg cluster "$(setting .cluster)" --slurpfile input <(input .) "${@:1:$#-1}" \
    '$input[0].nodes as $wanted | '"${*: -1}" <"$NODES"
}

# k3s takes a control plane out of etcd before it lets the Node go.
delete_node() {
  local timeout
  timeout=$(setting .timeout)
  wait_for "$timeout" "the Node $1 is deleted" k3s as_admin delete node "$1" --ignore-not-found --timeout 20s
  # k3s would refuse a later node of this name until the garbage collector gets here.
  wait_for "$timeout" "the password of $1 is deleted" k3s \
    as_admin --namespace kube-system delete secret "$1.node-password.k3s" --ignore-not-found
}
