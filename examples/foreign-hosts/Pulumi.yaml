name: foreign-hosts
description: A machine of your own as a worker, on a mesh
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
