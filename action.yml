name: stacklint
description: Lint the agents that deepagents and LangChain's create_agent build, and annotate the pull request.
branding:
  icon: layers
  color: blue

inputs:
  targets:
    description: The targets, one on each line. By default the configured ones, else the working directory.
    default: ""
  args:
    description: More flags for `stacklint check`, separated by spaces.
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

runs:
  using: composite
  steps:
    # An environment of its own leaves the project's packages as they are, and still sees their rule plugins.
    - name: Install stacklint
      shell: bash
      run: |
        python -m venv --system-site-packages "$RUNNER_TEMP/stacklint"
        "$RUNNER_TEMP/stacklint/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    # Inputs reach the script as variables, so that none of them is ever run as shell code.
    - name: Check the agents
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        # stacklint's environment has agent libraries of its own, which must never stand in for the project's.
        STACKLINT_FALLBACK_PYTHON=$(command -v python)
        export STACKLINT_FALLBACK_PYTHON
        read -r -a arguments <<< "--format=$INPUT_FORMAT ${INPUT_ARGS//$'\n'/ }"
        if [ -n "$INPUT_OUTPUT" ]; then arguments+=("--output=$INPUT_OUTPUT"); fi
        if [ -n "$INPUT_PYTHON" ]; then arguments+=("--python=$INPUT_PYTHON"); fi
        arguments+=(--)
        while read -r target; do
          if [ -n "$target" ]; then arguments+=("$target"); fi
        done <<< "$INPUT_TARGETS"
        "$RUNNER_TEMP/stacklint/bin/python" -P -m stacklint check "${arguments[@]}"
