"""A subagent that is a graph of the user's own, with an agent as one of its nodes."""

import functools
from collections.abc import Callable
from typing import Any

from langgraph.graph import START

from stacklint.worker.describe.graph import error_handler_of
from stacklint.worker.probe.proof.hooks import understood
from stacklint.worker.probe.proof.inputs import Inputs
from stacklint.worker.probe.proof.reachable import graphs_held_by
from stacklint.worker.probe.proof.root_code import RootCode
from stacklint.worker.probe.proof.values import Unknown
from stacklint.worker.spy.nesting import functions_of
from stacklint.worker.spy.tree import LiveAgent, builder_of


def is_behind_a_pause(run: RootCode, agent: LiveAgent, new_inputs: Callable[[], Inputs]) -> bool:
    """Every way from the start of the user's graph to the agent's node passes a breakpoint or a node that asks."""
    assert agent.parent
    graphs = graphs_held_by(agent.parent.declared.get("runnable"))
    if len(graphs) != 1 or builder_of(graph := graphs[0]) is None or agent.graph is None:
        return False
    builder, nodes = graph.builder, graph.builder.nodes
    pending, seen = [START], {START}
    for name in pending:
        if name != START:
            if graph.interrupt_before_nodes == "*" or name in graph.interrupt_before_nodes:
                continue
            if graphs_held_by(nodes[name].runnable) or not functions_of(nodes[name].runnable):
                return False
            if (handler := error_handler_of(nodes[name])) and handler not in seen:  # It may fail before it asks.
                pending.append(handler)
                seen.add(handler)
            if nodes[name].cache_policy is None and _always_asks(new_inputs, nodes[name].runnable):
                continue
        if any(graphs_held_by(branch.path) for branch in builder.branches[name].values()):
            return False
        if name != START:
            if name in graph.interrupt_after_nodes:
                continue
            if not run.code_of(nodes[name].runnable).words.isdisjoint(("Command", "invoke", "ainvoke")):
                return False
        following = {end for start, end in builder.edges if start == name}
        following |= {end for starts, end in builder.waiting_edges if name in starts}
        for branch in builder.branches.get(name, {}).values():
            following |= set(branch.ends.values() if branch.ends and "Send" not in run.code.words else nodes)
        pending += sorted(following & nodes.keys() - seen)
        seen |= following
    return True


def _always_asks(new_inputs: Callable[[], Inputs], node: Any) -> bool:
    def asks(function: Any) -> bool:
        ends = new_inputs().endings(function, [], {"**": Unknown("the state")})
        return bool(ends) and all(end.has_asked for end in ends)

    return all(understood(functools.partial(asks, each), lambda _: False) for each in functions_of(node))
