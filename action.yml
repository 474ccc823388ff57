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
  fail-on-drift:
    description: With baseline, true fails on drift that it does not list.
  only:
    description: Globs of the checks to run, one on each line or separated by spaces.
  skip:
    description: Globs of the checks to leave out, likewise.
  suite:
    description: Built-in suites or folders, one on each line.
  strict:
    description: true fails on warnings.
  max-runs:
    description: The most runs to start on the worker.
  title:
    description: A heading for the reports.
  working-directory:
    description: The folder that the other paths count from.
    default: .
  base:
    description: The branch that the change is for. spec is compared with the commit that it was merged onto or branched from.
  accept:
    description: A file with the ids of intended breaks.
  out:
    description: The folder for the reports.
    default: conform-report
  artifact:
    description: The name to upload the reports under. In a matrix, the job's index is added. Empty uploads nothing.
    default: conform-report

runs:
  using: composite
  steps:
    - name: Identify this version of conform
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find . -type f -not -path './.git/*' -print0 | sort -z | xargs -0 git hash-object | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        echo "go=$(command -v go)" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/conform-bin" >> "$GITHUB_PATH"
    - uses: actions/cache@v5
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
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        SPEC: ${{ inputs.spec }}
        ACCEPT: ${{ inputs.accept }}
      run: |
        : "${SPEC:?the input base needs the input spec: the path of the contract in the repository}"
        # The branch's tip may have moved on, and what others added since would read as removed here.
        head=$(git rev-parse HEAD)
        parents=($(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p')) # a shallow checkout hides them from rev-parse
        if [[ ${#parents[@]} == 2 && ${GITHUB_REF:-refs/pull/} == refs/pull/* && ${GITHUB_SHA:-$head} == "$head" ]]; then
          old=${parents[0]}
          git cat-file -e "$old" 2> /dev/null || git fetch --quiet --no-tags --depth=1 origin "$old"
        else
          ref="refs/remotes/origin/$BASE"
          git rev-parse --quiet --verify "$ref" > /dev/null || git fetch --quiet --no-tags --depth=1 origin "refs/heads/$BASE:$ref"
          if ! git merge-base "$ref" HEAD > /dev/null && [[ $(git rev-parse --is-shallow-repository) == true ]]; then
            git fetch --quiet --no-tags --unshallow origin "$head" "+refs/heads/$BASE:$ref" || true
          fi
          old=$(git merge-base "$ref" HEAD) || {
            echo "The commit that this change shares with its base was not found, so the contract was not compared. Check out with fetch-depth: 0." >&2
            exit 2
          }
        fi
        before=$(git ls-tree --name-only "$old" -- "$SPEC")
        if [[ -f $SPEC && -z $before ]]; then
          echo "The contract is new in this change, so there is nothing to compare it with."
          exit 0
        fi
        conform diff ${ACCEPT:+--accept "$ACCEPT"} -- "$old:./$SPEC" "$SPEC"
    - name: Run the checks
      id: checks
      if: ${{ !cancelled() }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TARGET: ${{ inputs.target }}
        IMAGE: ${{ inputs.image }}
        TOKEN: ${{ inputs.token }}
        CONFIG: ${{ inputs.config }}
        SPEC: ${{ inputs.spec }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON_DRIFT: ${{ inputs.fail-on-drift }}
        ONLY: ${{ inputs.only }}
        SKIP: ${{ inputs.skip }}
        SUITE: ${{ inputs.suite }}
        STRICT: ${{ inputs.strict }}
        MAX_RUNS: ${{ inputs.max-runs }}
        TITLE: ${{ inputs.title }}
        OUT: ${{ inputs.out }}
      run: |
        # The upload takes no path with a dot or two for a folder.
        mkdir -p -- "${OUT:=conform-report}"
        echo "reports=$(cd -- "$OUT" && { pwd -W 2> /dev/null || pwd; })" >> "${GITHUB_OUTPUT:-/dev/null}"
        if [[ -n $TOKEN ]]; then export CONFORM_TOKEN=$TOKEN; fi
        set -f # the globs are for conform
        flags=(--no-mock)
        for glob in $ONLY; do flags+=(--only "$glob"); done
        for glob in $SKIP; do flags+=(--skip "$glob"); done
        while read -r suite; do flags+=(${suite:+--suite "$suite"}); done <<< "$SUITE"
        conform run "${flags[@]}" ${TARGET:+--target "$TARGET"} ${IMAGE:+--image "$IMAGE"} ${CONFIG:+--config "$CONFIG"} \
          ${SPEC:+--spec "$SPEC"} ${BASELINE:+--baseline "$BASELINE"} --out "$OUT" ${TITLE:+--title "$TITLE"} \
          ${STRICT:+--strict="$STRICT"} ${FAIL_ON_DRIFT:+--fail-on-drift="$FAIL_ON_DRIFT"} ${MAX_RUNS:+--max-runs "$MAX_RUNS"}
    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() && inputs.artifact != '' && steps.checks.outputs.reports != '' }}
      with:
        name: ${{ inputs.artifact }}${{ strategy.job-total > 1 && format('-{0}', strategy.job-index) || '' }}
        path: ${{ steps.checks.outputs.reports }}
        if-no-files-found: ignore
