#!/usr/bin/env bash
# Gives the node its floating IPs again after a boot.
# shellcheck source=../host/system.sh
source "${0%/*}/../host/system.sh"
# shellcheck source=lib.sh
source "$HERE/floating/lib.sh"

open_host
apply_floating_ips
