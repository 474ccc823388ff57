name: Drift gate

on:
  pull_request:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 2
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go install ./cmd/conform
      - name: Compare the contract with the one that the pull request was merged onto
        run: conform diff HEAD^1:openapi.yaml openapi.yaml --accept .github/conform-accept.txt
      - name: Hold the mock worker to the baseline
        if: ${{ !cancelled() }}
        run: conform run --spec openapi.yaml --baseline .github/conform-baseline.json --fail-on-drift --seed 1
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: drift-report
          path: conform-report
