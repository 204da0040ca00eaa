name: stacklint
description: Lint the agents that deepagents and LangChain's create_agent build, and say what a pull request does to them.
branding:
  icon: layers
  color: blue

inputs:
  targets:
    description: The targets, one on each line. By default the configured ones, else the working directory.
    default: ""
  args:
    description: More flags for `stacklint check`, separated by spaces. Those for loading hold for the diff too.
    default: ""
  format:
    description: The format of the report.
    default: github
  output:
    description: A file for the report, such as stacklint.sarif. By default it goes to the log.
    default: ""
  python:
    description: The project's interpreter. By default VIRTUAL_ENV, the nearest .venv, or the job's Python.
    default: ""
  working-directory:
    description: Where to run.
    default: .
  diff:
    description: Whether to compare the agents with those of the base.
    default: "true"
  base:
    description: The branch, tag or commit to compare with. By default the base of the pull request.
    default: ""
  fail-on-diff:
    description: When the comparison fails the job. One of never, wider and change.
    default: never
  comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"
  token:
    description: The token for the comment. No other step gets it.
    default: ${{ github.token }}

outputs:
  diff:
    description: One of same, change, wider and unknown. Empty if there was no base to compare with.
    value: ${{ steps.diff.outputs.result }}

runs:
  using: composite
  steps:
    # An environment of its own leaves the project's packages as they are, and still sees their rule plugins.
    - name: Install stacklint
      shell: bash
      run: |
        python -m venv --system-site-packages "$RUNNER_TEMP/stacklint"
        "$RUNNER_TEMP/stacklint/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Fetch the base
      id: base
      if: inputs.diff == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/action/base.sh"

    - name: Compare the agents
      id: diff
      if: steps.base.outputs.ref != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_FAIL_ON_DIFF: ${{ inputs.fail-on-diff }}
        BASE: ${{ steps.base.outputs.ref }}
      run: bash "$GITHUB_ACTION_PATH/action/diff.sh"

    - name: Comment on the pull request
      if: inputs.comment == 'true' && steps.diff.outputs.result != '' && github.event.pull_request.number != ''
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        COMMENT_KEY: ${{ github.workflow }} ${{ github.job }} ${{ inputs.working-directory }} ${{ inputs.targets }}
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"

    # After the comment, which a pull request with findings needs most.
    - name: Check the agents
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_OUTPUT: ${{ inputs.output }}
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"

    - name: Fail on the comparison
      if: inputs.fail-on-diff != 'never'
      shell: bash
      env:
        OUTCOME: ${{ inputs.fail-on-diff }} ${{ steps.diff.outputs.result }}
      run: |
        case $OUTCOME in
          *" wider" | *" unknown" | "change change")
            echo "::error title=stacklint::The result of the comparison is '${OUTCOME#* }'. See the job's summary."
            exit 1
        esac
