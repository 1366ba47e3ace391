# Spreads a campaign's seeds over a matrix of runners, and merges their runs into one page.
name: campaign

on:
  workflow_dispatch:
    inputs:
      probe:
        description: A folder of probes/
        default: stale_running
      release:
        description: The target's release
        default: 2.2.5
      seeds:
        description: The seeds, as A..B
        default: 1..400

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make build
      - run: mkdir kit && cp target/release/probehost target/probes/*.wasm kit/
      - uses: actions/upload-artifact@v4
        with:
          name: kit
          path: kit

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: kit
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run this shard's seeds
        env:
          PROBE: ${{ inputs.probe }}
          RELEASE: ${{ inputs.release }}
          SEEDS: ${{ inputs.seeds }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x probehost
          ./probehost run "$PROBE.wasm" --release "$RELEASE" --seeds "$SEEDS" --shard "$SHARD" \
            --jobs 2 --isolation required --out runs
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: runs-${{ matrix.shard }}
          path: runs

  merge:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: kit
      - uses: actions/download-artifact@v4
        with:
          pattern: runs-*
          path: campaign
      - name: Merge the shards
        shell: bash
        run: |
          chmod +x probehost
          ./probehost report campaign --junit campaign/junit.xml | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: campaign
          path: campaign
