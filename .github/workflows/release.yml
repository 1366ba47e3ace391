# Builds the packages of each platform, and keeps them as artifacts. It publishes nothing.
name: release

on:
  workflow_call:
    inputs:
      runners:
        description: A JSON array of runners
        type: string
        required: true
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  dist:
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(inputs.runners || '["ubuntu-24.04", "ubuntu-24.04-arm", "macos-15"]') }}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: make dist
      - name: Install the packages, and start the binary
        run: |
          npm install --global --prefix "$RUNNER_TEMP/try" ./target/dist/probehost-[0-9]*.tgz ./target/dist/probehost-*-*-*.tgz
          "$RUNNER_TEMP/try/bin/probehost" list
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}
          path: target/dist
