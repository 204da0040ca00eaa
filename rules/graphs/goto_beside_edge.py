"""A node chooses where to go and has a static edge too, so both ways are taken.

## Why it matters
`Command(goto=...)` and a router add to a node's edges; they do not replace them. The edge fires whatever was chosen, so
the step that was meant to be skipped still runs, and `goto=END` ends nothing. That holds for a tool's `Command` too.

## Example
```python
def check(state) -> Command[Literal["charge", "ship"]]:
    return Command(goto="ship" if state["paid"] else "charge")


builder.add_edge("check", "charge")
```

## Use instead
Remove the edge, and give each `return` of the node a `goto`.

## When it runs
It is a warning where the two ways compete: the node also names the edge's target as one of its choices, it goes to
`END`, one way leads to the other or back to the node, or an agent hands over. A `goto` to a branch of its own is a
fan-out, and no fault. If the node takes that only sometimes, or computes the target, it may be meant as either, and is
a hint.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit.graphs.code import UNKNOWN
from stacklint.kit.graphs.flow import Exit, Flow, Step, flow_of
from stacklint.kit.graphs.reading import Reading, reading_of
from stacklint.snapshot import Graph, Node
from stacklint.snapshot.graph import END


@rule(Severity.WARNING, supersedes=["join-runs-twice", "parallel-state-conflict"])
def goto_beside_edge(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    flow, reading = flow_of(graph, snapshot), reading_of(graph, snapshot)
    for node in graph.nodes:
        edges = [step for step in flow.steps_from(node.name) if step.is_static]
        static = {edge.target for edge in edges}
        gotos = flow.gotos_of(node)
        routers = [flow.ways_of(router) for router in graph.routers if router.source == node.name]
        for edge in edges:
            rivals = (_left_out(edge, ways, static) for ways in (gotos, *routers))
            if rival := next(filter(None, rivals), None) or _competing(flow, edge, gotos, static):
                yield _finding(graph, edge, rival, is_sure=True)
                break
        else:
            # An agent that hands over has not finished, so the edge for a finished one is not meant.
            is_handoff = bool(edges and reading.handoffs(node))
            for rival in (_occasional(flow, gotos, static) or _computed(reading, node, edges))[:1]:
                yield _finding(graph, edges[0], rival, is_sure=is_handoff and bool(rival.target))


def _left_out(edge: Step, ways: Exit, static: set[str]) -> Step | None:
    """A choice that leaves out the edge's target, where another one names it."""
    named = [step for way in ways for step in way if step.target == edge.target]
    if sent := next((step for step in named if step.is_sent), None):
        return sent
    others = (way for way in ways if named and edge.target not in {step.target for step in way})
    return next((step for way in others for step in way if step.target not in static or len(way) == 1), None)


def _competing(flow: Flow, edge: Step, gotos: Exit, static: set[str]) -> Step | None:
    steps = [step for way in gotos for step in way if step.target not in static]
    if steps and all(step.target == END for step in steps):
        return steps[0]
    closed = {edge.source, *flow.deferred}
    later = flow.reached_from(edge.target, closed, waiting=False).keys() - flow.deferred
    is_choice = len(gotos) > 1
    # A loop that names its own way out does not need the edge for that.
    has_way_out = any(each.target == END or edge.source not in flow.reached_from(each.target) for each in steps)
    for step in (each for each in steps if each.target != END and edge.target not in flow.deferred):
        after = {step.target, *flow.reached_from(step.target, closed, waiting=False)}
        if edge.target in after or (is_choice and ((edge.source in after and not has_way_out) or step.target in later)):
            return step
    return None


def _occasional(flow: Flow, gotos: Exit, static: set[str]) -> list[Step]:
    """Unless the two ways are joined again by a node that waits for both."""
    steps = [step for way in gotos for step in way if step.target not in {*static, END} and not step.is_sent]
    is_open = bool(static) and () in gotos
    return [step for step in steps if is_open and flow.deferred.isdisjoint({*static, *flow.reached_from(step.target)})]


def _computed(reading: Reading, node: Node, edges: list[Step]) -> list[Step]:
    """A `goto` that cannot be read, and of which the node declares nothing either."""
    choices = (choice for result in reading.results(node) for choice in result.choices) if edges else ()
    unread = (each for choice in choices for each in choice if each.constant is UNKNOWN and not each.item.repeats)
    return [] if node.destinations else [Step(node.name, "", each.written.place(), each) for each in unread]


def _finding(graph: Graph, edge: Step, rival: Step, *, is_sure: bool) -> Finding:
    chosen = "`END`" if rival.target == END else f"`{rival.target}`" if rival.target else "a node of its choice"
    message = f"when `{edge.source}` goes to {chosen}, `{edge.target}` runs too"
    if rival.target == edge.target:
        message = f"`{edge.target}` runs for each `Send` of `{edge.source}`, and once more on the whole state"
    choice = rival.chosen.written.place() if rival.chosen else rival.place
    advice = f"remove the edge, and let the choice name `{edge.target}` where it is meant"
    if graph.is_prebuilt:
        advice = "set `return_direct=True` on a tool that ends the run, or go to the parent with `Command.PARENT`"
    return Finding(
        message,
        at=edge.place.labelled("this edge always fires"),
        related=[choice.labelled("this does not replace it")],
        help=advice if is_sure else f"unless both are meant to run, {advice}",
        severity=None if is_sure else Severity.INFO,
        subject=f"{graph.name}.{edge.source}" if is_sure else edge.source,
    )
