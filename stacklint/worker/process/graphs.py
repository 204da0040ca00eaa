"""Which of the user's graphs belong to a job's answer, and under which names."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Fact, Graph
from stacklint.worker import spy
from stacklint.worker.describe.graph import describe_graph, tool_node_in
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.unknowns import reading
from stacklint.worker.load.entries import Loader
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.probe.proof.reachable import graphs_held_by
from stacklint.worker.spy import UserGraph
from stacklint.worker.spy.outer_graphs import OuterGraphs
from stacklint.worker.spy.tree import LiveAgent, builder_of

_UNNAMED = "LangGraph"


def graphs_of(loader: Loader, roots: Sequence[LiveAgent]) -> Iterator[tuple[UserGraph, Graph]]:
    if not spy.user_graphs.compiled:
        return
    chosen, outer = _chosen(loader), OuterGraphs(goal.namespace)
    names = {id(root.graph.builder): root.name for root in roots if root.graph is not None}
    variables = {id(builder_of(value)): name for name, value in goal.namespace.items() if is_a(value, "Pregel")}
    taken = Counter(names.values())
    for made in sorted(chosen, key=lambda each: id(each.graph.builder) not in variables):  # A variable keeps its name.
        key, given = id(made.graph.builder), made.graph.name
        taken[name := given if given != _UNNAMED else variables.get(key, "graph")] += 1
        names[key] = name if taken[name] == 1 else f"{name}#{taken[name]}"

    def names_run_by(runnable: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names[key] for key in _builders_in(runnable) if key in names))

    is_assumed = any(each.kind != "variable" for each in assumptions.made)
    for made in chosen:
        graph = None
        with reading(None, Fact.GRAPHS):
            graph = replace(
                _with_shared_pauses(describe_graph(made, names[id(made.graph.builder)], names_run_by), made, loader),
                has_checkpointer=any(each.checkpointer not in (None, False, True) for each in outer.around(made.graph)),
                served=bool(loader.job.served),
                is_assumed=is_assumed,
            )
        yield from [(made, graph)] if graph else []


def _with_shared_pauses(graph: Graph, made: UserGraph, loader: Loader) -> Graph:
    """It stands for all the graphs of its builder, so it has only the breakpoints that they all have."""
    is_alone = made.graph is loader.named
    twins = [each.graph for each in spy.user_graphs.compiled if each.graph.builder is made.graph.builder]

    def shared(pauses: tuple[str, ...], of: Callable[[Any], Any]) -> tuple[str, ...]:
        def is_shared(name: str) -> bool:
            return all(of(each) == "*" or name in of(each) for each in twins if name in each.nodes)

        return tuple(name for name in pauses if is_alone or is_shared(name))

    if made.graph.builder is loader.named:  # A server compiles it anew.
        return replace(graph, pauses_before=(), pauses_after=())
    return replace(
        graph,
        pauses_before=shared(graph.pauses_before, lambda each: each.interrupt_before_nodes),
        pauses_after=shared(graph.pauses_after, lambda each: each.interrupt_after_nodes),
    )


def _outline(made: UserGraph) -> object:
    graph = made.graph
    nodes = [
        (name, *getattr(tool_node_in(spec.runnable), "tools_by_name", ())) for name, spec in graph.builder.nodes.items()
    ]
    nodes += sorted(graph.builder.edges)
    return made.place.sites[0], tuple(nodes), tuple(graph.interrupt_before_nodes), tuple(graph.interrupt_after_nodes)


def _chosen(loader: Loader) -> list[UserGraph]:
    """Of a builder's graphs, the named one, or else the largest with the fewest breakpoints.

    A call chain may repeat one. For a policy none is left out, since its nodes and routers may differ.
    """

    def rank(made: UserGraph) -> tuple[bool, int, int, int]:
        graph = made.graph
        pauses = len([*graph.interrupt_before_nodes, *graph.interrupt_after_nodes])
        return graph is loader.named, len(graph.nodes), -pauses, made.order

    ranked = {id(made.graph.builder): made for made in sorted(spy.user_graphs.compiled, key=rank)}
    latest = dict(sorted(ranked.items(), key=lambda each: each[1].order))
    if not loader.job.has_policy:
        firsts = {_outline(made): made for made in reversed(latest.values())}.values()
        latest = {key: made for key, made in latest.items() if made.order < loader.chains.began or made in firsts}
    if goal.only_named and loader.named is not None:
        wanted = _builders_in(loader.named)
        for key in wanted:
            nodes = latest[key].graph.builder.nodes.values() if key in latest else ()
            wanted += {each for spec in nodes for each in _builders_in(spec.runnable)} - set(wanted)
        return [made for key, made in latest.items() if key in wanted]
    return list(latest.values())


def _builders_in(runnable: Any) -> list[int]:
    return [id(builder_of(each)) for each in graphs_held_by(runnable)]
