name: single-node
description: The smallest cluster, with a resource inside it
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
