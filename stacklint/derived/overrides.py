"""Where a subclass does the work itself, so that the library's behaviour says nothing about it."""

from dataclasses import replace

from stacklint.snapshot.context import Summarizer
from stacklint.snapshot.hooks import Override
from stacklint.snapshot.safety import HostShell


def host_shells(shells: tuple[HostShell, ...]) -> tuple[HostShell, ...]:
    """A subclass whose `execute` does not hand the command on may well have a sandbox of its own."""
    return tuple(shell for shell in shells if shell.override is None or _hands_over(shell.override))


def judged_summarizer(summarizer: Summarizer) -> Summarizer:
    decides_itself = summarizer.has_own_test or not all(map(_hands_over, summarizer.overrides))
    return replace(summarizer, clauses=None) if decides_itself else summarizer


def _hands_over(override: Override) -> bool:
    return override.name in override.names_used
