"""An agent, or one of its tools, costs more tokens than the budget allows.

## Why it matters
The system prompt and every tool definition are billed again on each call to the model, and take room from the
conversation. They grow unnoticed: with a new tool, an MCP server, a memory file or a release of the library. The rule
is off until you set `max-tokens` or `max-tool-tokens`, or pass the flag of the same name.

## Example
```toml
[tool.stacklint]
max-tokens = 6000       # for each agent: its prompt, its tools and the provider's overhead
max-tool-tokens = 800   # for each tool

[tool.stacklint.budget.researcher]
max-tokens = 9000       # for the agent of this name
```
```python
agent = create_deep_agent(model=model, tools=every_tool_of_the_server)
```

## Use instead
```python
agent = create_deep_agent(model=model, tools=[search, fetch])
```
`stacklint tokens` shows what each part costs, and where to save.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stacklint import Agent, Finding, Place, Severity, Snapshot, View, rule
from stacklint.snapshot import RESPONSE_FORMAT

if TYPE_CHECKING:
    from stacklint.kit import AgentCost, ToolCost

MAX_NAMED = 3


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def token_budget_exceeded(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    budget = snapshot.budget.of(agent)
    if budget.max_tokens is None and budget.max_tool_tokens is None:
        return
    # Only a project with a budget pays for loading a tokenizer.
    from stacklint.kit import agent_cost, overruns

    cost = agent_cost(agent)
    for overrun in overruns(cost, budget):
        tool = overrun.tool
        yield Finding(
            overrun.message(agent.route_to()),
            at=(_place_of(tool, agent) if tool else agent.place).labelled(f"{overrun.tokens - overrun.limit:,} over"),
            notes=[_split(tool) if tool else _largest(cost), f"counted for {cost.model}: {cost.accuracy}"],
            help=f"run `stacklint tokens` to see where to save, or raise `{overrun.setting}`",
            subject=tool.name if tool else agent.name,
        )


def _place_of(tool: "ToolCost", agent: Agent) -> Place:
    if tool.source == RESPONSE_FORMAT:
        return agent.place.argument("response_format")
    registered = agent.tools.get(tool.name)
    return (registered.definition or registered.place) if registered else agent.place


def _split(tool: "ToolCost") -> str:
    return f"its description is {tool.description:,} tokens, and its schema {tool.schema:,}"


def _largest(cost: "AgentCost") -> str:
    parts = [(tool.total, f"`{tool.name}`") for tool in cost.tools]
    parts += [(cost.system_prompt, "the system prompt"), (cost.overhead, "the provider's overhead")]
    named = (f"{name} ({tokens:,})" for tokens, name in sorted(parts, reverse=True)[:MAX_NAMED] if tokens)
    return f"the largest parts are {', '.join(named)}"
