# Copy this to .github/workflows/. Each night it runs the matrix and compares it with the nights before.
name: Nightly filesystem benchmark

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      restart:
        description: Accept this run as the new normal, and forget the history
        type: boolean
        default: false

permissions:
  contents: read

# Two runs at once would each save a history without the other.
concurrency:
  group: fsbench-nightly

env:
  MATRIX: configs/nightly.yaml
  NIGHTS_KEPT: "10"
  # Such as 25%: the job then fails on a night when the gate could have missed a change that large.
  MUST_DETECT: ""

defaults:
  run:
    shell: bash

jobs:
  benchmark:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install fsbench and the tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes fio e2fsprogs xfsprogs btrfs-progs
          # Outside fsbench's own repository, give pip the address of a release instead.
          python -m pip install .

      - name: Fetch the history
        if: ${{ !inputs.restart }}
        uses: actions/cache/restore@v4
        with:
          path: history
          key: fsbench-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fsbench-history-

      - name: Run the matrix
        id: run
        timeout-minutes: 70 # leaves time to clean up
        run: fsbench run "$MATRIX" --out tonight --yes

      # Also after a failed trial: the other cells still count.
      - name: Compare with the history
        id: gate
        if: ${{ !cancelled() && hashFiles('tonight/results.csv') != '' }}
        run: |
          status=0
          if [ -d history ]; then
            fsbench compare history tonight ${MUST_DETECT:+--must-detect "$MUST_DETECT"} \
              --markdown "$GITHUB_STEP_SUMMARY" --junit tonight/gate.xml --csv tonight/gate.csv || status=$?
          else
            echo "::warning::There is no history, so nothing was compared. This run starts one."
          fi
          echo "status=$status" >> "$GITHUB_OUTPUT"
          exit "$status"

      # A regression stays out, so that the gate stays red until it is fixed or accepted.
      # A complete run that exits 3 goes in, or a gate that is too coarse could never sharpen.
      - name: Add this run to the history
        id: keep
        if: ${{ !cancelled() && steps.run.outcome == 'success' && contains(fromJSON('["0", "3"]'), steps.gate.outputs.status) }}
        run: |
          night="history/$(date --utc +%Y%m%dT%H%M%SZ)"
          mkdir --parents "$night"
          cp tonight/results.csv tonight/run.json "$night"
          printf '%s\n' history/* | head --lines="-$NIGHTS_KEPT" | xargs --no-run-if-empty rm --recursive

      - name: Save the history
        if: ${{ !cancelled() && steps.keep.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: history
          key: fsbench-history-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Remove what a dead run left
        if: ${{ always() && steps.run.outcome != 'skipped' }}
        run: fsbench gc --yes

      - name: Publish the run and the history
        if: ${{ always() && steps.run.outcome != 'skipped' }}
        uses: actions/upload-artifact@v4
        with:
          name: fsbench-nightly-${{ github.run_attempt }}
          path: |
            tonight
            history
