"""Draws conclusions from what the worker recorded, and fills the fields of the snapshot that hold them.

The worker reports the library's answers and what is on disk. What counts as a fault, and what is excused, is here.
"""

from dataclasses import replace

from stacklint.derived.loading import judged_context
from stacklint.derived.permissions import dotfiles, escapes, misses, shadows
from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.context import Summarizer
from stacklint.snapshot.hooks import Override
from stacklint.snapshot.safety import HostShell


def judged(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, roots=tuple(map(_agent, snapshot.roots)))


def _agent(agent: Agent) -> Agent:
    safety = agent.safety
    summarizers = tuple(map(_judged_summarizer, agent.context.summarizers))
    return replace(
        agent,
        subagents=tuple(map(_agent, agent.subagents)),
        context=replace(judged_context(agent.context), summarizers=summarizers),
        safety=replace(
            safety,
            shadows=tuple(shadows(safety)),
            misses=tuple(misses(safety)),
            dotfiles=tuple(dotfiles(safety)),
            escapes=escapes(safety),
            host_shells=_host_shells(safety.shells),
        ),
    )


def _host_shells(shells: tuple[HostShell, ...]) -> tuple[HostShell, ...]:
    """A subclass whose `execute` does not hand the command on may well have a sandbox of its own."""
    return tuple(shell for shell in shells if shell.override is None or _hands_over(shell.override))


def _judged_summarizer(summarizer: Summarizer) -> Summarizer:
    """Where a subclass does the work itself, the library's trigger says nothing about it."""
    decides_itself = summarizer.has_own_test or not all(map(_hands_over, summarizer.overrides))
    return replace(summarizer, clauses=None) if decides_itself else summarizer


def _hands_over(override: Override) -> bool:
    return override.name in override.names_used
