# shellcheck shell=bash
# k3s on a worker knows the control plane that it first joined, and those that the API's endpoints last listed. An API server
# that starts is missing from them for a moment, and one that is gone stays in them for a while. So a worker can be left with
# only deleted control planes, and k3s has no way back from that.

# k3s's own record, which it replaces with each change of the endpoints.
BALANCER=$K3S_DATA/agent/etc/k3s-agent-load-balancer.json
MOST_KNOWN=15

# Prints the first of these URLs at which a control plane proves to be this cluster's.
first_to_answer() {
  local server
  for server; do
    attempt ca_at "$server" --no-insecure --cacert "$K3S_DATA/agent/server-ca.crt"
    if ((STATUS == 0)); then
      echo "$server"
      return
    fi
  done
}

# shellcheck disable=SC2086 # several URLs
rejoin_if_cut_off() {
  local listed known others server state
  [[ ${STORED[role]} == agent && -e $BALANCER ]] || return 0
  listed=$(jq -nr 'input | "https://\(.ServerAddresses[]?)", .ServerURL // error("it names no server")' "$BALANCER")
  known=$(recall "$KNOWN_SERVERS")
  known=$(awk -v most="$MOST_KNOWN" '/./ && !seen[$0]++ && ++count <= most' <<<"$listed"$'\n'"$known")
  write_file 644 "$KNOWN_SERVERS" <<<"$known"
  others=$(grep -vxF "$listed" <<<"$known") || return 0

  server=$(first_to_answer $listed)
  [[ -z $server ]] || return 0
  server=$(first_to_answer $others)
  [[ -n $server ]] || return 0
  state=$(unit_state k3s-agent)
  [[ $state != stopped ]] || return 0
  warn "none of the control planes that k3s-agent knows answers, so it is restarted to join the one at $server"
  enter_at "$server"
  systemctl restart --no-block k3s-agent
}
