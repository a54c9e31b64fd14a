name: hetzner-k3s
description: A k3s cluster on Hetzner, from the spec under `cluster` in the stack's configuration
runtime:
  name: nodejs
  options:
    typescript: false
# Built by `npm ci`.
main: dist/stack.js
