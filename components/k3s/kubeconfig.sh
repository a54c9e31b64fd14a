#!/usr/bin/env bash
# On a control plane: prints the cluster's authority and the administrator's certificate and key.
# shellcheck source=../host/lib.sh
source "${0%/*}/../host/lib.sh"
# shellcheck source=lib.sh
source "$HERE/k3s/lib.sh"

begin_step "$@"
as_admin config view --raw --minify --output json |
  jq -e '{authority: .clusters[0].cluster["certificate-authority-data"], user: .users[0].user}'
