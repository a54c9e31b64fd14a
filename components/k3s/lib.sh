# shellcheck shell=bash
# What the k3s scripts share: where things are, what this host has stored, and how to ask k3s.

K3S_STATE=$STATE/k3s
K3S_DATA=$ROOT/var/lib/rancher/k3s
K3S_CONFIG=$ROOT/etc/rancher/k3s
ENTRY=$K3S_CONFIG/config.yaml.d/10-entry.yaml
DATASTORE=$K3S_DATA/server/db
# Written before a cluster is bootstrapped, so that an attempt that was cut short is never taken for none.
BOOTSTRAPPED=$K3S_STATE/founded
# While it exists, k3s does not start: part of the cluster may still run on other data.
RESTORING=$K3S_STATE/restoring
# The URLs of the control planes that a worker has known, the latest first.
KNOWN_SERVERS=$K3S_STATE/known-servers
# While it exists, it lists the tokens of which etcd's data needs one. before-start.sh tries those that config.yaml lacks in the drop-in.
TOKEN_UNSETTLED=$K3S_STATE/token-unsettled
TOKEN_DROP_IN=$K3S_CONFIG/config.yaml.d/15-token.yaml

# Annotations on a Node, which node.jq reads. A revision stands for one binary and one config.yaml.
ACTIVE=hetzner-k3s/active-revision
RAN_VERSION=hetzner-k3s/version
REBOOTED=hetzner-k3s/reboot-generation
OWNER=hetzner-k3s/owner
RUNS=hetzner-k3s/runtime
# "start REVISION NONCE", "reboot GENERATION NONCE" or "restart - NONCE"; and in answer, "NONCE REASON" or "NONCE".
REQUESTED=hetzner-k3s/request
FAILED=hetzner-k3s/failure
RESTARTED=hetzner-k3s/restarted

# The small files in K3S_STATE, by name. One that does not exist is empty here.
declare -A STORED

read_stored() {
  local name
  for name in role owner staged active proven ran-version certificates reboot-wanted rebooted rebooting request \
    restores backups-tried first-fetched encryption-wanted; do
    STORED[$name]=""
    [[ -e $K3S_STATE/$name ]] || continue
    # Each is written with a line break at its end.
    [[ -f $K3S_STATE/$name && -s $K3S_STATE/$name ]] ||
      fail "$K3S_STATE/$name is damaged, so what this host has been through is unknown. Replace the node."
    STORED[$name]=$(<"$K3S_STATE/$name")
  done
}

# store NAME VALUE
store() {
  write_file 644 "$K3S_STATE/$1" <<<"$2"
  STORED[$1]=$2
}

# enter_by JSON
# How k3s first enters its cluster. It is no part of a revision, so no later change restarts the node.
enter_by() { write_file 600 "$ENTRY" <<<"$1"; }

# enter_at URL
enter_at() {
  local entry
  entry=$(jq -n --arg server "$1" '{$server}')
  enter_by "$entry"
}

# Each loop that calls these has a deadline of its own.
as_admin() { k3s kubectl --kubeconfig "$K3S_CONFIG/k3s.yaml" --request-timeout 30s "$@"; }
as_kubelet() { k3s kubectl --kubeconfig "$K3S_DATA/agent/kubelet.kubeconfig" --request-timeout 10s "$@"; }

# announce --overwrite[=false]
# Says on the Node what has last run well here. The rolling update goes by that.
announce() {
  local runtime
  runtime=$(recall "$STATE/runtime")
  as_kubelet annotate node "$NODE" "$@" "$ACTIVE=${STORED[proven]}" "$RAN_VERSION=${STORED[ran-version]}" \
    "$REBOOTED=${STORED[rebooted]:-0}" "$OWNER=${STORED[owner]:-stack}" "$RUNS=$runtime"
}

# ask MODULE::QUERY JQ_ARGUMENTS... < JSON
# No input is an error, where jq by itself would answer nothing and succeed.
ask() { jq -nr -L "$HERE/k3s" "import \"${1%%::*}\" as ${1%%::*}; input | $1" "${@:2}"; }

# ca_at URL [CURL_OPTIONS...]
# The CA of the k3s server there. It is public, and tells one cluster from another.
ca_at() {
  local ca
  ca=$(curl --silent --show-error --fail --insecure --noproxy '*' --max-time 4 "${@:2}" "$1/cacerts")
  [[ $ca == *"BEGIN CERTIFICATE"* ]] || fail "what answers at $1 is not k3s"
  echo "$ca"
}

# Only a refused connection shows that no k3s runs there. A host that is silent may hold a cluster.
save_ca_if_any() {
  attempt ca_at "$1" --verbose
  if ((STATUS == 0)); then
    ca_at "$1" >"$SCRATCH/ca"
  elif [[ $OUTPUT == *"Connection refused"* ]]; then
    : >"$SCRATCH/ca"
  else
    tail -n 1 <<<"$OUTPUT"
    return 1
  fi
}

# Prints the CA of the k3s at a URL, or nothing if none runs there.
ca_if_any() {
  wait_for "$TIMEOUT" "the control plane at $1 shows whether it holds a cluster" "" save_ca_if_any "$1"
  cat "$SCRATCH/ca"
}

# Sets MAJOR_MINOR to a number that rises by one with each minor version.
read_minor() {
  [[ $1 =~ ^v([0-9]+)\.([0-9]+)\. ]] || fail "\"$1\" is no version of k3s, so it cannot be compared. See $K3S_STATE."
  MAJOR_MINOR=$((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2]))
}

# in_order VERSION VERSION
# Prints whether the second is the first or a later one.
in_order() {
  local sorted
  sorted=$(sort --version-sort <<<"${1/-rc/\~rc}"$'\n'"${2/-rc/\~rc}")
  if [[ $sorted == "${1/-rc/\~rc}"$'\n'* ]]; then echo true; else echo false; fi
}

# By minor version of k3s that brings a new one of etcd: the first release whose etcd can be upgraded to that.
# From an earlier one, members that were removed can come back.
declare -A UPGRADE_FROM=([1034]=v1.33.7+k3s3 [1037]=v1.36.2+k3s1)

check_version() {
  local old=${STORED[ran-version]} new=$1 minor ordered least
  [[ -n $old ]] || return 0
  read_minor "$old"
  minor=$MAJOR_MINOR
  ordered=$(in_order "$old" "$new")
  [[ $ordered == true ]] ||
    fail "k3s $old has run here, and $new would be a downgrade. Choose $old or later."
  read_minor "$new"
  ((MAJOR_MINOR <= minor + 1)) ||
    fail "k3s $old has run here, and $new skips a minor version. Upgrade one minor version at a time."
  least=${UPGRADE_FROM[$MAJOR_MINOR]:-}
  [[ ${STORED[role]} == server && -n $least && $MAJOR_MINOR != "$minor" ]] || return 0
  ordered=$(in_order "$least" "$old")
  [[ $ordered == true ]] ||
    fail "the etcd of k3s $old cannot be upgraded to that of $new. Upgrade to $least or a later ${least%.*} first."
}

# After begin_step. Sets TIMEOUT, and PENDING_RESTORE to the ID of a restore that this host has not been through.
open_k3s() {
  TIMEOUT=${SETTING[timeout]}
  need curl
  read_stored
  PENDING_RESTORE=${SETTING[restore.id]:-}
  [[ $'\n'${STORED[restores]}$'\n' != *$'\n'"$PENDING_RESTORE"$'\n'* ]] || PENDING_RESTORE=""
}

record_restore() {
  [[ -z $PENDING_RESTORE ]] || store restores "${STORED[restores]}"$'\n'"$PENDING_RESTORE"
  PENDING_RESTORE=""
}
