#!/usr/bin/env bash
# On any node: says how it is, within five seconds. It changes nothing and takes no lock, so it also answers during an update.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"
# shellcheck source=etcd.sh
source "$HERE/k3s/etcd.sh"

MESH_INTERFACE=wg-mesh

# These two leave their files empty if they get no answer.
save_nodes() { timeout 4 k3s kubectl --kubeconfig "$K3S_CONFIG/k3s.yaml" get nodes --output json >"$SCRATCH/nodes"; }
save_members() { MEMBERS_SECONDS=4 list_members >"$SCRATCH/members"; }

look_at_cluster() {
  local list=$STATE/mesh/$MESH_INTERFACE/public/roster.json
  attempt save_nodes &
  attempt save_members
  wait
  list_snapshots
  [[ -e $list ]] || return 0
  cp "$list" "$SCRATCH/peers"
  wg show "$MESH_INTERFACE" latest-handshakes >"$SCRATCH/handshakes" || true
}

certificates_end() {
  local file end
  for file in "$K3S_DATA"/agent/{client,serving}-kubelet.crt "$K3S_DATA"/server/tls/{client-admin,serving-kube-apiserver,server-ca}.crt; do
    [[ -e $file ]] || continue
    end=$(openssl x509 -enddate -noout -in "$file")
    date +%s --date "${end#*=}"
  done
}

NODE=$1
open_host
read_stored
touch "$SCRATCH"/{nodes,members,peers,handshakes,snapshots}
unit=k3s-agent state=absent pending=()
[[ ${STORED[role]} != server ]] || unit=k3s
[[ -z ${STORED[active]} ]] || state=$(unit_state "$unit")
[[ $unit != k3s || $state == absent ]] || look_at_cluster
[[ ${STORED[staged]} == "${STORED[active]}" || $state == absent ]] || pending+=(restart)
# Debian's and Ubuntu's updates leave that file.
[[ ${STORED[reboot-wanted]:-0} -le ${STORED[rebooted]:-0} && ! -e $ROOT/run/reboot-required ]] || pending+=(reboot)
ends=$(certificates_end)

jq -n -L "$HERE/k3s" --arg self "$NODE" --arg k3s "$state" --arg ends "$ends" --rawfile nodes "$SCRATCH/nodes" \
  --rawfile members "$SCRATCH/members" --rawfile peers "$SCRATCH/peers" --rawfile handshakes "$SCRATCH/handshakes" \
  --rawfile snapshots "$SCRATCH/snapshots" 'import "report" as report;
  {$k3s, pending: $ARGS.positional, certificatesEnd: ([$ends | scan("[0-9]+") | tonumber] | min), nodes: ($nodes | report::nodes),
   members: ($members | report::members), handshakes: ($handshakes | report::handshakes($peers; $self)),
   lastSnapshot: ($snapshots | report::last_snapshot)}' --args "${pending[@]}"
