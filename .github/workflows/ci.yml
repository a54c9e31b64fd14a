name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build an earlier release from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          # The oldest that the package supports.
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      # The lab creates namespaces and installs packages, so it needs root.
      - run: sudo env "PATH=$PATH" .ci/run
