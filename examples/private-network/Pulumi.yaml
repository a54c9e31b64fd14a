name: private-network
description: Cloud servers in a Hetzner Network, with load balancers for the API and a Service
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
