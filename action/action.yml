name: probehost
description: Runs probes, or hunts a terminal program for bugs, and uploads what it finds

inputs:
  packages:
    description: The npm packages that `make dist` left, as files or patterns. One must hold the binary for this runner
    required: true
  probes:
    description: The tests to run, as folders, .probe.json or .wasm files, patterns or the names of shipped probes. With none, it hunts
  args:
    description: More arguments, such as `--target gemini --for 20m`. Quotes group words, and nothing is expanded
  shard:
    description: This job's part of a matrix, as I/N
    default: 1/1
  seed:
    description: The first seed of a hunt, which all its shards must share
    default: ${{ github.run_number }}
  artifact:
    description: How the artifact's name begins. The shard's number follows
    default: probehost

outputs:
  folder:
    description: The folder with the findings or the runs
    value: ${{ steps.test.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Set up probehost and user namespaces
      shell: bash
      env:
        PACKAGES: ${{ inputs.packages }}
      run: python3 "$GITHUB_ACTION_PATH/set_up.py"
    - name: Run probehost
      id: test
      shell: bash
      env:
        PROBES: ${{ inputs.probes }}
        ARGS: ${{ inputs.args }}
        SHARD: ${{ inputs.shard }}
        SEED: ${{ inputs.seed }}
        ARTIFACT: ${{ inputs.artifact }}
      run: exec python3 "$GITHUB_ACTION_PATH/run.py"
    - name: Upload what it found
      if: ${{ always() && steps.test.outputs.folder }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.test.outputs.artifact }}
        path: ${{ steps.test.outputs.folder }}
