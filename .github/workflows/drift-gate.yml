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
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go install ./cmd/conform
      - name: Compare the contract with the base branch's
        env:
          BASE: ${{ github.base_ref }}
        run: conform diff "origin/$BASE:openapi.yaml" openapi.yaml --accept .github/conform-accept.txt
      - name: Hold the mock worker to the baseline
        if: ${{ !cancelled() }}
        run: conform run --spec openapi.yaml --baseline .github/conform-baseline.json --seed 1
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: drift-report
          path: conform-report
