# shellcheck shell=bash
# install.sh runs this: renews the unit that loads a table. It applies from the next boot.

refresh_unit hetzner-k3s-rules@.service <"$HERE/access/rules.service"
