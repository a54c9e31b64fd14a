# shellcheck shell=bash
# Runs a worker's steps on an autoscaled server, over SSH, as Pulumi does on a fixed one. It follows lib.sh.
# shellcheck disable=SC2016 # jq's variables

# about_server calls::QUERY [< JSON]
about_server() {
  consult "${1/::/::of(\$server[0]; \$settings[0]; \$peers[0]; \$self; \$host) | calls::}" --arg self "$NODE" --arg host "$HOST_DIGEST" \
    --slurpfile server "$SERVER" --slurpfile settings "$CLOUD_SETTINGS" --slurpfile peers "$SCRATCH/peers.json"
}

# open_server FILE
# Sets SERVER, NAME, ID and MESH_INTERFACE, which is empty in a private cluster.
open_server() {
  SERVER=$1
  NAME=$(jq -er .name "$SERVER")
  ID=$(jq -er .id "$SERVER")
  HOST_DIGEST=$(printf %s "$ID" | sha256sum)
  HOST_DIGEST=${HOST_DIGEST:0:16}
  MESH_INTERFACE=$(jq -r '.mesh.interface // ""' "$CLOUD_SETTINGS")
  echo '{"members": {}}' >"$SCRATCH/peers.json"
  [[ -z $MESH_INTERFACE ]] || cp "$STATE/mesh/$MESH_INTERFACE/public/roster.json" "$SCRATCH/peers.json"
  ADDRESS=$(about_server calls::ssh_address)
  install -m 600 /dev/null "$SCRATCH/key"
  jq -er .privateKey "$CLOUD_SETTINGS" >"$SCRATCH/key"
  tar -czf "$SCRATCH/runtime.tar.gz" -C "$HERE" .
  pin_host_key
}

# To the server's own once first contact has learnt it, and until then to the one in its group's user data.
pin_host_key() {
  local key
  key=$(about_server calls::host_key)
  echo "server $key" >"$SCRATCH/known_hosts"
}

on_server() {
  ssh -F none -i "$SCRATCH/key" -o BatchMode=yes -o IdentitiesOnly=yes -o LogLevel=ERROR \
    -o StrictHostKeyChecking=yes -o HostKeyAlias=server -o UserKnownHostsFile="$SCRATCH/known_hosts" -o GlobalKnownHostsFile=/dev/null \
    -o UpdateHostKeys=no -o ConnectTimeout=3 -o ServerAliveInterval=10 -o ServerAliveCountMax=6 -l root -- "$ADDRESS" "$1"
}

# await_ssh SECONDS
await_ssh() { wait_for "$1" "$NAME answers on SSH at $ADDRESS, with the expected host key" "" on_server true </dev/null; }

# remote_step calls::QUERY
# Leaves the step's result in result.json. Standard input has the runtime, and then the secrets.
remote_step() {
  local words loader
  about_server "$1" >"$SCRATCH/call"
  read -r words <"$SCRATCH/call"
  loader=$(jq -Rrs @sh "$HERE/host/load-input.sh")
  {
    base64 -w0 "$SCRATCH/runtime.tar.gz"
    echo
    tail -n +2 "$SCRATCH/call"
  } >"$SCRATCH/stdin"
  on_server "bash -c $loader $words" <"$SCRATCH/stdin" >"$SCRATCH/result.json"
}

make_first_contact() {
  local key
  remote_step calls::first_contact
  key=$(about_server 'calls::key_label(input)' <"$SCRATCH/result.json")
  [[ $key =~ ^k[A-Za-z0-9_-]{43}k$ ]] || fail "$NAME did not print its Ed25519 host key"
  # Before the next step deletes the throwaway key, or no other control plane could take over.
  label_server "$SERVER" host-key "$key"
  pin_host_key
  # sshd is reloading.
  await_ssh 30
}

# Leaves what its Node is then to be in expectation.json.
run_steps() {
  local rotated
  rotated=$(jq 'has("clientKey")' "$CLOUD_SETTINGS")
  [[ $rotated == false ]] || remote_step calls::client_key
  if [[ -n $MESH_INTERFACE ]]; then
    remote_step calls::tunnel
    about_server 'calls::admission(input)' <"$SCRATCH/result.json" >"$SCRATCH/admission.json"
    [[ -s $SCRATCH/admission.json ]] || fail "$NAME did not print its WireGuard key"
    local_step mesh/admit.sh "{\"interface\": \"$MESH_INTERFACE\", \"owner\": \"autoscaler\"}" <"$SCRATCH/admission.json"
  else
    remote_step calls::link
  fi
  remote_step calls::k3s
  about_server 'calls::expectation(input)' <"$SCRATCH/result.json" >"$SCRATCH/expectation.json"
}

# An update passes over a Node that has its group's digest.
record_digest() {
  local digest
  digest=$(jq -er --slurpfile server "$1" '.groups[$server[0].labels["hcloud/node-group"]].digest' "$CLOUD_SETTINGS")
  wait_for "$TIMEOUT" "the Node $2 records its settings" k3s unless_gone as_admin annotate node "$2" --overwrite "hetzner-k3s/settings=$digest"
}
