"""How a graph of the user's own is wired, and what its nodes and routers go by."""

from collections.abc import Iterator
from typing import Any

from stacklint.snapshot import Graph
from stacklint.snapshot.graph import START
from stacklint.snapshot.particulars import REACHED_FROM, Particulars
from stacklint.worker.describe.graph import tool_node_in
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.goal import goal
from stacklint.worker.lock_details.code import HookCode
from stacklint.worker.lock_details.structures import Walker
from stacklint.worker.source.functions import is_users
from stacklint.worker.spy.graph_edits import options_of
from stacklint.worker.spy.nesting import functions_of
from stacklint.worker.spy.tree import builder_of


def particulars_of_graph(graph: Graph, builder: Any) -> Particulars:
    own = {
        "interrupt_before": sorted(graph.pauses_before),
        "interrupt_after": sorted(graph.pauses_after),
        "checkpointer": graph.has_checkpointer,
        "edges": sorted(f"{' + '.join(edge.sources)} -> {edge.target}" for edge in graph.edges),
        "state": {key.name: key.reducer or "no reducer" for key in graph.keys},
        "input": sorted(graph.input_keys),
        "output": sorted(graph.output_keys),
        "reducers": Walker().code(
            *filter(is_users, (getattr(each, "operator", None) for each in builder.channels.values()))
        ),
    }
    configs = [
        each.config or {} for each in goal.namespace.values() if is_a(each, "Pregel") and builder_of(each) is builder
    ]
    limits = {
        name: config[name] for config in configs for name in ("recursion_limit", "max_concurrency") if name in config
    }
    return Particulars(structures={"graph": own | limits, **dict(_nodes(graph, builder)), **dict(_routers(builder))})


def _nodes(graph: Graph, builder: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    for node in graph.nodes:
        spec = builder.nodes[node.name]
        shared = Walker().members({name: getattr(spec, name) for name in ("defer", "retry_policy", "cache_policy")})
        if (tool_node := tool_node_in(spec.runnable)) is None:
            yield f"node {node.name}", {"runs": sorted(node.runs), **shared, **_code(spec.runnable)}
            continue
        sources = [name for name in (START, *builder.nodes) if node.name in graph.successors(name)]
        options = {name: value for name, value in options_of(tool_node).items() if name != "tools"}
        own: dict[str, Any] = {"tools": sorted(tool_node.tools_by_name), REACHED_FROM: sorted(sources)}
        own["only_after_an_interrupt"] = node.name not in _reached_unasked(graph, builder)
        asking = [name for name, tool in sorted(tool_node.tools_by_name.items()) if _asks(tool)]
        yield f"node {node.name}", {**own, "tools_that_interrupt": asking, **shared, **Walker().members(options)}


def _reached_unasked(graph: Graph, builder: Any) -> list[str]:
    reached = [START]
    for name in reached:
        if name == START or not _asks(builder.nodes[name].runnable):
            reached += sorted(graph.successors(name) & builder.nodes.keys() - set(reached))
    return reached


def _routers(builder: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    for source, branches in builder.branches.items():
        for index, branch in enumerate(branches.values()):
            targets = {str(result): target for result, target in (branch.ends or {}).items()}
            named = {text for text, _ in HookCode(*filter(is_users, functions_of(branch.path))).texts}
            nodes = {targets.get(each, each) for each in named} & builder.nodes.keys()
            own = {
                "targets": targets,
                "leads_to_interrupts": sorted(each for each in nodes if _asks(builder.nodes[each].runnable)),
            }
            yield f"router {source}{f' #{index + 1}' if index else ''}", {**own, **_code(branch.path)}


def _code(runnable: Any) -> dict[str, Any]:
    functions = list(filter(is_users, functions_of(runnable)))
    return {"calls_interrupt": _asks(runnable), "function": Walker().code(*functions)} if functions else {}


def _asks(runnable: Any) -> bool:
    return "interrupt" in HookCode(*filter(is_users, functions_of(runnable))).words
