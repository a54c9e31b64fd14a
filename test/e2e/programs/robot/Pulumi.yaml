name: robot
description: One Robot server, on its own
runtime:
  name: nodejs
  options:
    typescript: false
main: index.js
