"""The agent tree as a Mermaid flowchart."""

import itertools
import re
from collections.abc import Iterable, Iterator

from stacklint.output.access import access_remark
from stacklint.output.graphs import links, role_of, shown_name
from stacklint.output.terminal import one_line
from stacklint.snapshot import Agent, Graph, Snapshot
from stacklint.wording import abridged

MAX_TOOLS = 20
_TOOLS_PER_LINE = 3
_MARKUP = re.compile(r"[^\w .,:/()-]|:(?=fa-)|(?<![^\W_])_|_(?![^\W_])")


def render_mermaid(snapshots: Iterable[Snapshot]) -> str:
    shown = [snapshot for snapshot in snapshots if not snapshot.is_empty]
    numbers = itertools.count()
    lines = ["flowchart LR"]
    for index, snapshot in enumerate(shown):
        nodes: list[str] = []
        boxes = {}
        for root in snapshot.roots:
            boxes[root.name] = f"agent{next(numbers)}"
            nodes += _tree(root, snapshot, boxes[root.name], numbers)
        boxes |= {graph.name: f"graph{next(numbers)}" for graph in snapshot.graphs}
        nodes += [line for graph in snapshot.graphs for line in _graph(graph, snapshot, boxes)]
        if len(shown) > 1:
            nodes = [f'subgraph target{index}["{_text(snapshot.target)}"]', *(f"  {line}" for line in nodes), "end"]
        lines += [f"  {line}" for line in nodes]
    return "\n".join(lines)


def _tree(agent: Agent, snapshot: Snapshot, node: str, numbers: Iterator[int]) -> Iterator[str]:
    yield f'{node}["{"<br/>".join(_label(agent, snapshot))}"]'
    for subagent in agent.subagents:
        child = f"agent{next(numbers)}"
        yield from _tree(subagent, snapshot, child, numbers)
        yield f"{node} {'-.->|async|' if subagent.kind == 'remote' else '-->'} {child}"


def _graph(graph: Graph, snapshot: Snapshot, boxes: dict[str, str]) -> Iterator[str]:
    own = boxes[graph.name]
    ends = dict.fromkeys(name for sources, target, _ in links(graph) for name in (*sources, target))
    ids = {name: f"{own}n{number}" for number, name in enumerate({**{n.name: None for n in graph.nodes}, **ends})}
    yield f'subgraph {own}["{_text(graph.name)}"]'
    for name, box in ids.items():
        node = graph.node(name)
        if node is None:
            yield f'  {box}(["{_text(shown_name(name) or "any node")}"])'
        elif node.agent and node.agent.assembled:
            yield f'  {box}["{"<br/>".join(_label(node.agent, snapshot))}"]'
        else:
            lines = filter(None, (f"<b>{_text(name)}</b>", _text(role_of(node, graph))))
            yield f'  {box}["{"<br/>".join(lines)}"]'
    for sources, target, label in links(graph):
        yield from (f"  {ids[source]} {'-.->' if label else '-->'} {ids[target]}" for source in sources)
    yield "end"
    yield from (f"{ids[node.name]} ==> {boxes[name]}" for node in graph.nodes for name in node.runs if name in boxes)


def _label(agent: Agent, snapshot: Snapshot) -> Iterator[str]:
    yield f"<b>{_text(agent.name)}</b>"
    if not agent.assembled:
        yield "<i>not seen</i>"
        return
    if agent.model:
        yield f"<i>{_text(agent.model.label)}</i>"
    if agent.middleware:
        yield "<u>middleware</u>"
        for layer in agent.middleware:
            yield _text(layer.name if layer.origin == "default" else f"{layer.name} ({layer.origin})")
    remarks = {name: access_remark(snapshot, agent, name) for name in agent.offered_tools}
    labels = [_text(f"{name} ({remark})" if remark else name) for name, remark in remarks.items()]
    if tools := abridged(labels, MAX_TOOLS):
        yield "<u>tools</u>"
        for start in range(0, len(tools), _TOOLS_PER_LINE):
            yield ", ".join(tools[start : start + _TOOLS_PER_LINE])


def _text(text: str) -> str:
    """Mermaid reads a label as HTML and as Markdown, so all else is written as its entity codes."""
    unpaired = one_line(text).replace("$", "$\N{ZERO WIDTH SPACE}")  # Even as codes, `$$` would start a formula.
    return _MARKUP.sub(lambda match: f"#{ord(match[0])};", unpaired)
