# Keeps one comment up to date. This is the only step with the token, so it runs no Python, and never fails the job.
set -o pipefail

give_up() {
  echo "::notice title=stacklint::No comment was written, since $1. The job's summary has the comparison."
  exit 0
}
command -v gh >/dev/null || give_up "this runner has no gh"
export GH_HOST=${GITHUB_SERVER_URL#*://} GH_ENTERPRISE_TOKEN=$GH_TOKEN

# Each use of the action in a repository has a comment of its own.
marker="<!-- stacklint $(printf %s "$COMMENT_KEY" | cksum | cut -d ' ' -f 1) -->"
body=$RUNNER_TEMP/stacklint-comment.md
{ echo "$marker"; cat "$RUNNER_TEMP/stacklint-diff.md"; } > "$body"

# Anyone can write the marker, so the author counts too. `GET /user` would refuse a workflow's token.
author=$(gh api "$GITHUB_GRAPHQL_URL" -f query='{viewer{login}}' --jq .data.viewer.login) ||
  give_up "GitHub did not say whose token this is"
issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
own=$(MARKER=$marker AUTHOR=$author gh api --paginate "$issues/$PULL_REQUEST/comments?per_page=100" --jq '
  .[] | select(.user.login == env.AUTHOR or .user.login == env.AUTHOR + "[bot]")
      | select(.body // "" | startswith(env.MARKER)) | .id') || give_up "the comments could not be read"

if [ -n "$own" ]; then
  request=(--method PATCH "$issues/comments/${own%%$'\n'*}")
else
  request=(--method POST "$issues/$PULL_REQUEST/comments")
fi
gh api "${request[@]}" --field "body=@$body" --silent ||
  give_up "GitHub refused it, as it does for a fork or without the permission pull-requests: write"
