"""What the rules of this family share."""

from collections.abc import Iterator

from stacklint.snapshot import Agent, Backend


def backends_used_by(agent: Agent) -> Iterator[Backend]:
    """Those of its file tools, skills and memory, and every backend behind their routes."""
    for backend in (agent.backend, *agent.context.loader_backends):
        if backend:
            yield from backend.walk()
