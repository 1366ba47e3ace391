# Spreads a hunt, or a probe's seeds, over a matrix of runners, and merges the results into one page.
name: campaign

on:
  workflow_dispatch:
    inputs:
      probes:
        description: The probes to run. With none, it hunts
      args:
        description: Arguments of `run` or `hunt`
        default: --target gemini --for 20m

permissions:
  contents: read

jobs:
  build:
    uses: ./.github/workflows/release.yml
    with:
      runners: '["ubuntu-24.04"]'

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist-ubuntu-24.04
          path: dist
      - uses: ./action
        with:
          packages: dist/*.tgz
          probes: ${{ inputs.probes }}
          args: ${{ inputs.args }}
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}

  merge:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist-ubuntu-24.04
          path: dist
      - uses: actions/download-artifact@v4
        with:
          pattern: probehost-*
          path: campaign
      - name: Merge the shards
        shell: bash
        run: |
          tar --strip-components=1 -xzf dist/probehost-*.tar.gz
          ./probehost report campaign --junit campaign/junit.xml | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: campaign
          path: campaign
