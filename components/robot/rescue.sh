#!/usr/bin/env bash
# In Hetzner's rescue system: wipes the drives and installs an image, unless they carry a finished
# install of this generation or a later one. Prints that system's generation and host key.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"

MARKER=/etc/hetzner-k3s-install
HOST_KEY=/etc/ssh/ssh_host_ed25519_key.pub
TOOLS=/root/.oldroot/nfs
WORK=/root/hetzner-k3s

# Prints "GENERATION TYPE KEY" for each install on the disks. Nothing is written to them.
list_installs() {
  local devices device type
  mdadm --assemble --scan --run --readonly &>/dev/null || true
  ! grep -s inactive /proc/mdstat >&2 ||
    fail "the array above cannot be started, so whether it holds an install is unknown, and nothing was wiped." \
      "If it can go, stop it with mdadm and run \`wipefs --all\` on its members in the rescue system."
  vgchange --activate y &>/dev/null || true
  mkdir -p "$WORK/disk"
  devices=$(lsblk --raw --noheadings --paths --output NAME,FSTYPE | sort -u)
  while read -r device type; do
    [[ $type =~ ^(ext[234]|xfs|btrfs)$ ]] || continue
    # A file system that cannot be read could be the one with the marker.
    mount -o ro,norecovery "$device" "$WORK/disk" 2>/dev/null || mount -o ro "$device" "$WORK/disk" ||
      fail "$device cannot be mounted, so whether it holds an install is unknown, and nothing was wiped." \
        "If it can go, run \`wipefs --all $device\` in the rescue system."
    if [[ -e $WORK/disk$MARKER ]]; then echo "$(<"$WORK/disk$MARKER") $(cut -d' ' -f1,2 "$WORK/disk$HOST_KEY")"; fi
    umount "$WORK/disk"
  done <<<"$devices"
}

# Point releases and suffixes drift, as in Debian-1303-trixie-amd64-base.tar.gz.
find_image() {
  local name pattern found
  name=$(setting .image)
  pattern=$(tr -d . <<<"${name^}")
  found=$(find "$TOOLS/images/" -maxdepth 1 -name "$pattern*-$(dpkg --print-architecture)-base.tar.*" ! -name '*.sig' | sort | tail -n 1)
  [[ -n $found ]] || fail "the rescue system has no image for $name. It has: $(find "$TOOLS/images/" -name '*-base.tar.*' ! -name '*.sig' -printf '%f ')"
  echo "$found"
}

write_config() {
  local present drive drives=() image
  present=$(lsblk --raw --noheadings --paths --nodeps --output NAME,TYPE,RM,TRAN | awk '$2 == "disk" && $3 == 0 && $4 != "usb" && $1 !~ /ram/ { print $1 }')
  for drive in $(setting '.drives[]'); do
    drives+=("$(readlink -m "$drive")")
    grep -qxF "${drives[-1]}" <<<"$present" || fail "there is no drive $drive, and nothing was wiped. There are: ${present//$'\n'/ }"
  done
  if ((${#drives[@]} == 0)); then
    mapfile -t drives <<<"$present"
    # One mirror over system and data drives would wipe them all, and be as small as the smallest.
    lsblk --raw --noheadings --nodeps --bytes --output SIZE "${drives[@]}" | jq -es 'max <= min * 1.35' >/dev/null ||
      fail "the drives ${drives[*]} differ in size, and nothing was wiped. List those for the system in install.drives."
  fi
  image=$(find_image)
  jq -r --arg name "$NODE" --arg image "$image" --arg drives "${drives[*]}" --argjson efi "$([[ -d /sys/firmware/efi ]] && echo true || echo false)" '
    ($drives | split(" ")) as $drives | (.raidLevel // (if ($drives | length) > 1 then "1" else "none" end)) as $raid
    | ($drives | to_entries[] | "DRIVE\(.key + 1) \(.value)"),
      (if $raid == "none" then "SWRAID 0" else "SWRAID 1", "SWRAIDLEVEL \($raid)" end),
      "BOOTLOADER grub", "HOSTNAME \($name)",
      (select($efi and all(.partitions[]; .filesystem != "esp")) | "PART /boot/efi esp 256M"),
      (.partitions[] | "PART \(.mount) \(if .mount == "swap" then "swap" else .filesystem end) \(.size)"),
      "IMAGE \($image)"' <<<"$SETTINGS" >"$WORK/config"
}

run_installimage() {
  local result
  # It runs inside the new system, last of all. installimage reports success even if it fails, hence the line that it prints.
  # shellcheck disable=SC2016 # expanded there
  printf '#!/bin/sh\nset -e\necho %d >%s\nsync\necho "installed by hetzner-k3s: %d $(cut -d" " -f1,2 %s)"\n' \
    "$GENERATION" "$MARKER" "$GENERATION" "$HOST_KEY" | write_file 755 "$WORK/post-install"
  # Over a faulty config, installimage opens this editor, again and again.
  # shellcheck disable=SC2317 # exported
  mcedit() { exit 1; }
  export -f mcedit
  TERM=xterm timeout 3000 "$TOOLS/install/installimage" -a -c "$WORK/config" -x "$WORK/post-install" <<<x &>"$WORK/output" || true
  result=$(grep -aoP 'installed by hetzner-k3s: \K\d+ \S+ [\w+/=]+' "$WORK/output") || result=""
  if [[ -z $result ]] || ! grep -aq 'INSTALLATION COMPLETE' "$WORK/output"; then
    tail -n 30 "$WORK/output" /root/debug.txt | sed 's/\x1b\[[0-9;]*[a-zA-Z]//g' >&2 || true
    fail "installimage failed; its output and its log are above. The server stays in the rescue system."
  fi
  sync
  echo "$result"
}

# An install goes on if the connection is lost. The next run waits for it, and finds its marker.
trap '' HUP
begin_step "$@"
[[ -x $TOOLS/install/installimage ]] || fail "this is not Hetzner's rescue system"
need jq
GENERATION=$(setting .generation)
installs=$(list_installs)
newest=$(sort -n <<<"$installs" | tail -n 1)
if [[ -z $newest ]] || ((${newest%% *} < GENERATION)); then
  write_config
  newest=$(run_installimage)
fi
jq -n --arg line "$newest" '$line | split(" ") | {generation: (.[0] | tonumber), hostKey: (.[1:] | join(" "))}'
