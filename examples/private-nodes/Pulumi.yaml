name: private-nodes
description: Nodes without public addresses, behind a gateway and a load balancer
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
