# shellcheck shell=bash
# Puts a node's binary and configuration beside the running ones, and changes nothing that k3s reads.

check_host() {
  local interface=$ROOT/sys/class/net/${SETTING[interface]} mtu
  if [[ -z ${STORED[role]} ]]; then
    [[ ! -e $ROOT/usr/local/bin/k3s && ! -e $K3S_DATA/agent && ! -e $DATASTORE ]] ||
      fail "this host has a k3s that was installed by other means. Uninstall it, or use another host."
    store role "${SETTING[role]}"
  fi
  [[ ${STORED[role]} == "${SETTING[role]}" ]] ||
    fail "this host runs k3s as ${STORED[role]}, and cannot change its role. Use another host."
  # before-start.sh waits for one that is not there yet.
  [[ -e $interface ]] || return 0
  mtu=$(<"$interface/mtu")
  [[ $mtu -ge ${SETTING[smallestMtu]:-0} ]] ||
    fail "${SETTING[interface]} has an MTU of $mtu, and IPv6 between pods needs ${SETTING[smallestMtu]}. Raise it, or use only IPv4."
}

download() {
  curl --silent --show-error --fail --location --globoff --connect-timeout 15 --max-time 900 \
    --speed-limit 1000 --speed-time 60 --retry 5 --retry-connrefused --output "$2" --url "$1" ||
    fail "could not download $1. Check k3s.version and k3s.mirror."
}

check_stopped() {
  local state
  state=$(unit_state "$1")
  [[ $state == stopped ]]
}

stage_binary() {
  local binary=$K3S_STATE/bin/$1 architecture url sum early
  architecture=$(dpkg --print-architecture)
  url=${SETTING[downloads.$architecture]:-} sum=${SETTING[sha256.$architecture]:-}
  [[ -n $url ]] || fail "k3s is installed on amd64 and arm64 only, and this host is $architecture"
  if [[ -e $binary ]]; then
    [[ -z $sum ]] || sha256sum --check --status <<<"$sum  $binary" ||
      fail "k3s $1 on this host does not have the SHA-256 sum $sum. Check k3s.sha256."
    return 0
  fi

  mkdir -p "$K3S_STATE/bin"
  if [[ -z $sum ]]; then
    download "${url%/*}/sha256sum-$architecture.txt" "$SCRATCH/sums"
    sum=$(awk -v file="${url##*/}" '$2 == file { print $1 }' "$SCRATCH/sums")
  fi
  wait_for 900 "the download that began at first contact has ended" "$PREFETCH" check_stopped "$PREFETCH"
  early=$(prefetched "$url")
  [[ -e $early ]] || report "downloading k3s $1; gives up in 900 s"
  if [[ -e $early ]]; then mv "$early" "$binary.part"; else download "$url" "$binary.part"; fi
  rm -rf "$STATE/prefetched"
  if ! sha256sum --check --status <<<"$sum  $binary.part"; then
    rm "$binary.part"
    fail "$url does not have the SHA-256 sum ${sum:-(none is listed)}, and was not installed." \
      "Check the mirror, and k3s.sha256 if it is set."
  fi
  chmod 755 "$binary.part"
  sync "$binary.part"
  mv "$binary.part" "$binary"
}

stage_units() {
  local network=${SETTING[networkUnit]:-} resolvers=${SETTING[fallbackResolvers]//$'\n'/,}
  write_file 644 "$K3S_STATE/environment" <<END
NODE_ROLE=$ROLE
NODE_NAME=${SETTING[config.node-name]}
NODE_IPS=${SETTING[config.node-ip]}
NODE_INTERFACE=${SETTING[interface]}
AWAIT_READY=$AWAIT_READY
TIMEOUT=$TIMEOUT
FALLBACK_RESOLVERS=$resolvers
END
  write_file 755 "$LIB/before-k3s.sh" <"$HERE/k3s/before-start.sh"
  write_file 644 "$UNITS/hetzner-k3s-update.service" <"$HERE/k3s/update.service"
  write_file 644 "$UNITS/hetzner-k3s-update.timer" <"$HERE/k3s/update.timer"
  write_file 644 "$UNITS/$UNIT.service" <"$HERE/k3s/k3s.service"
  # flannel's interface goes with the one under it, and only a restart of k3s brings it back.
  [[ -z $network ]] || write_file 644 "$UNITS/$UNIT.service.d/network.conf" <<END
[Unit]
Wants=$network
After=$network
PartOf=$network
[Install]
WantedBy=$network
END
  # It also has systemd read all of the above.
  systemctl enable --quiet --now hetzner-k3s-update.timer
}

# Sets the caller's `fetched`, for a worker's revision. It is empty while that is what the host was first told.
read_fetched() {
  fetched=${SETTING[fetched]:-none}
  [[ -n ${STORED[first-fetched]} ]] || store first-fetched "$fetched"
  [[ $fetched != "${STORED[first-fetched]}" ]] || fetched=""
}

# Sets REVISION, and the caller's config, files and certificates. A node restarts when its revision changes.
read_revision() {
  local version sum
  # JSON is YAML. The secret keys are in the input, and stay out of every argument list.
  config=$(jq -sS '.[0].config + .[1].config' "$SETTINGS" "$INPUT")
  files=$(jq -csS '.[1].files as $contents | .[0].files | to_entries[] | {path: .key, mode: .value, content: $contents[.key]}' \
    "$SETTINGS" "$INPUT")
  version=${SETTING[version]} certificates=${SETTING[certificateGeneration]}
  [[ $certificates != 0 ]] || certificates=""
  sum=$(sha256sum <<<"$version $config$files$certificates${fetched:-}")
  REVISION=${sum:0:16}
}

# add_tokens JSON
# They outlast their revisions: a spec that is put back halfway has yet to get its token into etcd again.
add_tokens() {
  local held tokens
  held=$(recall "$TOKEN_UNSETTLED")
  tokens=$(jq -cs 'map({token} | select(.token)) | unique | select(length > 1)[]' <<<"$held $1")
  [[ -z $tokens ]] || write_file 600 "$TOKEN_UNSETTLED" <<<"$tokens"
}

stage_rotations() {
  local configs
  write_file 644 "$K3S_STATE/revisions/$REVISION/token-generation" <<<"${SETTING[tokenGeneration]:-0}"
  store encryption-wanted "${SETTING[encryptionKeyGeneration]:-0}"
  configs=$(cat "$K3S_STATE"/revisions/*/config.yaml)
  add_tokens "$configs"
}

stage() {
  local version=${SETTING[version]} config files certificates fetched
  AWAIT_READY=${SETTING[awaitReady]}
  # Without apparmor_parser, which some images lack, no pod starts.
  need openssl apparmor_parser:apparmor
  check_host
  open_node
  check_version "$version"
  stage_binary "$version"
  stage_units

  read_fetched
  read_revision
  write_file 644 "$K3S_STATE/revisions/$REVISION/certificates" <<<"$certificates"
  write_file 600 "$K3S_STATE/revisions/$REVISION/files" <<<"$files"
  write_file 600 "$K3S_STATE/revisions/$REVISION/config.yaml" <<<"$config"
  write_file 644 "$K3S_STATE/revisions/$REVISION/version" <<<"$version"
  [[ $ROLE != server ]] || stage_rotations
  [[ -z ${STORED[ran-version]} || -n ${STORED[proven]} ]] || store proven "${STORED[active]}"
  store owner "${SETTING[owner]:-stack}"
  store staged "$REVISION"
  store reboot-wanted "${SETTING[rebootGeneration]}"
  # A new host has just booted.
  [[ -n ${STORED[ran-version]} ]] || store rebooted "${STORED[reboot-wanted]}"
}
