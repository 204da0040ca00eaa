"""What `stacklint show` prints."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from stacklint.output.access import AccessTable, access_tables
from stacklint.output.context import context_json, context_sections
from stacklint.output.graphs import graph_sections
from stacklint.output.terminal import dim, heading, one_line, safe, table
from stacklint.snapshot import HOOKS, Agent, Graph, SentTool, Snapshot
from stacklint.snapshot.access import outcomes_of
from stacklint.wording import counted, shortened

_KINDS = {
    "deep": "create_deep_agent",
    "plain": "create_agent",
    "declarative": "subagent",
    "opaque": "a runnable that is no create_agent graph",
    "node": "a node that calls a model",
    "remote": "async subagent on a server, not seen",
}
_ACCESS = {
    "open": "open",
    "unshown": "open, though hidden",
    "approval": "needs approval",
    "sometimes": "depends on the call",
}
MAX_DESCRIPTION = 70


def render_agents(snapshot: Snapshot, only: str | None) -> str:
    blocks = ["\n".join([heading(snapshot.target), *_tree(_outermost(snapshot), snapshot, "")])]
    tables = (each if only is None else each.column(only) for each in access_tables(snapshot))
    blocks += [_access_table(each) for each in tables if each.agents and (each.rows or each.is_incomplete)]
    blocks += [block for graph in snapshot.graphs if only is None for block in graph_sections(graph)]
    for agent in snapshot.agents:
        if agent.assembled and agent.is_named(only):
            blocks += [heading(f"=== {agent.route_to()} ==="), *_sections(agent)]
    return "\n\n".join(blocks)


def agent_json(agent: Agent, snapshot: Snapshot) -> dict[str, Any]:
    request = agent.request
    registered = (SentTool(tool.name, tool.description, source=tool.source) for tool in agent.tools.values())
    tools, parts = (request.tools, request.prompt) if request else (registered, ())
    return {
        "name": agent.name,
        "parent": agent.parent_name,
        "route": agent.route,
        "target": snapshot.target,
        "kind": agent.kind,
        "model": agent.model.label if agent.model else "",
        "assumed": agent.assumed,
        "middleware": [
            {"name": layer.name, "origin": layer.origin, "package": layer.package, "hooks": layer.events}
            for layer in agent.middleware
        ],
        "hook_order": hook_order(agent),
        "sent": request is not None,
        "system_prompt": request.system_prompt if request else agent.system_prompt,
        "system_prompt_parts": [{"source": part.source, "text": part.text} for part in parts],
        "tools": [
            {"name": tool.name, "source": tool.source, "description": tool.description, "parameters": tool.parameters}
            for tool in tools
        ],
        "access": {name: agent.access(name) for name in agent.offered_tools},
        "outcomes": outcomes_of(snapshot, agent),
        "scenario": snapshot.scenario or None,
        "scenario_outcomes": {
            run.scenario: outcomes_of(run, twin)
            for run in snapshot.scenarios
            for twin in run.agents
            if twin.route == agent.route
        },
        **context_json(agent),
        "hidden_tools": [{"name": name, "source": source, "hidden_by": by} for name, source, by in hidden_tools(agent)],
    }


def hook_order(agent: Agent) -> dict[str, list[str]]:
    """`before_*` hooks run down the stack, wrappers nest in that order, and `after_*` hooks run back up."""
    order = {event: [layer.name for layer in agent.middleware if event in layer.events] for event in HOOKS}
    return {event: names[::-1] if event.startswith("after_") else names for event, names in order.items() if names}


def hidden_tools(agent: Agent) -> list[tuple[str, str, str]]:
    """The name and source of each tool that is registered but not sent, and the middleware that hides it."""
    if (request := agent.request) is None:
        return []
    sent = set(request.tool_names)
    return [
        (name, tool.source, request.hidden_by(name) or "") for name, tool in agent.tools.items() if name not in sent
    ]


def _outermost(snapshot: Snapshot) -> list[Agent | Graph]:
    """Of graphs that run each other, the last that was built stands for them."""
    outermost: list[Agent | Graph] = []
    shown: list[Agent | Graph] = []
    every: list[Agent | Graph] = [*snapshot.roots, *snapshot.graphs]
    for each in reversed(every):
        if not any(each is other for other in shown):
            outermost.insert(0, each)
            pending = [each]
            for inner in pending:
                shown.append(inner)
                pending += [part for part in _beneath(inner, snapshot) if not any(part is seen for seen in pending)]
    return outermost


def _beneath(holder: Agent | Graph, snapshot: Snapshot) -> list[Agent | Graph]:
    if isinstance(holder, Agent):
        return list(holder.subagents)
    names = {name for node in holder.nodes for name in node.runs} - {holder.name}
    run: list[Agent | Graph] = [*snapshot.roots, *snapshot.graphs]
    return [*(agent for agent in holder.agents if agent.assembled), *(each for each in run if each.name in names)]


def _tree(
    parts: Sequence[Agent | Graph], snapshot: Snapshot, indent: str, above: tuple[str, ...] = ()
) -> Iterator[str]:
    for part in parts:
        is_last = part is parts[-1]
        yield f"{indent}{'└─' if is_last else '├─'} {one_line(part.name)}  {dim(one_line(_facts(part)))}"
        if isinstance(part, Agent) or part.name not in above:
            inner = indent + ("   " if is_last else "│  ")
            yield from _tree(_beneath(part, snapshot), snapshot, inner, (*above, part.name))


def _facts(part: Agent | Graph) -> str:
    if isinstance(part, Graph):
        return "create_react_agent" if part.is_prebuilt else f"a graph of {counted(len(part.nodes), 'node')}"
    facts = f"{part.model.label}, {_kind(part)}" if part.model else _kind(part)
    return facts + (f"; made up: {', '.join(part.assumed)}" if part.assumed else "")


def _kind(agent: Agent) -> str:
    if agent.automatic:
        return "automatic subagent"
    return "a runnable that runs agents" if agent.subagents and agent.kind == "opaque" else _KINDS[agent.kind]


def _access_table(access: AccessTable) -> str:
    rows = [(tool, *(_ACCESS.get(kind, kind) for kind in kinds)) for tool, kinds in access.rows.items()]
    rows += [("(tools not seen)", *("unknown" for _ in access.agents))] if access.is_incomplete else []
    title = heading(one_line("Who may call what" + (f", in the scenario {access.scenario}" if access.scenario else "")))
    return f"{title}\n{table(rows, ('tool', *(agent.name for agent in access.agents)))}"


def _sections(agent: Agent) -> Iterator[str]:
    if agent.middleware:
        rows = [
            (number, layer.name, layer.origin, layer.package, ", ".join(layer.events))
            for number, layer in enumerate(agent.middleware, 1)
        ]
        stack = table(rows, ("#", "name", "origin", "package", "hooks"), right=[0])
        yield f"{heading('Middleware, outermost first')}\n{stack}"
    if order := hook_order(agent):
        steps = [
            (event, " > ".join(name.removesuffix("Middleware") or name for name in names))
            for event, names in order.items()
        ]
        yield f"{heading('Hooks, in firing order')}\n{table(steps)}"
    yield _tools(agent)
    yield from context_sections(agent)
    yield _prompt(agent)


def _tools(agent: Agent) -> str:
    tools = agent.request.tools if agent.request else agent.tools.values()
    rows = [(tool.name, tool.source, _first_line(tool.description)) for tool in tools]
    rows += [(name, source, f"[hidden{f' by {by}' if by else ''}]") for name, source, by in hidden_tools(agent)]
    title = heading("Tools, as sent" if agent.request else "Tools, as registered (no request was captured)")
    return f"{title}\n{table(rows, ('name', 'supplied by', 'description')) if rows else '  none'}"


def _first_line(text: str) -> str:
    return shortened(text.strip().partition("\n")[0], MAX_DESCRIPTION)


def _prompt(agent: Agent) -> str:
    if agent.request:
        grouped = itertools.groupby(agent.request.prompt, lambda part: part.source)
        parts = [(source, "".join(part.text for part in group)) for source, group in grouped]
    else:
        parts = [("as assembled", agent.system_prompt)] if agent.system_prompt else []
    lines = [heading("System prompt, as sent" if agent.request else "System prompt (no request was captured)")]
    for source, text in parts:
        lines.append(dim(f"  [{one_line(source)}, {len(text):,} characters]"))
        lines.append(textwrap.indent(safe(text.strip("\n")), "  │ ", lambda _: True))
    return "\n".join(lines if parts else [*lines, "  empty"])
