name: autoscaling
description: A pool that grows with the load, a pool for batch jobs that starts from zero, and repair
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
