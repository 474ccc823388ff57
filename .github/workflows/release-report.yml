name: Pre-release report

on:
  workflow_dispatch:
    inputs:
      rate:
        description: Iterations a second in the load test
        default: "20"
      duration:
        description: How long the load test lasts
        default: 60s
      slo:
        description: The threshold that it must hold
        default: p99<2s

permissions:
  contents: read

# Two jobs on one worker would spoil each other's figures.
concurrency: worker

jobs:
  report:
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
      # Only the merged report goes to the job summary.
      - name: Run the checks
        env:
          CONFORM_TOKEN: ${{ secrets.CONFORM_TOKEN }}
        run: env -u GITHUB_ACTIONS conform run ${WORKER_URL:+--target "$WORKER_URL"} --out parts/checks
      - name: Run the load test
        if: ${{ !cancelled() }}
        env:
          CONFORM_TOKEN: ${{ secrets.CONFORM_TOKEN }}
          RATE: ${{ inputs.rate }}
          DURATION: ${{ inputs.duration }}
          SLO: ${{ inputs.slo }}
        run: >-
          env -u GITHUB_ACTIONS conform load mixed ${WORKER_URL:+--target "$WORKER_URL"}
          --rate "$RATE" --duration "$DURATION" --slo "$SLO" --out parts/load
      - name: Merge them
        if: ${{ !cancelled() }}
        run: conform report parts/checks parts/load --out release
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: release-report
          path: release
