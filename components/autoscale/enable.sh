#!/usr/bin/env bash
# On each control plane: starts the join loop, which waits for its settings.
# shellcheck source=../host/step.sh
source "${0%/*}/../host/step.sh"

begin_step "$@"
need curl ssh:openssh-client
install_unit hetzner-k3s-join-loop.service <"$HERE/autoscale/loop.service"
systemctl enable --quiet --now hetzner-k3s-join-loop
echo '{}'
