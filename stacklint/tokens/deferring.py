"""Loading tools on demand, with the provider's own tool search."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stacklint.snapshot import USER, Agent, Request, Snapshot
from stacklint.tokens.edits import Reduction
from stacklint.tokens.mentions import is_in_text
from stacklint.tokens.models import counter_of
from stacklint.tokens.prompt_edits import LONGEST_SUBJECT
from stacklint.wording import listed, shortened, to_json

FEWEST_TOOLS = 5
"""For fewer, a search and the request that it takes cost more than they save."""
_SEARCH = "ProviderToolSearchMiddleware"
_SINCE_LANGCHAIN = (1, 3, 11)
_CHOOSING_TOOLS = (_SEARCH, "ToolSearchMiddleware", "LLMToolSelectorMiddleware")
_CHANGING_MODEL = ("ModelFallbackMiddleware", "ModelRouterMiddleware")
"""The middleware raises on a model whose provider has no search."""


def deferrals(agent: Agent, request: Request, snapshot: Snapshot) -> Iterator[Reduction]:
    """No run tells which tools are rarely needed, so it takes those that no text points the model to."""
    if not _can_search(agent, request, snapshot):
        return
    own = (tool for tool in request.tools if tool.source == USER and not (tool.built_in or tool.deferred))
    runs = {tool.name for tool in agent.user_tools}
    names = [tool.name for tool in own if tool.name in runs and not is_in_text(tool.name, agent, request)]
    if len(names) < FEWEST_TOOLS:
        return
    tools = tuple(replace(tool, deferred=True) if tool.name in names else tool for tool in request.tools)
    smaller, subject = replace(request, tools=tools), shortened(", ".join(names), LONGEST_SUBJECT)
    remark = "keep out those that most conversations need; the provider bills its search on top"
    if any(hook.event == "wrap_model_call" and hook.function for layer in agent.middleware for hook in layer.hooks):
        # Given names, the middleware raises whenever a hook has hidden one of them.
        flags = f'set `extras={{"defer_loading": True}}` on {listed(names, limit=len(names))}'
        yield Reduction(
            "defer-tools", subject, "", smaller, f"{flags}, and end `middleware` with `{_SEARCH}()`; {remark}"
        )
    else:
        code = f"{_SEARCH}(searchable_tools={to_json(names)})"
        imports = f"from langchain.agents.middleware import {_SEARCH}"
        yield Reduction("defer-tools", subject, f"{imports}\n# Last in `middleware`; {remark}.\n{code}", smaller)


def _can_search(agent: Agent, request: Request, snapshot: Snapshot) -> bool:
    version = tuple(map(int, re.findall(r"\d+", snapshot.versions.get("langchain", ""))[:3]))
    return (
        version >= _SINCE_LANGCHAIN
        and (request.provider, request.api) in (("anthropic", "messages"), ("openai", "responses"))
        and counter_of(request, request.model, "auto").searches_tools
        and not (agent.automatic or request.forces_tool or "model" in agent.assumed)
        and not any(map(agent.layers_of, (*_CHOOSING_TOOLS, *_CHANGING_MODEL)))
    )
