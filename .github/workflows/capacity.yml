name: Capacity

on:
  workflow_dispatch:
    inputs:
      scenario:
        description: A load scenario or an operationId
        default: sse-resume
      slo:
        description: The threshold that a rate must hold
        default: p99<2s

permissions:
  contents: read

# Two jobs on one worker would spoil each other's figures.
concurrency: worker

jobs:
  capacity:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      # With no WORKER_URL among the repository's variables, the target is the mock worker.
      WORKER_URL: ${{ vars.WORKER_URL }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go install ./cmd/conform
      - name: Search for the highest rate that holds
        env:
          CONFORM_TOKEN: ${{ secrets.CONFORM_TOKEN }}
          SCENARIO: ${{ inputs.scenario }}
          SLO: ${{ inputs.slo }}
        run: conform capacity ${WORKER_URL:+--target "$WORKER_URL"} --slo "$SLO" -- "$SCENARIO"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: capacity-report
          path: conform-report
