# shellcheck shell=bash
# What every script on a host shares: where things are, and how to fail.
# Each server's first contact keeps a copy of this file in the state, so it holds only what that step needs.
#
# A check has three outcomes: yes, no, and could not tell. The last must end the script, and bash forgets it in
# many places. So no function is called in a condition, where bash ignores its errors, and an answer is put
# into a variable before it is used. ShellCheck enforces both. Where a failure is expected, use `attempt`.
set -Eeuo pipefail
shopt -s inherit_errexit

# Tests give a scratch folder.
ROOT=${HETZNER_K3S_ROOT:-}
export LC_ALL=C PATH=$ROOT/usr/local/sbin:$ROOT/usr/local/bin:$ROOT/usr/sbin:$ROOT/usr/bin:$ROOT/sbin:$ROOT/bin
umask 022

STATE=$ROOT/var/lib/hetzner-k3s
# Without symbolic links, so that a script keeps its own version while another is installed.
HERE=$(cd -P "${BASH_SOURCE[0]%/*}/.." && pwd)
NODE=$HOSTNAME

# The status of a failure that has been explained already, perhaps in a subshell.
EXPLAINED=70

fail() {
  printf '%s: %s\n' "$NODE" "$*" >&2
  exit "$EXPLAINED"
}

warn() { printf 'warning: %s\n' "$*" >&2; }

# Pulumi shows a step's last line beside its resource. A script may set PROGRESS to how far it is.
report() {
  printf '%s\n' "${PROGRESS:+$PROGRESS: }$*" >&2
  REPORTED=true
}

# That line would stay there after the step has ended.
report_end() { [[ -z ${REPORTED:-} ]] || echo "done" >&2; }

# The command is printed as written, so no value of a variable is.
on_error() { (($1 == EXPLAINED || BASH_SUBSHELL > 0)) || fail "${BASH_SOURCE[1]##*/}:${BASH_LINENO[0]} failed: $2"; }
trap 'on_error $? "$BASH_COMMAND"' ERR

# attempt COMMAND...
# Runs it in a subshell that ends at its first error. Sets STATUS, and OUTPUT to all that it printed.
attempt() {
  OUTPUT=$(
    set +e
    (
      set -e
      "$@"
    ) 2>&1
    printf ' %d' $?
  )
  STATUS=${OUTPUT##* } OUTPUT=${OUTPUT% *}
  OUTPUT=${OUTPUT%$'\n'}
}

install_packages() {
  # needrestart would otherwise restart services of Ubuntu's own choosing.
  export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
  timeout 300 apt-get -qq update || true
  timeout 600 apt-get -qq -o DPkg::Lock::Timeout=120 --no-install-recommends install "$@"
}

# install_missing PACKAGE...
install_missing() {
  local name status missing=()
  for name; do
    status=$(dpkg-query --show --showformat '${db:Status-Status}' -- "$name" 2>/dev/null) || status=unknown
    [[ $status == installed ]] || missing+=("$name")
  done
  # Without that option, apt takes a name that it does not know for a regular expression.
  ((${#missing[@]} == 0)) || install_packages --no-remove -o APT::Cmd::Pattern-Only=true -- "${missing[@]}"
}

# The unit that downloads ahead of need, and the file in which it leaves a URL's content.
PREFETCH=hetzner-k3s-prefetch
prefetched() {
  local sum
  sum=$(sha256sum <<<"$1")
  echo "$STATE/prefetched/${sum:0:16}"
}
