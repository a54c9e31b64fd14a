name: multi-region
description: Control planes in Europe, workers in the USA and Singapore, on one WireGuard mesh
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
