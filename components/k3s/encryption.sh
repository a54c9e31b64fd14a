# shellcheck shell=bash
# How far the key for Secrets has been rotated. That is kept in etcd beside the key, so a snapshot holds both.
# shellcheck disable=SC2016 # jq's variables

# Prints the generation, and during a rotation the name of the key that is being replaced.
read_encryption() {
  local record
  record=$(as_admin --namespace kube-system get configmap hetzner-k3s-encryption --ignore-not-found \
    --output 'jsonpath={.data.generation} {.data.replacing}')
  [[ $record =~ ^([0-9]+ |\ ?$) ]]
  [[ $record == [0-9]* ]] || record=0
  echo "$record"
}

# record_encryption GENERATION [KEY_BEING_REPLACED]
record_encryption() {
  ask 'rotation::record($generation; $replacing)' --arg generation "$1" --arg replacing "${2:-}" <<<null >"$SCRATCH/encryption.json"
  wait_for "$TIMEOUT" "the generation of the key for Secrets is recorded" k3s \
    as_admin apply --server-side --force-conflicts --field-manager hetzner-k3s --filename "$SCRATCH/encryption.json"
}
