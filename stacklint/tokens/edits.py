"""Changes that would make a request smaller: the code for each, and the request that it would leave."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from stacklint.snapshot import USER, Agent, Request, SentTool, Snapshot
from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.tokens.mentions import is_in_text, is_relied_on
from stacklint.wording import to_json

SavingKind = Literal[
    "exclude-tool",
    "drop-subagent",
    "shorten-description",
    "shorten-task",
    "defer-tools",
    "cut-section",
    "cut-repeat",
    "cut-memory",
    "drop-skill",
    "cut-instructions",
    "drop-enum",
    "drop-titles",
    "merge-objects",
]

MAX_SHORTENED = 8
"""Only the longest descriptions are tried, so that the work does not grow with the square of their number."""
_FILES, _TODOS, _SUBAGENTS = "FilesystemMiddleware", "TodoListMiddleware", "SubAgentMiddleware"
_NEEDED = "read_file"
"""Skills, and results too large for the conversation, are read with it."""
_SHORT_TASK = (
    "Hand a task to a subagent, which returns one report that the user does not see. "
    "Put all that it needs in `description`. `subagent_type` is one of:\n{available_agents}"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[\u3002\uff01\uff1f])|\n\s*\n")


@dataclass(frozen=True)
class Reduction:
    kind: SavingKind
    subject: str
    code: str
    """Empty if it takes an edit by hand."""
    request: Request
    where: str = ""


def agent_edits(agent: Agent, request: Request, snapshot: Snapshot) -> Iterator[Reduction]:
    key = _profile_key(agent)
    if key:
        for edit in (*_exclusions(agent, request, key), *_without_default_subagent(agent, request, key)):
            gone = set(request.tool_names) - set(edit.request.tool_names)
            is_needed = any(is_relied_on(tool, agent, edit.request, snapshot) for tool in gone)
            if not is_needed and not is_in_text(edit.subject, agent, edit.request):
                yield edit
        yield from _shorter_task(agent, request, key)
    for tool, summary in _summaries(request):
        if _is_written_by_user(agent, tool):
            yield _shortened(request, tool, summary, f"description={to_json(summary)}  # in its @tool(...) or class")
        elif key and _takes_override(agent, tool):
            field = f"tool_description_overrides={{{to_json(tool.name)}: {to_json(summary)}}}"
            yield _shortened(request, tool, summary, _registration(key, field))


def tool_file_edits(request: Request) -> Iterator[Reduction]:
    for tool, summary in _summaries(request):
        yield _shortened(request, tool, summary, f'"description": {to_json(summary)}')


def _profile_key(agent: Agent) -> str | None:
    """The narrowest key under which a profile reaches this agent. Plain `create_agent` reads no profile."""
    keys = agent.profile_lookup.keys if agent.profile_lookup else ()
    return keys[0] if keys else None


def _is_default(agent: Agent, middleware: str) -> bool:
    layer = agent.layer(middleware)
    return layer is not None and layer.origin == "default"


def _is_as_registered(agent: Agent, tool: SentTool) -> bool:
    """False if a hook made the tool or rewrote its description, and so would undo the change."""
    return tool.name in agent.tools and agent.tools[tool.name].description.strip() == tool.description.strip()


def _is_written_by_user(agent: Agent, tool: SentTool) -> bool:
    is_overridden = tool.name in agent.profile.tool_description_overrides
    return _is_as_registered(agent, tool) and agent.tools[tool.name].definition is not None and not is_overridden


def _takes_override(agent: Agent, tool: SentTool) -> bool:
    if tool.name in agent.profile.tool_description_overrides:
        return False
    if tool.source == _FILES:
        # The library itself rewrites some descriptions for each request, and keeps an override.
        has_own_hook = any(
            each.event == "wrap_model_call" and each.function for layer in agent.middleware for each in layer.hooks
        )
        return _is_default(agent, _FILES) and (_is_as_registered(agent, tool) or not has_own_hook)
    return tool.source == USER and _is_as_registered(agent, tool)


def _exclusions(agent: Agent, request: Request, key: str) -> Iterator[Reduction]:
    for tool in request.tools:
        if tool.source == _FILES and tool.name != _NEEDED:
            code = _registration(key, f"excluded_tools=frozenset({{{to_json(tool.name)}}})")
            rest = tuple(other for other in request.tools if other is not tool)
            yield Reduction("exclude-tool", tool.name, code, replace(request, tools=rest))
        elif tool.source == _TODOS and _is_default(agent, _TODOS):
            code = _registration(key, f"excluded_middleware=frozenset({{{to_json(_TODOS)}}})")
            yield Reduction("exclude-tool", tool.name, code, _without(request, _TODOS))


def _without_default_subagent(agent: Agent, request: Request, key: str) -> Iterator[Reduction]:
    default = next((subagent for subagent in agent.subagents if subagent.automatic), None)
    if default is None or default.delegation is None or not _is_default(agent, _SUBAGENTS):
        return
    if any(subagent is not default and subagent.kind != "remote" for subagent in agent.subagents):
        smaller = _without_text(request, f"- {default.name}: {default.delegation.description}\n")
    else:
        smaller = _without(request, _SUBAGENTS)
    field = "general_purpose_subagent=GeneralPurposeSubagentProfile(enabled=False)"
    yield Reduction("drop-subagent", default.name, _registration(key, field, "GeneralPurposeSubagentProfile"), smaller)


def _shorter_task(agent: Agent, request: Request, key: str) -> Iterator[Reduction]:
    """The list of subagents stays, since the model could not choose one without it."""
    task = request.tool(DELEGATING_TOOL)
    if task is None or task.source != _SUBAGENTS or not _is_default(agent, _SUBAGENTS):
        return
    if not _is_as_registered(agent, task) or task.name in agent.profile.tool_description_overrides:
        return
    delegations = (each.delegation for each in agent.subagents if each.delegation and each.kind != "remote")
    lines = (
        re.search(rf"^- {re.escape(f'{each.name}: {each.description}')}.*", task.description, re.M)
        for each in delegations
    )
    found = list(lines)
    if spans := [line.span() for line in found if line and all(found)]:
        listing = task.description[min(spans)[0] : max(spans)[1]]
        code = _registration(key, f"tool_description_overrides={to_json({task.name: _SHORT_TASK})}")
        edit = _shortened(request, task, _SHORT_TASK.format(available_agents=listing), code)
        yield replace(edit, kind="shorten-task")


def _without(request: Request, middleware: str) -> Request:
    return replace(
        request,
        tools=tuple(tool for tool in request.tools if tool.source != middleware),
        prompt=tuple(part for part in request.prompt if part.source != middleware),
    )


def _without_text(request: Request, text: str) -> Request:
    return replace(
        request,
        tools=tuple(replace(tool, description=tool.description.replace(text, "")) for tool in request.tools),
        prompt=tuple(replace(part, text=part.text.replace(text, "")) for part in request.prompt),
    )


def _summaries(request: Request) -> Iterator[tuple[SentTool, str]]:
    """The tools with the longest descriptions, each with its first sentence."""
    for tool in sorted(request.tools, key=lambda tool: -len(tool.description))[:MAX_SHORTENED]:
        if summary := " ".join(_SENTENCE_END.split(tool.description.strip(), maxsplit=1)[0].split()):
            yield tool, summary


def _shortened(request: Request, tool: SentTool, summary: str, code: str) -> Reduction:
    tools = tuple(replace(other, description=summary) if other is tool else other for other in request.tools)
    return Reduction("shorten-description", tool.name, code, replace(request, tools=tools))


def _registration(key: str, field: str, *more_imports: str) -> str:
    names = ", ".join((*more_imports, "HarnessProfile", "register_harness_profile"))
    return f"from deepagents import {names}\nregister_harness_profile({to_json(key)}, HarnessProfile({field}))"
