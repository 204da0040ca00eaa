# Finds the commit to compare with, and fetches what a shallow clone lacks. It has no token, and never fails.
set -o pipefail
export GIT_TERMINAL_PROMPT=0

has() { git rev-parse --verify --quiet --end-of-options "$1^{commit}" 2>/dev/null; }
is_joined() { git merge-base "$(has "$base")" HEAD >/dev/null 2>&1; }
is_shallow() { [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" = true ]; }

base=${INPUT_BASE:-$EVENT_BASE}
if [ -z "$base" ]; then exit 0; fi
wanted=$base
if [ -z "$INPUT_BASE" ]; then
  # A pull request is checked out merged into its base branch, which may have moved on since the event.
  parents=$(git cat-file commit HEAD 2>/dev/null | sed -n '/^$/q; s/^parent //p')
  if [ -n "$EVENT_HEAD" ] && [ "$(sed -n 2p <<< "$parents")" = "$EVENT_HEAD" ]; then
    base=$(sed -n 1p <<< "$parents") wanted=$base
  fi
elif ! has "$base" >/dev/null; then
  wanted=${base#origin/}
  if has "origin/$wanted" >/dev/null; then base=origin/$wanted; fi
fi

for depth in --deepen=1 --deepen=100 --unshallow; do
  if is_joined; then break; fi
  if is_shallow; then more=("$depth" -- origin "$wanted" "$(has HEAD)"); else more=(-- origin "$wanted"); fi
  git fetch --quiet --no-tags --no-recurse-submodules "${more[@]}" || break
  if ! has "$base" >/dev/null; then base=$(has FETCH_HEAD); fi
done
echo "ref=${base//$'\n'/ }" >> "$GITHUB_OUTPUT"
