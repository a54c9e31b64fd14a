# shellcheck shell=bash
# Starts the staged revision of k3s on this host, and waits for it.

AGENTLESS=$K3S_CONFIG/config.yaml.d/20-restore.yaml
# While it exists, the files that k3s reads may be those of the proven revision, though another is stored as active.
ROLLING_BACK=$K3S_STATE/rolling-back
# Those that settings bring. k3s deletes an object that leaves its manifest, and keeps those of a manifest that is gone.
OWN_MANIFEST='/server/manifests/(hardening|traefik-config|hetzner-k3s-[a-z-]+)\.yaml$'

open_node() {
  ROLE=${STORED[role]}
  UNIT=k3s
  [[ $ROLE == server ]] || UNIT=k3s-agent
}

version_of() { cat "$K3S_STATE/revisions/$1/version"; }

# emptied_manifest PATH
emptied_manifest() {
  echo "# Left so, for k3s to remove what it held."
  # Hardening only changes these. Deleted, they would lose their pull secrets, and their pods' tokens would fail.
  [[ $1 != */hardening.yaml ]] ||
    printf -- '---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: default, namespace: %s}\n' default kube-public kube-system
}

# place_files LIST
# Writes the files in LIST, one JSON object to a line, and removes those that only the last list had.
# A file that was there before is kept beside its replacement, and comes back when that goes.
place_files() {
  local file path mode paths placed
  paths=$(jq -r .path "$1")
  placed=$(recall "$K3S_STATE/placed")
  while IFS= read -r path; do
    [[ -n $path && $'\n'$paths$'\n' != *$'\n'"$path"$'\n'* ]] || continue
    path=$ROOT$path
    if [[ -e $path.before-hetzner-k3s || -L $path.before-hetzner-k3s ]]; then
      mv "$path.before-hetzner-k3s" "$path"
    elif [[ $path =~ $OWN_MANIFEST ]]; then
      emptied_manifest "$path" >"$SCRATCH/content"
      write_file 600 "$path" <"$SCRATCH/content"
    else
      rm -f "$path"
    fi
  done <<<"$placed"
  while IFS= read -r path; do
    [[ -z $path || ! -e $ROOT$path || $'\n'$placed$'\n' == *$'\n'"$path"$'\n'* ]] || cp -a "$ROOT$path"{,.before-hetzner-k3s}
  done <<<"$paths"
  write_file 600 "$K3S_STATE/placed" <<<"$paths"
  # As k3s would make them.
  [[ $ROLE != server ]] || install -d -m 700 "$K3S_DATA/server"
  [[ $paths != *"${K3S_DATA#"$ROOT"}/agent/"* ]] || install -d -m 700 "$K3S_DATA/agent"
  while IFS= read -r file; do
    [[ -n $file ]] || continue
    path=$(jq -r .path <<<"$file")
    mode=$(jq -r .mode <<<"$file")
    jq -j .content <<<"$file" >"$SCRATCH/content"
    write_file "$mode" "$ROOT$path" <"$SCRATCH/content"
    [[ $path != /etc/sysctl.d/*.conf ]] || sysctl --quiet --load="$ROOT$path"
  done <"$1"
}

install_revision() {
  local version tool
  version=$(version_of "$1")
  write_file 755 "$ROOT/usr/local/bin/k3s" <"$K3S_STATE/bin/$version"
  for tool in kubectl crictl ctr; do
    command -v "$tool" >/dev/null || ln -sf k3s "$ROOT/usr/local/bin/$tool"
  done
  write_file 600 "$K3S_CONFIG/config.yaml" <"$K3S_STATE/revisions/$1/config.yaml"
  place_files "$K3S_STATE/revisions/$1/files"
}

# k3s renews certificates by itself only when it starts within their last 120 days.
renew_certificates() {
  local generation
  generation=$(recall "$K3S_STATE/revisions/$1/certificates")
  [[ $generation != "${STORED[certificates]}" ]] || return 0
  [[ -z ${STORED[ran-version]} ]] || k3s certificate rotate >&2
  store certificates "$generation"
}

# activate REVISION
activate() {
  install_revision "$1"
  rm -f "$AGENTLESS"
  systemctl enable --quiet "$UNIT"
  systemctl stop "$UNIT"
  renew_certificates "$1"
  # The unit is not active until etcd and the API are, which may be never.
  systemctl start --no-block "$UNIT"
  store active "$1"
  rm -f "$ROLLING_BACK"
}

# reboot_host LOCK [PROCESS]
# Reboots once the lock is free and the process is gone. A step holds its lock until it has printed its result, and sshd
# reports the step's status as it collects the session's first process. activate.sh takes over after the boot.
reboot_host() {
  local boot
  boot=$(<"$ROOT/proc/sys/kernel/random/boot_id")
  store rebooting "$boot"
  # shellcheck disable=SC2016 # the inner shell's variable
  systemd-run --quiet --collect --setenv "SESSION=${2:-}" flock "$1" \
    sh -c '[ -z "$SESSION" ] || timeout 30 tail --pid "$SESSION" -s 0.1 -f /dev/null; systemctl reboot'
}

# A control plane need not be Ready here: that may depend on add-ons that are installed after it.
check_joined() {
  local faults=""
  systemctl is-active "$UNIT"
  curl --silent --show-error --fail --noproxy '*' --max-time 4 --output /dev/null http://localhost:10248/healthz
  as_kubelet get node "$NODE" --output json >"$SCRATCH/node.json"
  if [[ $ROLE == server ]]; then
    faults=$(ask node::outside_etcd <"$SCRATCH/node.json")
  elif [[ $AWAIT_READY == true ]]; then
    faults=$(ask node::unfit <"$SCRATCH/node.json")
  fi
  echo "$faults"
  [[ -z $faults ]]
}

await_node() {
  local revision=${STORED[active]} version
  version=$(version_of "$revision")
  wait_for "$TIMEOUT" "$UNIT is running and its Node has joined" "$UNIT" check_joined
  STORED["proven"]=$revision STORED["ran-version"]=$version
  wait_for "$TIMEOUT" "its Node records the revision" "$UNIT" announce --overwrite
  store proven "$revision"
  store ran-version "$version"
  # A step may have staged another meanwhile.
  read_stored
  [[ ${STORED[staged]} == "$revision" ]] || return 0
  # Older revisions hold older secrets.
  find "$K3S_STATE/revisions" "$K3S_STATE/bin" -mindepth 1 -maxdepth 1 ! -name "$revision" ! -name "$version" -exec rm -r {} +
}
