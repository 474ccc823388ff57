name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write # to draft the release
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false # nothing that another job built goes into a release
      - run: go test ./...
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: v2.17.0
          args: release --clean --timeout 75m
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
