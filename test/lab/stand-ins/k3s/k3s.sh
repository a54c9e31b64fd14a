#!/bin/sh
# What the lab's mirror serves as the k3s binary.
if [ "${0##*/}" = kubectl ]; then set -- kubectl "$@"; fi
if [ "${1:-}" = kubectl ]; then
  shift
  KUBECONFIG=${KUBECONFIG:-/etc/rancher/k3s/k3s.yaml} exec /opt/lab/tools/bin/kubectl "$@"
fi
exec /opt/lab/node /opt/lab/js/k3s.js "$@"
