"""The environment. Libraries copy it whole and native code reads it unseen, so nearly all of it counts."""

import os

PASSING = frozenset({
    "_", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "TERM_SESSION_ID", "ITERM_SESSION_ID", "TMUX_PANE",
    "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "GPG_TTY", "PYTEST_CURRENT_TEST",
    "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_INDEX_FILE", "GIT_EDITOR", "GIT_REFLOG_ACTION",
    "PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF", "PRE_COMMIT_ORIGIN", "PRE_COMMIT_SOURCE",
})  # fmt: skip
"""A shell or git sets these anew for each command, so they count only if the user's code reads them."""


def lasting_variables() -> list[tuple[str, str]]:
    return sorted((name, value) for name, value in os.environ.items() if name not in PASSING)
