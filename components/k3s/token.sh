# shellcheck shell=bash
# Changes the token with which k3s encrypts the cluster's keys in etcd. A server that runs accepts its earlier one until it
# restarts, and cannot start with that again: before-start.sh finds the one that works.
# shellcheck disable=SC2016 # jq's variables

about_token() { jq -L "$HERE/k3s" "include \"token\"; $1" "${@:2}"; }

# token_in CONFIG
token_in() { about_token '.token | password' -er "$1"; }

# k3s writes it at each start, and when it rotates.
held_token() { about_token password -Rers "$K3S_DATA/server/token"; }

# call_k3s CURL_OPTIONS... < TOKEN
# Prints the HTTP status. `k3s token rotate` makes the same call, and takes the new token only as an argument.
call_k3s() {
  about_token header -Rer >"$SCRATCH/authorization"
  curl --silent --show-error --noproxy '*' --max-time 60 --cacert "$K3S_DATA/server/tls/server-ca.crt" --output /dev/null \
    --write-out '%{http_code}' --header "@$SCRATCH/authorization" "$@" https://127.0.0.1:6443/v1-k3s/token
}

# Leaves in a file the token that k3s here has started with.
find_accepted() {
  local tokens token status
  tokens=$(about_token '.token | password' -r "$TOKEN_UNSETTLED")
  token=$(held_token)
  while IFS= read -r token; do
    # k3s checks the token before it refuses a GET.
    status=$(call_k3s <<<"$token")
    [[ $status == 405 ]] || continue
    echo "$token" >"$SCRATCH/accepted"
    return
  done <<<"$token"$'\n'"$tokens"
  return 1
}

await_accepted() { wait_for "$TIMEOUT" "k3s accepts a token that this host has" k3s find_accepted; }

# send_token REVISION
# It can be repeated.
send_token() {
  local status
  about_token '{newToken: (.token | password)}' "$K3S_STATE/revisions/$1/config.yaml" >"$SCRATCH/rotation.json"
  status=$(call_k3s --request PUT --data "@$SCRATCH/rotation.json" <"$SCRATCH/accepted")
  [[ $status != 200 ]] || return 0
  last_errors k3s >&2
  fail "k3s did not change the server token (HTTP $status), and no control plane was restarted. If the rotation began" \
    "on another coordinator, name that one again. Otherwise run \`systemctl restart k3s\` here, and then \`pulumi up\`."
}
