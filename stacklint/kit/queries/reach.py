"""What the model can reach: subagents through `task`, and lasting files through the file tools."""

from collections.abc import Iterator

from stacklint.snapshot import Agent, Middleware, Place

TASK = "task"


def subagents_of(agent: Agent) -> list[Agent]:
    """The subagents that it can delegate to, and that we can look into."""
    return [subagent for subagent in agent.subagents if subagent.assembled] if TASK in agent.offered_tools else []


def reachable_from(agent: Agent) -> Iterator[Agent]:
    """The agent and every agent that work can be handed down to, parents first."""
    yield agent
    for subagent in subagents_of(agent):
        yield from reachable_from(subagent)


def supplier_of(agent: Agent, tool: str) -> Middleware | None:
    return agent.layer(agent.tools[tool].source) if tool in agent.tools else None


def is_file_tool(agent: Agent, tool: str) -> bool:
    supplier = supplier_of(agent, tool)
    return supplier is not None and supplier.is_a("FilesystemMiddleware")


def keeps_files(agent: Agent) -> bool:
    """Whether some of its files are known to outlive the thread. A factory may return any backend."""
    backends = agent.backend.leaves() if agent.backend else ()
    return any(backend.kind != "state" and backend.class_name != "function" for backend in backends)


def own_setting(agent: Agent, name: str) -> Place:
    """The argument or key in which an agent has a setting, or else the call or spec that lacks it."""
    return agent.place.key(name) if name in agent.declared.keys else agent.place


def declarations(agent: Agent, label: str) -> list[Place]:
    """Where a subagent is written: its spec and, if it is compiled, the call that builds it."""
    if agent.automatic or agent.delegation is None:
        return []
    return [place.labelled(label) for place in dict.fromkeys([agent.place, agent.delegation.place])]
