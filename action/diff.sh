# Writes the comparison to the job's summary and to a file for the comment. Its `result` decides on failure later.
set -o pipefail
source "$GITHUB_ACTION_PATH/action/inputs.sh"

case $INPUT_FAIL_ON_DIFF in
  never | wider | change) ;;
  *) echo "::error title=stacklint::fail-on-diff must be never, wider or change"; exit 2 ;;
esac

# Of the flags for `check`, those that say how to load the agents hold here too.
loading=("--base=$BASE" --format=markdown) takes_next=
for flag in "${flags[@]}"; do
  if [ -n "$takes_next" ]; then loading+=("$flag"); takes_next=; continue; fi
  case $flag in
    --python | --env | --timeout | --allow | --jobs | -j) loading+=("$flag"); takes_next=1 ;;
    --python=* | --env=* | --timeout=* | --allow=* | --jobs=* | -j?* | --no-probe) loading+=("$flag") ;;
  esac
done

report=$RUNNER_TEMP/stacklint-diff.md messages=$RUNNER_TEMP/stacklint-diff.log
stacklint diff "${loading[@]}" "${targets[@]}" > "$report" 2> "$messages"
status=$?
cat "$messages" >&2

if [ ! -s "$report" ]; then
  status=2
  {
    printf '## stacklint diff\n\nThe agents could not be compared.\n\n'
    tail -n 5 "$messages" | cut -c 1-1000 | sed 's/^/    /'
  } > "$report"
fi
cat "$report" >> "$GITHUB_STEP_SUMMARY"

case $status in
  0) result=same ;;
  1) if grep -qx '### Wider powers' "$report"; then result=wider; else result=change; fi ;;
  *) result=unknown; echo "::warning title=stacklint::Not every agent could be compared. The job's summary says why." ;;
esac
echo "result=$result" >> "$GITHUB_OUTPUT"
