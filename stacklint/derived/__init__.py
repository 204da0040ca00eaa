"""Draws conclusions from what the worker recorded, and fills the fields of the snapshot that hold them.

The worker reports the library's answers and what is on disk. What counts as a fault, and what is excused, is here.
"""

from dataclasses import replace

from stacklint.derived.loading import judged_context
from stacklint.derived.overrides import host_shells, judged_summarizer
from stacklint.derived.permissions import dotfiles, escapes, misses, shadows
from stacklint.derived.replacements import judged_layer
from stacklint.derived.runnables import messages_fault
from stacklint.snapshot import Agent, Snapshot


def judged(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, roots=tuple(map(_agent, snapshot.roots)))


def _agent(agent: Agent) -> Agent:
    safety, delegation = agent.safety, agent.delegation
    summarizers = tuple(map(judged_summarizer, agent.context.summarizers))
    return replace(
        agent,
        subagents=tuple(map(_agent, agent.subagents)),
        delegation=delegation and replace(delegation, messages_fault=messages_fault(delegation.steps)),
        middleware=tuple(map(judged_layer, agent.middleware)),
        context=replace(judged_context(agent.context), summarizers=summarizers),
        safety=replace(
            safety,
            shadows=tuple(shadows(safety)),
            misses=tuple(misses(safety)),
            dotfiles=tuple(dotfiles(safety)),
            escapes=escapes(safety),
            host_shells=host_shells(safety.shells),
        ),
    )
