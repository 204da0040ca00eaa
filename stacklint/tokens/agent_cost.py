"""What an agent, or a bare request, costs on every call to the model."""

from collections.abc import Sequence
from dataclasses import replace

from stacklint.errors import StacklintError
from stacklint.snapshot import RESPONSE_FORMAT, Agent, PromptPart, Request, SentTool
from stacklint.tokens.cost import AgentCost, PartCost, ToolCost
from stacklint.tokens.counter import Shape, TokenCounter
from stacklint.tokens.models import counter_of
from stacklint.tokens.unmasking import unmasked

NATIVE_SCHEMA = "(response schema)"
"""The name of the row for native structured output, which is no tool and so has no name."""


def agent_cost(agent: Agent, *, model: str | None = None, method: str = "auto") -> AgentCost:
    """The agent's first request without the conversation. `model` counts the same request for another model."""
    if agent.request is None:
        raise StacklintError(f"no request of `{agent.name}` was captured, so its tokens cannot be counted")
    return request_cost(agent.request, model=model, method=method)


def request_cost(
    request: Request, *, model: str | None = None, method: str = "auto", messages: Sequence[str] = ()
) -> AgentCost:
    """`Request(model, api, prompt, tools)` is enough."""
    model = model or request.model
    counter = counter_of(request, model, method)
    tools = [_tool_cost(tool, counter) for tool in unmasked(request.tools, request.masks)]
    if request.response_schema:
        tools.append(ToolCost(NATIVE_SCHEMA, RESPONSE_FORMAT, 0, counter.response_schema(request.response_schema)))
    return AgentCost(
        model,
        counter.method,
        counter.accuracy,
        counter.overhead(Shape.of(request, len(messages))),
        _prompt_costs(unmasked(request.prompt, request.masks), counter),
        tuple(tools),
        sum(map(counter.text, messages)),
    )


def _tool_cost(tool: SentTool, counter: TokenCounter) -> ToolCost:
    if tool.built_in:
        return ToolCost(tool.name, tool.source, 0, 0, countable=False)
    whole = counter.tool(tool)
    shown = counter.shown(tool)
    if shown is None:
        return ToolCost(tool.name, tool.source, 0, 0, deferred=whole)
    total = whole if shown is tool else counter.tool(shown)
    schema = min(total, counter.tool(replace(shown, description="")))
    return ToolCost(tool.name, tool.source, total - schema, schema, deferred=whole - total)


def _prompt_costs(parts: Sequence[PromptPart], counter: TokenCounter) -> tuple[PartCost, ...]:
    """A token can span two parts, so the whole is counted once and shared out by the size of each part."""
    sizes: dict[str, int] = {}
    for part in parts:
        sizes[part.source] = sizes.get(part.source, 0) + counter.text(part.text)
    tokens_left, size_left = counter.text("".join(part.text for part in parts)), sum(sizes.values())
    costs = []
    for source, size in sizes.items():
        share = round(tokens_left * size / size_left) if size else 0
        costs.append(PartCost(source, share))
        tokens_left, size_left = tokens_left - share, size_left - size
    return tuple(costs)
