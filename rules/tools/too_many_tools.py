"""A request has more tools than the provider accepts.

## Why it matters
OpenAI's Chat Completions API takes at most 128 tools, and Gemini 512. The built-in tools of a deep agent count
too. One more, and the provider refuses every request. No limit is confirmed for OpenAI's Responses API or for
Anthropic, so they are not judged.

## Example
```python
agent = create_agent("openai:gpt-4.1", [metric_tool(name) for name in ALL_140_METRICS])
```

## Use instead
```python
agent = create_agent(
    "openai:gpt-4.1",
    [metric_tool(name) for name in ALL_140_METRICS],
    middleware=[LLMToolSelectorMiddleware(max_tools=20)],
)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Unsure, View, rule
from stacklint.kit import refusal_of
from stacklint.snapshot import USER


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def too_many_tools(agent: Agent) -> Iterator[Finding | Unsure]:
    request, refusal = agent.request, refusal_of(agent, "tool-count")
    if request is None or refusal is None or len(request.tools) <= refusal.limit:
        return
    if _may_be_filtered(agent):
        yield Unsure("a middleware that could not be run may leave fewer tools", at=agent.setting("middleware"))
        return
    others = sum(tool.source != USER for tool in request.tools)
    notes = [f"{len(request.tools) - others} are from `tools=`, and {others} are added to them"] if others else []
    if agent.parent_name:
        notes.append(f"this is the request of {agent.route_to()}")
    yield Finding(
        f"the request has {len(request.tools)} tools, and {refusal.vendor} accepts at most {refusal.limit}",
        at=agent.place.key("tools").labelled("given to the agent here"),
        related=[agent.place.argument("tools").labelled("the tools")] if "tools" in agent.declared.keys else [],
        notes=notes,
        help=_next_step(agent),
    )


def _may_be_filtered(agent: Agent) -> bool:
    """The request was captured without a wrapper, such as one that asks a model which tools to keep."""
    return any(obstacle.event == "wrap_model_call" for obstacle in agent.probe.obstacles)


def _next_step(agent: Agent) -> str:
    if agent.kind == "declarative" and "tools" not in agent.declared.keys:
        return f"`{agent.name}` inherits its parent's tools but not its middleware: declare it with its own `tools`"
    return "spread the tools over subagents, or pick some for each request, as `LLMToolSelectorMiddleware` does"
