# Checks phaseloop as a user checks their own loop. To copy this, change `build` and `loop`, and
# name the action by its repository: OWNER/loopcheck/.github/actions/loopcheck@TAG
name: loopcheck

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/loopcheck
        with:
          step: check
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          build: make build/lib/loopcheck/phaseloop.so
          loop: build/lib/loopcheck/phaseloop.so

  summary:
    needs: check
    if: ${{ !cancelled() }}
    permissions:
      contents: read
      pull-requests: write
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/loopcheck
        with:
          step: merge
