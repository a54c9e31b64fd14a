# shellcheck shell=bash
# Hetzner's Cloud API. Its token is read from a Secret, and is in no argument list.
# shellcheck disable=SC2016 # jq's variables

# open_cloud SETTINGS_FILE
open_cloud() {
  local secret
  CLOUD_SETTINGS=$1
  ENDPOINT=$(jq -er .cloud.endpoint "$1")
  secret=$(jq -er .cloud.tokenSecret "$1")
  fetch secrets "$secret" | consult 'servers::authorization(input)' >"$SCRATCH/authorization"
  [[ -s $SCRATCH/authorization ]] || fail "the Secret kube-system/$secret has no token, so Hetzner cannot be asked. Run \`pulumi up\`."
}

# cloud METHOD PATH [BODY]
# Leaves answer.json, and sets FOUND to whether the object exists. Any other error ends the script.
cloud() {
  local status code retries=3
  # An action that was carried out and not answered must not happen twice.
  [[ $1 != POST ]] || retries=0
  : >"$SCRATCH/answer.json"
  status=$(curl --silent --show-error --globoff --max-time 20 --retry "$retries" --retry-max-time 60 --request "$1" \
    --header "@$SCRATCH/authorization" ${3:+--header "Content-Type: application/json" --data "$3"} \
    --output "$SCRATCH/answer.json" --write-out '%{http_code}' --url "$ENDPOINT$2") || status="no answer"
  code=$(jq -r '.error.code // "" | .[:40]' "$SCRATCH/answer.json" 2>/dev/null) || code=""
  FOUND=true
  [[ "$status $code" != "404 not_found" ]] || FOUND=false
  [[ $status == 2?? || $FOUND == false ]] || fail "the Cloud API failed on $1 ${2%%\?*}: $status $code"
}

# Leaves all autoscaled servers of this cluster in servers.json, whether or not the settings have their group.
list_servers() {
  local page=1 selector
  selector=$(jq -er '"hetzner-k3s/cluster=\(.cluster),hcloud/node-group" | @uri' "$CLOUD_SETTINGS")
  : >"$SCRATCH/pages"
  while [[ $page != null ]]; do
    cloud GET "/servers?label_selector=$selector&per_page=50&page=$page"
    cat "$SCRATCH/answer.json" >>"$SCRATCH/pages"
    page=$(consult 'servers::next_page(input)' <"$SCRATCH/answer.json")
  done
  consult 'servers::listed([inputs]; $settings[0])' --slurpfile settings "$CLOUD_SETTINGS" <"$SCRATCH/pages" >"$SCRATCH/servers.json"
}

# label_server FILE KEY VALUE
# Labels hold what must outlast a control plane, and a restore. The server in FILE is replaced by Hetzner's answer.
label_server() {
  local id body
  id=$(jq -er .id "$1")
  body=$(jq -c --arg key "hetzner-k3s/$2" --arg value "$3" '{labels: (.labels + {($key): $value})}' "$1")
  cloud PUT "/servers/$id" "$body"
  [[ $FOUND == true ]] || fail "the server $id has been deleted"
  consult 'servers::one(input)' <"$SCRATCH/answer.json" >"$1"
}
