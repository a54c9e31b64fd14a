#!/usr/bin/env bash
# Formats a node's new volumes, mounts all of them, and grows their file systems. Only a volume that holds nothing is formatted.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"
# shellcheck source=lib.sh
source "$HERE/volume/lib.sh"

# What has been encrypted reads as noise, so this label of the LUKS header says that no file system has been in use under it.
UNUSED=hetzner-k3s-unused

# tag_of DEVICE TAG
# It prints nothing where blkid cannot tell, and nothing is formatted on that answer.
tag_of() { blkid --probe --match-tag "$2" --output value "$1" || true; }

# No known signature would not be enough: a damaged file system has none either.
format_if_blank() {
  attempt cmp --silent --bytes 16777216 "$DISK" /dev/zero
  ((STATUS <= 1)) || fail "the volume $1 cannot be read, and was not formatted. See \`dmesg\` there."
  ((STATUS == 0)) || return 0
  report "formatting the volume $1"
  if [[ -z $MAPPING ]]; then
    mkfs.ext4 -q "$DISK" >&2
  else
    # The passphrase has 256 random bits, and the default of Argon2 would take a gigabyte of the node's memory.
    cryptsetup luksFormat --batch-mode --type luks2 --label "$UNUSED" --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \
      --key-file "$PASSPHRASE" "$DISK"
  fi
}

prepare() {
  local wanted=ext4 type label
  [[ -z $MAPPING ]] || wanted=crypto_LUKS
  format_if_blank "$1"
  type=$(tag_of "$DISK" TYPE)
  [[ $type == "$wanted" ]] || fail "the volume $1 holds ${type:-unknown data}, not $wanted, and was left as it is." \
    "If encrypted has changed, put it back and add a volume under another name. Otherwise check the volume with fsck."
  [[ -n $MAPPING ]] || return 0
  unlock
  label=$(tag_of "$DISK" LABEL)
  [[ -n $label ]] || fail "the volume $1 was encrypted by other means, or its header cannot be read. It was left as it is."
  [[ $label == "$UNUSED" ]] || return 0
  mkfs.ext4 -q -F "$DEVICE" >&2
  cryptsetup config --label hetzner-k3s "$DISK"
}

grow() {
  local rescan
  rescan=$(readlink -f "$DISK")
  rescan=$ROOT/sys/class/block/${rescan##*/}/device/rescan
  [[ ! -e $rescan ]] || echo 1 >"$rescan"
  [[ -z $MAPPING ]] || cryptsetup resize --key-file "$PASSPHRASE" "$MAPPING"
  attempt resize2fs "$DEVICE"
  ((STATUS == 0)) || fail "the file system of the volume $1 could not be grown, and keeps its size: ${OUTPUT##*$'\n'}"
}

set_up() {
  local id encrypted=${SETTING[volumes.$1.encrypted]}
  id=$(jq -er --arg name "$1" '.ids[$name]' "$INPUT")
  open_volume "$id" "$encrypted"
  wait_for 120 "the volume $1 is attached" "" stat "$DISK"
  prepare "$1"
  mount_volume "$1" "${SETTING[volumes.$1.mountPath]}"
  write_file 644 "$VOLUMES/$1.device" <<<"$id $encrypted"
  grow "$1"
}

begin_step "$@"
need mkfs.ext4:e2fsprogs
jq -j '.passphrase // empty' "$INPUT" >"$SCRATCH/passphrase"
if [[ -s $SCRATCH/passphrase ]]; then
  need cryptsetup:cryptsetup-bin
  write_file 600 "$PASSPHRASE" <"$SCRATCH/passphrase"
fi
install_unit hetzner-k3s-volumes.service <"$HERE/volume/volumes.service"
systemctl enable --quiet hetzner-k3s-volumes
names=$(jq -r '.volumes | keys[]' "$SETTINGS")
for name in $names; do with_volumes set_up "$name"; done
echo '{}'
