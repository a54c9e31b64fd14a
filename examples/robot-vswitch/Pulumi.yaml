name: robot-vswitch
description: Hardened k3s with Cilium on dedicated servers, behind a Cloud load balancer over a vSwitch
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
