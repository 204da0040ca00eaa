"""A subgraph or a node hands back a whole list, which the key's reducer adds to itself.

## Why it matters
`operator.add` puts what a node returns after what the key holds. A subgraph returns its whole state, with the items
that it was given, so each of them is there twice afterwards. So does a node that returns `state`, or
`state["notes"] + [note]`. In a loop the list doubles each time round, and with it the prompt that is made of it.

## Example
```python
class Audit(TypedDict):
    topic: str
    notes: Annotated[list[str], operator.add]


inner = StateGraph(Audit).add_node(inspect).add_edge(START, "inspect").compile()
outer.add_node("inspection", inner)
outer.add_edge("open_case", "inspection")
```

## Use instead
```python
class Topic(TypedDict):
    topic: str


inner = StateGraph(Audit, input_schema=Topic).add_node(inspect).add_edge(START, "inspect").compile()
```
A node returns only the new items. For messages, `add_messages` drops the repeats.

## When it runs
It stays quiet for a reducer that looks at the items, and where nothing shows that the list has items by then: an
earlier node, the input of a call or of an `input_schema`, or an earlier turn that a checkpointer keeps.
"""

import ast
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit.graphs.flow import flow_of
from stacklint.kit.graphs.reading import Reading, reading_of
from stacklint.kit.graphs.writes import Write, concatenates, writes_of, written_before
from stacklint.snapshot import Graph, Node, Place


@rule(Severity.WARNING)
def list_added_twice(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    reading = reading_of(graph, snapshot)
    added = {key.name for key in graph.keys if concatenates(reading, graph, key.name)}
    for node in graph.nodes if added else ():
        repeated = {each.key: each for each in reversed(writes_of(reading, node)) if each.key in added and each.has_old}
        for write in repeated.values():
            if _is_given(reading, node, write.key) and (filled := _filled_at(reading, node, write.key)) is not None:
                yield _finding(graph, node, write, filled)


def _is_given(reading: Reading, node: Node, key: str) -> bool:
    """A `Send` gives a node only what it names."""
    flow = flow_of(reading.graph, reading.snapshot)
    steps = [step for name in flow.exits for step in flow.steps_from(name) if step.target == node.name]
    if any(edge.target == node.name for edge in reading.graph.edges):
        return True
    for payload in (step.chosen.payload if step.chosen else None for step in steps):
        if payload is None:
            return True
        given = [each.value for each in payload.entries() if each.key == key]
        has_state = any(isinstance(part.node, ast.arg) for part in payload.parts())
        if any(key in ast.unparse(each.node) for each in given) or (has_state and not given):
            return True
    return False


def _filled_at(reading: Reading, node: Node, key: str) -> list[Place] | None:
    """Where the key gets items before the node runs. None if nothing shows that it does."""
    graph = reading.graph
    if earlier := written_before(reading, node).get(key):
        return [earlier.place.labelled("it has items from here")]
    for given in (each for call in reading.runs if (each := call.argument("input", 0))):
        for entry in (each for each in given.entries() if each.key == key and key in graph.input_keys):
            if any(getattr(origin.node, "elts", None) for origin in entry.value.origins()):
                return [entry.written.place("it has items from here")]
    is_kept = graph.has_checkpointer and any(
        each.key == key and each.is_new for one in graph.nodes for each in writes_of(reading, one)
    )
    is_nested = any(graph.name in one.runs for other in reading.snapshot.graphs for one in other.nodes)
    is_input = key in graph.input_keys and (key == "messages" or len(graph.input_keys) < len(graph.output_keys))
    return [] if is_input or (is_kept and not is_nested) else None


def _finding(graph: Graph, node: Node, write: Write, filled: list[Place]) -> Finding:
    key = write.key
    advice = f"return only the new items of `{key}`" + ("" if write.is_new else ", and not the whole state")
    if write.through and node.kind == "graph":
        advice = f"leave `{key}` out of the subgraph's `input_schema`, or use a reducer that drops repeats"
    return Finding(
        f"`{node.name}` hands back all of `{key}`, and the reducer adds it to what is there",
        at=write.place.labelled("a graph's result holds its input too" if write.through else "the old items too"),
        related=[
            *([graph.schema.member(key).labelled("its reducer keeps repeats")] if graph.schema else []),
            *(place for place in filled if place.sites != write.place.sites),
        ],
        notes=["each earlier item is then there twice"],
        help=advice + ("; or make its reducer `add_messages`" if key.endswith("messages") else ""),
        subject=f"{graph.name}.{key}",
    )
