"""What each agent and each tool costs, and where in the source to say so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import click

from stacklint.lint.places.locate import Locator
from stacklint.lint.results.report import Span
from stacklint.output.access import access_remark
from stacklint.output.markdown import code, code_block
from stacklint.output.terminal import table
from stacklint.snapshot import USER, Agent, Place, Snapshot
from stacklint.tokens.agent_cost import agent_cost
from stacklint.tokens.cost import AgentCost, ToolCost
from stacklint.wording import counted

MAX_HOVERED_AGENTS = 3


@dataclass(frozen=True)
class Cost:
    span: Span
    name: str
    tokens: int | None
    details: str
    """The text of the hover, in Markdown."""
    is_agent: bool = False
    is_floor: bool = False
    """Some of the request was not seen."""


def costs_in(snapshot: Snapshot) -> Iterator[Cost]:
    locator = Locator(snapshot.sources)
    spans: dict[Place, list[Span]] = {}

    def located(place: Place) -> list[Span]:
        if place not in spans:
            is_loaded = bool(place.sites) and place.sites[0].path in snapshot.sources
            spans[place] = [span for span in locator.spans(place)[:1] if not span.cell] if is_loaded else []
        return spans[place]

    for agent in snapshot.agents:
        if agent.automatic:  # It has no line of its own, and its parent's tools.
            continue
        cost = agent_cost(agent) if agent.request else None
        is_floor = snapshot.tools_unknown or bool(agent.probe.obstacles) or "tools" in agent.assumed
        for span in located(agent.place):
            details = _agent_details(agent, snapshot, cost)
            yield Cost(span, agent.route_to(), cost.total if cost else None, details, True, is_floor)
        for row in cost.tools if cost else ():
            tool = agent.tools.get(row.name)
            if cost and tool and row.countable and (tool.definition or tool.source == USER):
                for span in located(tool.definition or tool.place):
                    yield Cost(span, tool.name, row.total, _tool_details(row, cost))


def hint_label(costs: Sequence[Cost]) -> str:
    """The hint for all that one line makes. An agent's total includes its tools."""
    agents = [cost for cost in costs if cost.is_agent]
    counts = [cost.tokens for cost in agents or costs if cost.tokens is not None]
    if not counts:
        return "not counted"
    by_name = {cost.name: cost.tokens or 0 for cost in costs}
    if not agents and len(by_name) > 1:
        return f"{counted(len(by_name), 'tool')}, {counted(sum(by_name.values()), 'token')}"
    floor = "at least " if any(cost.is_floor for cost in agents) else ""
    least = f"{min(counts):,} to " if min(counts) < max(counts) else ""
    return f"{floor}{least}{counted(max(counts), 'token')}{' a call' if agents else ''}"


def hover_text(costs: Sequence[Cost]) -> str:
    agents = list(dict.fromkeys(cost.details for cost in costs if cost.is_agent))
    if not agents:
        return "\n\n".join(dict.fromkeys(cost.details for cost in costs))
    more = len(agents) - MAX_HOVERED_AGENTS
    rest = [f"This line builds {counted(more, 'more agent')}: see `stacklint show`."] if more > 0 else []
    return "\n\n---\n\n".join([*agents[:MAX_HOVERED_AGENTS], *rest])


def _tool_details(row: ToolCost, cost: AgentCost) -> str:
    parts = f"{row.description:,} for its description and {row.schema:,} for its schema"
    return f"{code(row.name)} costs {counted(row.total, 'token')} on each call to {code(cost.model)}: {parts}."


def _agent_details(agent: Agent, snapshot: Snapshot, cost: AgentCost | None) -> str:
    title = f"**{code(agent.route_to())}**{f' on {code(agent.model.label)}' if agent.model else ''}"
    if not agent.assembled:
        return f"{title}\n\nstacklint could not look inside this agent."
    tokens = {row.name: row.total for row in cost.tools if row.countable} if cost else {}
    layers = [(layer.name, layer.origin) for layer in agent.middleware]
    tools = [(name, tokens.get(name, ""), access_remark(snapshot, agent, name)) for name in agent.offered_tools]
    blocks = [title, _total(cost)]
    blocks += [_listing(layers, ("middleware, outermost first", "origin"))] if layers else []
    blocks += [_listing(tools, ("tool", "tokens", ""), right=[1])] if tools else []
    if agent.assumed:
        blocks.append(f"Built with made-up values for {', '.join(map(code, agent.assumed))}.")
    if agent.subagents:
        blocks.append(f"Subagents: {', '.join(code(subagent.name) for subagent in agent.subagents)}.")
    return "\n\n".join(blocks)


def _total(cost: AgentCost | None) -> str:
    if cost is None:
        return "No request was captured, so its tokens are not counted, and its tools are those registered."
    tools = sum(row.total for row in cost.tools)
    parts = f"{tools:,} for tools, {cost.system_prompt:,} for the prompt and {cost.overhead:,} of overhead"
    return f"{counted(cost.total, 'token')} on each call: {parts}."


def _listing(rows: Sequence[Sequence[object]], headers: Sequence[str], right: Sequence[int] = ()) -> str:
    return code_block(click.unstyle(table(rows, headers, right, indent=0)), "text")
