name: Pre-release report

on:
  workflow_dispatch:
    inputs:
      title:
        description: The report's heading, such as the name of the release
      since:
        description: The tag of the last release, to list the contract's changes since
      previous:
        description: The id of an earlier run of this workflow, to compare the results with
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
  actions: read # for the earlier run's report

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
          fetch-depth: 0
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
      - name: List the contract's changes
        if: ${{ !cancelled() && inputs.since != '' }}
        env:
          SINCE: ${{ inputs.since }}
        run: env -u GITHUB_ACTIONS conform diff --accept .github/conform-accept.txt --out parts/diff -- "$SINCE:openapi.yaml" openapi.yaml
      - uses: actions/download-artifact@v7
        if: ${{ !cancelled() && inputs.previous != '' }}
        with:
          name: release-report
          path: previous
          run-id: ${{ inputs.previous }}
          github-token: ${{ github.token }}
      - name: Compare with the earlier results
        if: ${{ !cancelled() && inputs.previous != '' }}
        run: |
          unset GITHUB_ACTIONS
          conform report parts/checks parts/load --out current > /dev/null || true # its verdict is the merged report's
          conform compare previous current --out parts/comparison
      - name: Merge them
        if: ${{ !cancelled() }}
        env:
          TITLE: ${{ inputs.title }}
          SINCE: ${{ inputs.since }}
          PREVIOUS: ${{ inputs.previous }}
        run: conform report parts/checks parts/load ${SINCE:+parts/diff} ${PREVIOUS:+parts/comparison} --title "$TITLE" --out release
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: release-report
          path: release
