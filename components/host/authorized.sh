# shellcheck shell=bash
# The authorized_keys of the user who has logged in.

# Sets KEYS_USER and KEYS_FILE.
find_keys() {
  local home
  KEYS_USER=${SUDO_USER:-root}
  home=$(getent passwd "$KEYS_USER" | cut -d: -f6) || home=""
  [[ $home == /* ]] || fail "the home folder of $KEYS_USER is unknown, so no SSH key was changed. See \`getent passwd $KEYS_USER\`."
  KEYS_FILE=$ROOT$home/.ssh/authorized_keys
}

# write_keys TEXT...
write_keys() {
  printf '%s\n' "$@" | sed '/^$/d' >"$SCRATCH/keys"
  # The new file has its owner before it takes its place: sshd could not read it otherwise.
  [[ -d ${KEYS_FILE%/*} ]] || install -d -m 700 -o "$KEYS_USER" "${KEYS_FILE%/*}"
  install -m 600 -o "$KEYS_USER" "$SCRATCH/keys" "$KEYS_FILE.new"
  sync "$KEYS_FILE.new"
  mv "$KEYS_FILE.new" "$KEYS_FILE"
}
