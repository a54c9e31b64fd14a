name: hybrid
description: Cloud control planes, and Robot and Cloud workers, on one mesh
runtime:
  name: nodejs
  options:
    tsconfig: ../tsconfig.json
main: index.ts
