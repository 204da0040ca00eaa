"""A graph's nodes and edges, as `show` gives them in text and in JSON."""

import json
from collections.abc import Iterator
from typing import Any

from stacklint.output.terminal import heading, table
from stacklint.snapshot import Graph, Node, Snapshot
from stacklint.snapshot.graph import END, START

_ENDS = {START: "START", END: "END"}


def graph_sections(graph: Graph) -> Iterator[str]:
    yield heading(f"=== {graph.name}, a graph ===")
    yield f"{heading('Nodes')}\n{table([(node.name, role_of(node, graph)) for node in graph.nodes])}"
    rows = [
        (" + ".join(map(shown_name, sources)), "->", shown_name(target), label)
        for sources, target, label in links(graph)
    ]
    yield f"{heading('Edges')}\n{table(rows)}"
    yield f"{heading('State')}\n{table([(key.name, key.reducer) for key in graph.keys], ('key', 'reducer'))}"


def graph_json(graph: Graph, snapshot: Snapshot) -> dict[str, Any]:
    return {
        "name": graph.name,
        "target": snapshot.target,
        "nodes": [
            {
                "name": node.name,
                "kind": node.kind,
                "agent": node.agent.name if node.agent and node.agent.assembled else None,
                "runs": node.runs,
                "tools": [tool.name for tool in node.tools],
                "destinations": node.destinations,
            }
            for node in graph.nodes
        ],
        "edges": [{"from": edge.sources, "to": edge.target} for edge in graph.edges],
        "routers": [{"from": each.source, "function": each.name, "to": each.targets} for each in graph.routers],
        "state": {key.name: key.reducer or None for key in graph.keys},
        "pauses_before": graph.pauses_before,
        "pauses_after": graph.pauses_after,
    }


def shown_name(node: str) -> str:
    return _ENDS.get(node, node)


def role_of(node: Node, graph: Graph) -> str:
    model = node.agent.model if node.agent else None
    roles = {
        f"calls {model.label if model else ''}": model,
        f"runs {', '.join(tool.name for tool in node.tools) or 'tools'}": node.kind == "tools",
        f"runs {', '.join(node.runs)}": node.runs,
        "pauses first": node.name in graph.pauses_before,
        "pauses afterwards": node.name in graph.pauses_after,
        "deferred": node.is_deferred,
    }
    return "; ".join(role for role, holds in roles.items() if holds)


def links(graph: Graph) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Each way from some nodes to another, and what chooses it. That is empty for a plain edge."""
    yield from ((edge.sources, edge.target, "") for edge in graph.edges)
    for router in graph.routers:
        function = router.name.rpartition(".")[2]
        if router.targets is None:
            yield (router.source,), "", f"as {function} says"
        for result, target in (router.targets or {}).items():
            yield (router.source,), target, f"if {function} gives {shown_name(str(json.loads(result)))}"
    yield from (((node.name,), target, "by a Command") for node in graph.nodes for target in node.destinations)
