"""A node runs twice, since parallel branches of uneven length lead to it by separate edges.

## Why it matters
A node runs in the step after any of its edges fires; it does not wait for the others. If one branch is longer, the
node runs once on half of the results and again on all of them, and so does everything after it. A model is paid twice,
and a list with a reducer gets both answers.

## Example
```python
builder.add_edge(START, "get_prices")
builder.add_edge(START, "get_news")
builder.add_edge("get_news", "clean_news")
builder.add_edge("get_prices", "write")
builder.add_edge("clean_news", "write")
```

## Use instead
```python
builder.add_edge(["get_prices", "clean_news"], "write")
```
Where a router or a `Send` leads to the node, add it with `defer=True`.

## When it runs
It stays quiet for branches that exclude each other, for a loop that comes back to the node, and where the short branch
goes on only after a look at what the long one writes. It is skipped if the node can return nothing, since that may be
how it waits.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import counted
from stacklint.kit.graphs.code import code_behind
from stacklint.kit.graphs.flow import Branch, Flow, Step, flow_of
from stacklint.kit.graphs.reading import reading_of
from stacklint.kit.graphs.writes import writes_of
from stacklint.snapshot import Graph, Node
from stacklint.snapshot.graph import START


@rule(Severity.WARNING)
def join_runs_twice(graph: Graph, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    flow, reported = flow_of(graph, snapshot), set[tuple[str, str]]()
    for pair in flow.side_by_side:
        for short, long in (pair, pair[::-1]):
            fork, node = short.steps[0].source, graph.node(short.node)
            # What follows a node that runs twice does so too.
            if node is None or any(step.target == name for step in short.steps for name, _ in reported):
                continue
            if (late := _late_step(flow, short, long)) and _both_arrive(graph, snapshot, short, long):
                reported.add((node.name, fork))
                yield from _verdict(graph, snapshot, node, short, late)


def _late_step(flow: Flow, short: Branch, long: Branch) -> Step | None:
    """The step by which the long branch gets to the node that the short one is at."""
    if short.node == long.node or short.steps[-1].is_sent:
        return None
    fork = short.steps[0].source
    # A way through what follows the node is a loop.
    after = flow.reached_from(short.node, {long.node, fork}).keys() - {long.node}
    closed = {*after, *flow.deferred, fork, *(step.target for step in short.steps)}
    late = flow.reached_from(long.node, closed).get(short.node)
    return late if late and not late.is_sent and late.source != short.steps[-1].source else None


def _both_arrive(graph: Graph, snapshot: Snapshot, short: Branch, long: Branch) -> bool:
    """Two choices may exclude each other, and the short branch may go on only once the long one is done."""
    flow, reading = flow_of(graph, snapshot), reading_of(graph, snapshot)
    if flow.always_leads(short.steps[0].target, short.node):
        return True
    if not flow.always_leads(long.steps[0].target, short.node):
        return False
    own = {step.source for step in short.steps[1:]}
    routers = [code_behind(each, snapshot) for each in graph.routers if each.source in own]
    deciders = routers or [reading.code.get(name) for name in own]
    later = {*(step.target for step in long.steps), *flow.reached_from(long.node, {short.node})} - {short.node}
    written = {each.key for node in graph.nodes if node.name in later for each in writes_of(reading, node)}
    return all(code is not None and code.reads and written.isdisjoint(code.reads) for code in deciders)


def _verdict(graph: Graph, snapshot: Snapshot, node: Node, short: Branch, late: Step) -> Iterator[Finding | Unsure]:
    results = reading_of(graph, snapshot).own_results(node) if node.kind == "function" else []
    idle = [each for each in results if each.update.is_empty and not each.goto and not each.is_on_error]
    goes_on = any(step.is_static for step in flow_of(graph, snapshot).steps_from(node.name))
    is_routed = any(router.source == node.name for router in graph.routers)
    if idle and (len(idle) < len(results) or (is_routed and not goes_on)):
        yield Unsure(f"`{node.name}` runs twice, and may do nothing the first time", at=node.place)
        return
    early, fork = short.steps[-1], short.steps[0].source
    advice = f"add `{node.name}` with `defer=True`, so that it waits for all branches"
    if early.is_static and late.is_static and early.source == fork:
        advice = f"remove this edge, since `{late.source}` leads there; or {advice}"
    elif early.is_static and late.is_static:
        advice = f'join them in one edge, `add_edge(["{early.source}", "{late.source}"], "{node.name}")`; or {advice}'
    start = "the start" if fork == START else f"`{fork}`"
    yield Finding(
        f"`{node.name}` runs twice, since two branches of uneven length lead to it",
        at=early.place.labelled(f"this runs it {counted(len(short.steps), 'step')} after {start}"),
        related=[late.place.labelled(f"and this runs it again, after `{late.source}`")],
        notes=[f"the branches run side by side from {start}"],
        help=advice,
        subject=f"{graph.name}.{fork}",
    )
