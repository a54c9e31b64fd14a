# shellcheck shell=bash
# Applies the HostSetup in the step's settings.

set_authorized_keys() {
  local user=${SUDO_USER:-root} mark=hetzner-k3s-managed home file kept="" wanted
  home=$(getent passwd "$user" | cut -d: -f6)
  file=$home/.ssh/authorized_keys
  wanted=$(jq -r --arg mark "$mark" '.setup.authorizedKeys[] + " " + $mark' <<<"$SETTINGS")
  [[ -n $wanted ]] || grep -qs " $mark\$" "$file" || return 0
  [[ ! -e $file ]] || kept=$(sed "/ $mark\$/d" "$file")
  # The new file has its owner before it takes its place: sshd could not read it otherwise.
  [[ -d ${file%/*} ]] || install -d -m 700 -o "$user" "${file%/*}"
  printf '%s\n' "$kept" "$wanted" | sed '/^$/d' | install -m 600 -o "$user" /dev/stdin "$file.new"
  sync "$file.new"
  mv "$file.new" "$file"
}

set_up_host() {
  [[ $(setting '.setup != null') == true ]] || return 0
  set_authorized_keys
}
