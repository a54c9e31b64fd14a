# shellcheck shell=bash
# etcd, as the k3s on a control plane shows it.

MEMBERS_SECONDS=10

# Prints a line for each voting member: its node's name, and where its k3s answers.
list_members() {
  curl --silent --show-error --fail --insecure --noproxy '*' --max-time "$MEMBERS_SECONDS" https://127.0.0.1:6443/db/info >"$SCRATCH/db-info"
  ask etcd::voters <"$SCRATCH/db-info"
}

# Asks each member whether it is there. `query etcd::... <"$SCRATCH/members"` then takes the answers.
survey_members() {
  local members name url answers
  members=$(list_members)
  while read -r name url; do
    attempt ca_at "$url"
    answers=false
    ((STATUS != 0)) || answers=true
    printf '{"name": "%s", "url": "%s", "answers": %s}\n' "$name" "$url" "$answers"
  done <<<"$members" >"$SCRATCH/members"
}

await_members() { wait_for "$TIMEOUT" "k3s lists etcd's members" k3s survey_members; }

# For wait_for. It succeeds if the query of etcd.jq has no objection, and otherwise prints that.
check_members() {
  local objection
  list_nodes
  survey_members
  objection=$(query "$@" <"$SCRATCH/members")
  echo "$objection"
  [[ -z $objection ]]
}

# take_snapshot PREFIX CONSEQUENCE
# Sets SNAPSHOT to its name.
take_snapshot() {
  local output names saved in_s3
  in_s3=$(ask etcd::backs_up <"$K3S_CONFIG/config.yaml")
  output=$(k3s etcd-snapshot save --name "$1" 2>&1) || true
  # k3s names it once for the disk and once for S3, and takes a failed upload for no error.
  names=$(sed -n 's/.*Snapshot \([^ ]*\) saved.*/\1/p' <<<"$output")
  read -ra saved <<<"${names//$'\n'/ }"
  SNAPSHOT=${saved[0]:-}
  [[ -z $SNAPSHOT || ($in_s3 == true && ${#saved[@]} == 1) ]] || return 0
  tail -n 5 <<<"$output" >&2
  last_errors k3s >&2
  if [[ -z $SNAPSHOT ]]; then
    fail "k3s took no snapshot of etcd, so $2."
  else
    fail "the snapshot $SNAPSHOT did not reach S3, so $2. Check the endpoint, the bucket and the keys in backups."
  fi
}

# Sets SNAPSHOT_FOLDER, and leaves its files for snapshots.jq.
list_snapshots() {
  SNAPSHOT_FOLDER=$(ask snapshots::folder <"$K3S_CONFIG/config.yaml")
  : >"$SCRATCH/snapshots"
  [[ ! -d $ROOT$SNAPSHOT_FOLDER ]] || find "$ROOT$SNAPSHOT_FOLDER/" -maxdepth 1 -type f -printf '%T@ %s %f\0' >"$SCRATCH/snapshots"
}
