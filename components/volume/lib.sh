# shellcheck shell=bash
# A node's Hetzner volumes. setup.sh says where each is mounted, and mount.sh which device it is. So a volume that
# leaves the spec is unmounted although its step has gone too, and one that is put back is mounted again.

VOLUMES=$STATE/volumes
# A line "NAME PATH" for each volume in the spec. Beside it, NAME.device has "ID true|false" once one has a file system.
MOUNTS=$VOLUMES/mounts
PASSPHRASE=$VOLUMES/passphrase

# A step may run while boot.sh still waits for a volume.
with_volumes() (
  mkdir -p "$VOLUMES"
  exec 8<"$VOLUMES"
  flock -w 300 8
  "$@"
)

# open_volume ID true|false
# Sets DISK, and DEVICE to where its file system is.
open_volume() {
  DISK=$ROOT/dev/disk/by-id/scsi-0HC_Volume_$1 DEVICE=$ROOT/dev/disk/by-id/scsi-0HC_Volume_$1 MAPPING=""
  [[ $2 == false ]] || MAPPING=hetzner-k3s-$1 DEVICE=$ROOT/dev/mapper/hetzner-k3s-$1
}

open_recorded() {
  local id encrypted
  read -r id encrypted <"$VOLUMES/$1.device"
  open_volume "$id" "$encrypted"
}

unlock() { [[ -z $MAPPING || -e $DEVICE ]] || cryptsetup open --key-file "$PASSPHRASE" "$DISK" "$MAPPING"; }

# Prints the number of the device that is mounted at a path, if one is.
mounted_at() { awk -v path="$1" '$5 == path { number = $3 } END { print number }' "$ROOT/proc/self/mountinfo"; }

# mount_volume NAME PATH
mount_volume() {
  local held own files
  unlock
  held=$(mounted_at "$2")
  own=$(mountpoint --devno "$DEVICE")
  [[ -z $held || $held != "$own" ]] || return 0
  [[ -z $held ]] || fail "another file system is mounted at $2, where the volume $1 is to be. Unmount it, or choose another mountPath."
  mkdir -p "$ROOT$2"
  files=$(find "$ROOT$2/" -mindepth 1 -print -quit)
  [[ -z $files ]] || fail "$2 has files, which the volume $1 would hide. Move them away, or choose another mountPath."
  mount --types ext4 --options discard "$DEVICE" "$ROOT$2"
}

# unmount_volume NAME PATH
# A pod has a mount of its own, which outlasts the host's. The kernel lists a file system for as long as any has it.
unmount_volume() {
  local held own listed
  held=$(mounted_at "$2")
  [[ -n $held && -e $DEVICE ]] || return 0
  own=$(mountpoint --devno "$DEVICE")
  [[ $held == "$own" ]] || return 0
  listed=$(readlink -f "$DEVICE")
  listed=$ROOT/proc/fs/ext4/${listed##*/}
  [[ -e $listed ]] || fail "the kernel does not say whether the volume $1 is in use, so it stays mounted. Unmount $2 by hand."
  attempt umount "$ROOT$2"
  [[ $STATUS == 0 && ! -e $listed ]] ||
    fail "the volume $1 at $2 is in use, and stays mounted. Delete the pods that use it, and run \`pulumi up\` again."
  [[ -z $MAPPING ]] || cryptsetup close "$MAPPING"
}

# set_mounts LINES
# A volume that is not attached yet is left to mount.sh.
set_mounts() {
  local held name path
  held=$(recall "$MOUNTS")
  while read -r name path; do
    [[ -e $VOLUMES/$name.device && $'\n'$1$'\n' != *$'\n'"$name $path"$'\n'* ]] || continue
    open_recorded "$name"
    unmount_volume "$name" "$path"
  done <<<"$held"
  write_file 644 "$MOUNTS" <<<"$1"
  while read -r name path; do
    [[ -e $VOLUMES/$name.device ]] || continue
    open_recorded "$name"
    [[ ! -e $DISK ]] || mount_volume "$name" "$path"
  done <<<"$1"
}
