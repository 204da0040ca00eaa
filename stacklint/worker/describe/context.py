"""Skills, memory and summarization."""

from stacklint.snapshot.context import Context
from stacklint.worker.tree import LiveAgent


def describe_context(agent: LiveAgent) -> Context:
    return Context()
