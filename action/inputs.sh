# Turns the inputs into arguments. They come as variables, so that none of them is ever run as shell code.

# stacklint's environment has agent libraries of its own, which must never stand in for the project's.
STACKLINT_FALLBACK_PYTHON=$(command -v python)
export STACKLINT_FALLBACK_PYTHON
stacklint() { "$RUNNER_TEMP/stacklint/bin/python" -P -m stacklint "$@"; }

read -r -a flags <<< "${INPUT_ARGS//$'\n'/ }"
if [ -n "$INPUT_PYTHON" ]; then flags+=("--python=$INPUT_PYTHON"); fi
targets=(--)
while read -r target; do
  if [ -n "$target" ]; then targets+=("$target"); fi
done <<< "$INPUT_TARGETS"
