# shellcheck shell=bash
# install.sh runs this: has the join loop start on the new scripts. A join that this cuts short is taken up again.

refresh_unit hetzner-k3s-join-loop.service <"$HERE/autoscale/loop.service"
[[ ! -e $UNITS/hetzner-k3s-join-loop.service ]] || systemctl try-restart hetzner-k3s-join-loop
