"""Whether anything relies on a tool, a skill or a subagent by its name, so that it cannot simply be dropped."""

import re
from collections.abc import Iterator

from stacklint.snapshot import Agent, Request, Snapshot
from stacklint.tokens.authors import is_users

_ORDINARY_WORDS = ("task", "delete", "execute")
"""Names that a prompt also uses in their everyday sense."""


def is_in_text(name: str, agent: Agent, request: Request) -> bool:
    """Whether the prompt names it, or the description of one of the user's tools."""
    word = re.escape(name)
    if name in _ORDINARY_WORDS:
        pattern = rf"""[`'"*]{word}[`'"*(]|\b{word}(\(| tool\b)|\b(use|call|with|via|tool:?) {word}\b"""
    else:
        pattern = rf"(?<![A-Za-z0-9_-]){word}(?![A-Za-z0-9_-])"
    own = (tool.description for tool in request.tools if is_users(agent, tool.source) and tool.name != name)
    return any(re.search(pattern, text, re.IGNORECASE) for text in (request.system_prompt, *own))


def is_relied_on(tool: str, agent: Agent, without: Request, snapshot: Snapshot) -> bool:
    """`without` is the agent's request once the tool is gone. A profile takes it from each agent on the model."""
    if any(demand.covers(tool) for run in (snapshot, *snapshot.scenarios) for demand in run.policy.demands):
        return True
    # Any hook may filter or guard by a table of names that stands in another file.
    if any(f'"{tool}"' in source.text or f"'{tool}'" in source.text for source in snapshot.sources.values()):
        return True
    for each in snapshot.agents:
        if each is agent or (each.request and each.request.model == without.model and each.request.tool(tool)):
            request = without if each is agent else _apart_from_supplier(each, tool)
            if tool in _guarded(each) or is_in_text(tool, each, request):
                return True
    return False


def _apart_from_supplier(agent: Agent, tool: str) -> Request:
    request = agent.request
    assert request
    supplier = next(each.source for each in request.tools if each.name == tool)
    return Request(
        request.model, None, tuple(part for part in request.prompt if part.source != supplier), request.tools
    )


def _guarded(agent: Agent) -> Iterator[str]:
    yield from (gate.tool for gate in agent.safety.gates if not gate.generated)
    yield from (tool for guard in agent.safety.guards for tool in guard.tools)
    yield from (tool for layer in agent.middleware for tool in layer.options.tools or ())
