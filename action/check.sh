# Runs `check`, whose exit code is the step's.
set -o pipefail
source "$GITHUB_ACTION_PATH/action/inputs.sh"

if [ -n "$INPUT_OUTPUT" ]; then flags+=("--output=$INPUT_OUTPUT"); fi
stacklint check "--format=$INPUT_FORMAT" "${flags[@]}" "${targets[@]}"
status=$?

case $status in
  0) verdict="Passed." ;;
  1) verdict="Failed, with findings. The log has all of them, and GitHub annotates ten of each severity." ;;
  *) verdict="Failed, since a target or an agent was not seen. The log says why." ;;
esac
printf '\n## stacklint check\n\n%s\n' "$verdict" >> "$GITHUB_STEP_SUMMARY"
exit "$status"
