name: conform
description: Hold an HTTP API to its OpenAPI contract, and report in the job summary.
branding:
  icon: check-circle
  color: green

inputs:
  target:
    description: The URL of a running worker. Give this, image, or a config that names a target.
  image:
    description: An image of the worker, to start in a container.
  token:
    description: The worker's bearer token. Without it, CONFORM_TOKEN is taken from the environment.
  config:
    description: The config file, if it is not conform.yaml.
  spec:
    description: The contract, if it is not the config's or the built-in one.
  baseline:
    description: A baseline to hold the run to.
  base:
    description: A branch of origin to compare spec with. A breaking change fails the job.
  accept:
    description: A file with the ids of intended breaks.
  out:
    description: The folder for the reports.
    default: conform-report
  artifact:
    description: The name to upload the reports under. Empty uploads nothing.
    default: conform-report

runs:
  using: composite
  steps:
    - name: Identify this version of conform
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find . -type f -not -path './.git/*' | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        echo "go=$(command -v go)" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/conform-bin" >> "$GITHUB_PATH"
    - uses: actions/cache@v4
      id: cache
      with:
        path: ${{ runner.temp }}/conform-bin
        key: conform-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    # The job's own Go is left in place: it fetches a newer toolchain if it needs one.
    - uses: actions/setup-go@v6
      if: steps.cache.outputs.cache-hit != 'true' && steps.source.outputs.go == ''
      with:
        go-version: stable
        cache: false
    - name: Build conform
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOTOOLCHAIN: auto
      run: go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$RUNNER_TEMP/conform-bin/" ./cmd/conform
    - name: Compare the contract with the base branch's
      if: inputs.base != ''
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        SPEC: ${{ inputs.spec }}
        ACCEPT: ${{ inputs.accept }}
      run: |
        : "${SPEC:?the input base needs the input spec: the path of the contract in the repository}"
        ref="refs/remotes/origin/$BASE"
        git rev-parse --quiet --verify "$ref" > /dev/null || git fetch --quiet --no-tags --depth=1 origin "refs/heads/$BASE:$ref"
        conform diff ${ACCEPT:+--accept "$ACCEPT"} -- "origin/$BASE:./$SPEC" "$SPEC"
    - name: Run the checks
      if: ${{ !cancelled() }}
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        IMAGE: ${{ inputs.image }}
        TOKEN: ${{ inputs.token }}
        CONFIG: ${{ inputs.config }}
        SPEC: ${{ inputs.spec }}
        BASELINE: ${{ inputs.baseline }}
        OUT: ${{ inputs.out }}
      run: |
        if [[ -n $TOKEN ]]; then export CONFORM_TOKEN=$TOKEN; fi
        conform run --no-mock ${TARGET:+--target "$TARGET"} ${IMAGE:+--image "$IMAGE"} ${CONFIG:+--config "$CONFIG"} \
          ${SPEC:+--spec "$SPEC"} ${BASELINE:+--baseline "$BASELINE"} ${OUT:+--out "$OUT"}
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() && inputs.artifact != '' }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
