#!/usr/bin/env bash
# Runs every minute on every node: keeps a worker's way to the API open, installs the runtime that publish.sh offers,
# and keeps the Node's annotations and its bridge true.
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=pod-range.sh
source "$HERE/k3s/pod-range.sh"
# shellcheck source=rejoin.sh
source "$HERE/k3s/rejoin.sh"

# published CONFIG_MAP TEMPLATE
published() { as_kubelet --namespace kube-system get configmap "$1" --ignore-not-found --output "jsonpath=$2"; }

install_published() {
  local files
  files=$(published hetzner-k3s-runtime-files '{.data.signature} {.data.archive}')
  base64 -d <<<"${files%% *}" >"$SCRATCH/signature"
  base64 -d <<<"${files#* }" >"$SCRATCH/archive"
  openssl x509 -in "$K3S_DATA/agent/server-ca.crt" -pubkey -noout >"$SCRATCH/ca.pub"
  openssl dgst -sha256 -verify "$SCRATCH/ca.pub" -signature "$SCRATCH/signature" "$SCRATCH/archive" &>/dev/null ||
    fail "the published runtime is not signed by this cluster's CA, and was not installed." \
      "Find out who wrote the ConfigMap kube-system/hetzner-k3s-runtime-files."
  mkdir "$SCRATCH/runtime"
  tar -xzmf "$SCRATCH/archive" -C "$SCRATCH/runtime"
  bash "$SCRATCH/runtime/host/install.sh" "$NODE" --keep-newer
}

NODE=${NODE_NAME:?}
open_host
read_stored
[[ -n ${STORED[ran-version]} ]] || exit 0

# First, since the rest needs the API. If it cannot tell, the rest may still work.
attempt rejoin_if_cut_off
show_output

offered=$(published hetzner-k3s-runtime '{.data.runtime}')
installed=$(recall "$STATE/runtime")
# A restored snapshot may offer an older one.
if [[ $offered != "$installed" && $offered =~ ^([0-9]+)-[0-9a-f]+$ && ${BASH_REMATCH[1]} -ge $RUNTIME_VERSION ]]; then
  install_published
  installed=$(recall "$STATE/runtime")
fi
announced=$(as_kubelet get node "$NODE" --output "jsonpath={.metadata.annotations.$RUNS}")
if [[ -z $announced ]]; then
  # A Node that has registered again has lost its annotations. What a restart has announced meanwhile is newer, and stays.
  announce --overwrite=false
elif [[ $announced != "$installed" ]]; then
  as_kubelet annotate node "$NODE" --overwrite "$RUNS=$installed"
fi
follow_pod_range
