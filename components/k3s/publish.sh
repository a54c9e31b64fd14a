# shellcheck shell=bash
# Offers this host's runtime to all nodes, where update.sh takes it.

# Nodes run it as root, so the right to write a ConfigMap must not be enough: it is signed with the key of k3s's CA.
publish_runtime() {
  need openssl
  tar -czf "$SCRATCH/archive" -C "$HERE" .
  openssl dgst -sha256 -sign "$K3S_DATA/server/tls/server-ca.key" -out "$SCRATCH/signature" "$SCRATCH/archive"
  base64 -w0 "$SCRATCH/archive" >"$SCRATCH/archive.txt"
  base64 -w0 "$SCRATCH/signature" >"$SCRATCH/signature.txt"
  jq -n --arg runtime "$RUNTIME" --rawfile archive "$SCRATCH/archive.txt" --rawfile signature "$SCRATCH/signature.txt" \
    --arg maxUnavailable "$MOST_UNAVAILABLE" -f "$HERE/k3s/publish.jq" >"$SCRATCH/runtime.json"
  wait_for "$TIMEOUT" "the runtime is published" k3s \
    as_admin apply --server-side --force-conflicts --field-manager hetzner-k3s --filename "$SCRATCH/runtime.json"
}
