name: layers
description: The mesh, k3s and the CCM, wired by hand over hosts that were made elsewhere
runtime:
  name: nodejs
  options:
    typescript: false
main: index.js
