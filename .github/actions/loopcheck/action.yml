name: loopcheck
description: Test an event loop, and compare a pull request with its base for behaviour and speed

inputs:
  step:
    description: >-
      `all` does everything in one job. In a matrix, give each job `check`, and one job after them
      `merge`
    default: all
  build:
    description: A shell command that builds the loop; it runs in the base's checkout too
  loop:
    description: What that builds, as the relative path of an adapter, NAME@DIR or exec:COMMAND
  base:
    description: >-
      The commit to compare with. `auto` is the last commit of a pull request's base branch that the
      checkout contains: the first parent of the merge commit. If it is empty, the loop is only tested
    default: auto
  known:
    description: A file of known deviations; it also accepts a change of the cases that it lists
  exclude:
    description: Globs of the cases to leave out, separated by spaces
  workloads:
    description: The workloads on which to compare speed, or `none`; by default the gate's own set
  threshold:
    description: The smallest change of speed that counts, in per cent; by default 3
  warn-only:
    description: The workloads whose slowdown is accepted, separated by spaces
  size:
    description: The sizes to measure instead of each workload's own, separated by commas
  set:
    description: Parameters of the workloads, as KEY=VALUE separated by spaces
  gate-on:
    description: What decides whether speed has changed, `time` or `instructions`; the second needs valgrind
  fuzz:
    description: Seconds of fuzzing. A finding that the base does not have fails the job
  coverage-build:
    description: A command that builds the loop for coverage, so that the changed lines that never ran are listed
  jobs:
    description: How many cases or programs run at once
  shard:
    description: I/N, this job's part of the cases
    default: 1/1
  artifact:
    description: What the artifacts' names start with; give each loop of a workflow its own
    default: loopcheck
  history:
    description: A folder of earlier results, which gives the trend and gains these; you keep it
  token:
    description: >-
      Keeps one comment on the pull request up to date, if it has `pull-requests: write`. If it is
      empty or may not write, there is only the job's summary
    default: ${{ github.token }}
  report-url:
    description: Where you will publish report.html, so that the summary can link to it

runs:
  using: composite
  steps:
    - name: Install loopcheck
      shell: bash
      env:
        STEP: ${{ inputs.step }}
        SHARD: ${{ inputs.shard }}
      id: install
      run: |
        case $STEP in
          all | check | merge) ;;
          *) echo "The step is all, check or merge." >&2 && exit 2 ;;
        esac
        "$GITHUB_ACTION_PATH/../../../.ci/deps"
        make -s -C "$GITHUB_ACTION_PATH/../../.." -j"$(nproc)" install \
          BUILD="$RUNNER_TEMP/loopcheck-build" PREFIX="$RUNNER_TEMP/loopcheck"
        echo "$RUNNER_TEMP/loopcheck/bin" >>"$GITHUB_PATH"
        echo "shard=${SHARD%/*}" >>"$GITHUB_OUTPUT"

    # In a container the checkout belongs to another user, and actions/checkout trusts it only for itself.
    - name: Let git use the checkout
      shell: bash
      run: |
        cd "$GITHUB_WORKSPACE"
        [ ! -e .git ] || git rev-parse 2>/dev/null || git config --global --add safe.directory "$(pwd -P)"

    - name: Test and compare
      if: inputs.step != 'merge'
      shell: bash
      # By the environment, so that no input is read as part of the script.
      env:
        LOOPCHECK_BUILD: ${{ inputs.build }}
        LOOPCHECK_LOOP: ${{ inputs.loop }}
        LOOPCHECK_BASE: ${{ inputs.base != 'auto' && inputs.base || '' }}
        LOOPCHECK_TARGET: ${{ inputs.base == 'auto' && github.event.pull_request.base.ref || '' }}
        LOOPCHECK_EXCLUDE: ${{ inputs.exclude }}
        LOOPCHECK_WARN_ONLY: ${{ inputs.warn-only }}
        LOOPCHECK_KNOWN: ${{ inputs.known }}
        LOOPCHECK_WORKLOADS: ${{ inputs.workloads }}
        LOOPCHECK_THRESHOLD: ${{ inputs.threshold }}
        LOOPCHECK_SIZE: ${{ inputs.size }}
        LOOPCHECK_SET: ${{ inputs.set }}
        LOOPCHECK_GATE_ON: ${{ inputs.gate-on }}
        LOOPCHECK_FUZZ: ${{ inputs.fuzz }}
        LOOPCHECK_COVERAGE_BUILD: ${{ inputs.coverage-build }}
        LOOPCHECK_JOBS: ${{ inputs.jobs }}
        LOOPCHECK_SHARD: ${{ inputs.shard }}
      run: >-
        loopcheck-ci check --build "$LOOPCHECK_BUILD" --loop "$LOOPCHECK_LOOP" --base "$LOOPCHECK_BASE"
        --known "$LOOPCHECK_KNOWN" --workloads "$LOOPCHECK_WORKLOADS" --threshold "$LOOPCHECK_THRESHOLD"
        --target "$LOOPCHECK_TARGET" --exclude "$LOOPCHECK_EXCLUDE" --warn-only "$LOOPCHECK_WARN_ONLY"
        --size "$LOOPCHECK_SIZE" --set "$LOOPCHECK_SET" --gate-on "$LOOPCHECK_GATE_ON" --fuzz "$LOOPCHECK_FUZZ"
        --coverage-build "$LOOPCHECK_COVERAGE_BUILD" --jobs "$LOOPCHECK_JOBS" --shard "$LOOPCHECK_SHARD"

    - name: Keep this shard's results
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.step == 'check' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}-shard-${{ steps.install.outputs.shard }}
        path: loopcheck-results
        overwrite: true

    - name: Gather the shards
      if: inputs.step == 'merge'
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.artifact }}-shard-*
        path: loopcheck-results
        merge-multiple: true

    - name: Publish the summary
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.step != 'check' }}
      shell: bash
      env:
        LOOPCHECK_HISTORY: ${{ inputs.history }}
        LOOPCHECK_REPORT_URL: ${{ inputs.report-url }}
      run: >-
        loopcheck-ci merge --summary "$GITHUB_STEP_SUMMARY" --history "$LOOPCHECK_HISTORY"
        --report-url "$LOOPCHECK_REPORT_URL"

    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.step != 'check' && github.event.pull_request }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        LOOPCHECK_PULL_REQUEST: ${{ github.event.pull_request.number }}
        LOOPCHECK_KEY: ${{ inputs.artifact }}
        LOOPCHECK_REPORT_URL: ${{ inputs.report-url }}
      run: >-
        loopcheck-ci comment --pull-request "$LOOPCHECK_PULL_REQUEST" --key "$LOOPCHECK_KEY"
        --report-url "$LOOPCHECK_REPORT_URL"

    - name: Keep the report
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.step != 'check' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}-report
        path: loopcheck-results
        overwrite: true
