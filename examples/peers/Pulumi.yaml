name: peers
description: A cluster whose SSH and API only WireGuard peers reach
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
