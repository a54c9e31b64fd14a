# shellcheck shell=bash
# Starts the staged revision of k3s on this host, and waits for it.

open_node() {
  ROLE=$(<"$K3S_STATE/role")
  UNIT=k3s
  [[ $ROLE == server ]] || UNIT=k3s-agent
}

is_pending() { ! cmp -s "$K3S_STATE/staged" "$K3S_STATE/active"; }

# place_files LIST
# Writes the files in LIST, one JSON object to a line, and removes those that only the last list had.
# A file that was there before is kept beside its replacement, and comes back when that goes.
place_files() {
  local file path paths
  paths=$(jq -r .path "$1")
  touch "$K3S_STATE/placed"
  while IFS= read -r path; do
    grep -qxF -e "$path" <<<"$paths" || mv "$path.before-hetzner-k3s" "$path" 2>/dev/null || rm -f "$path"
  done < <(grep . "$K3S_STATE/placed")
  while IFS= read -r path; do
    [[ ! -e $path ]] || grep -qxF -e "$path" "$K3S_STATE/placed" || cp -a "$path" "$path.before-hetzner-k3s"
  done < <(grep . <<<"$paths")
  write_file 600 "$K3S_STATE/placed" <<<"$paths"
  # As k3s would make it.
  [[ $ROLE != server ]] || install -d -m 700 /var/lib/rancher/k3s/server
  while IFS= read -r file; do
    path=$(jq -r .path <<<"$file")
    jq -j .content <<<"$file" | write_file "$(jq -r .mode <<<"$file")" "$path"
    [[ $path != /etc/sysctl.d/*.conf ]] || sysctl --quiet --load="$path"
  done < <(grep . "$1")
}

activate() {
  local revision tool
  revision=$(<"$K3S_STATE/staged")
  write_file 755 /usr/local/bin/k3s <"$K3S_STATE/bin/$(<"$K3S_STATE/revisions/$revision/version")"
  for tool in kubectl crictl ctr; do
    command -v "$tool" >/dev/null || ln -sf k3s "/usr/local/bin/$tool"
  done
  write_file 600 /etc/rancher/k3s/config.yaml <"$K3S_STATE/revisions/$revision/config.yaml"
  place_files "$K3S_STATE/revisions/$revision/files"
  systemctl enable --quiet "$UNIT"
  # The unit is not active until etcd and the API are, which may be never.
  systemctl stop "$UNIT"
  systemctl start --no-block "$UNIT"
  write_file 644 "$K3S_STATE/active" <<<"$revision"
}

# A control plane need not be Ready here: that may depend on add-ons that are installed after it.
has_joined() {
  local json faults=""
  systemctl is-active "$UNIT" || return
  curl --silent --show-error --fail --noproxy '*' --max-time 4 --output /dev/null http://localhost:10248/healthz || return
  json=$(as_kubelet get node "$NODE" --output json) || return
  if [[ $ROLE == server ]]; then
    faults=$(node_jq -r 'select(holds("EtcdIsVoter") | not) | "it is not a voting member of etcd"' <<<"$json") || return
  elif $AWAIT_READY; then
    faults=$(node_jq -r unfit <<<"$json") || return
  fi
  echo "$faults"
  [[ -z $faults ]]
}

# await_node SECONDS
await_node() {
  local revision version
  revision=$(<"$K3S_STATE/active")
  version=$(<"$K3S_STATE/revisions/$revision/version")
  wait_for "$1" "$UNIT is running and its Node has joined" "$UNIT" has_joined
  wait_for "$1" "its Node records the revision" "$UNIT" as_kubelet annotate node "$NODE" --overwrite "$ACTIVE=$revision"
  write_file 644 "$K3S_STATE/ran-version" <<<"$version"
  is_pending && return 0
  # Older revisions hold older secrets.
  find "$K3S_STATE/revisions" "$K3S_STATE/bin" -mindepth 1 -maxdepth 1 ! -name "$revision" ! -name "$version" -exec rm -r {} +
}
