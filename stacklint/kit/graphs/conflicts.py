"""`parallel-state-conflict` in a graph: two nodes of one step write a key that has no reducer."""

import ast
from collections.abc import Iterator

from stacklint.kit.declaring import Finding, Unsure
from stacklint.kit.graphs.flow import Branch, flow_of
from stacklint.kit.graphs.reading import Reading, reading_of
from stacklint.kit.graphs.writes import Write, keys_read, writes_of, written_before
from stacklint.snapshot import Graph, Node, Snapshot
from stacklint.snapshot.graph import START
from stacklint.wording import listed


def parallel_writes(graph: Graph, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    reading, reported = reading_of(graph, snapshot), set[str]()
    doubts = {}
    for one, other in flow_of(graph, snapshot).side_by_side:
        nodes = [node for name in (one.node, other.node) if (node := graph.node(name))]
        first, second = (_writes(reading, branch, nodes) for branch in (one, other))
        keys = [key for key in first if key in second and key not in reported]
        has_two_choices = one.has_choice and other.has_choice
        sure = [key for key in keys if (first[key].is_always or second[key].is_always) and not has_two_choices]
        if sure:
            reported.update(sure)
            sure.sort(key=lambda key: first[key].is_new or second[key].is_new)
            yield _finding(graph, one, other, sure, first[sure[0]], second[sure[0]])
        for key in keys:
            doubts[key] = Unsure(f"two nodes of one step may both write `{key}`", at=first[key].place)
    yield from (doubt for key, doubt in doubts.items() if key not in reported)


def _writes(reading: Reading, branch: Branch, both: list[Node]) -> dict[str, Write]:
    node, graph = reading.graph.node(branch.node), reading.graph
    single = {key.name for key in graph.keys if not key.reducer}
    writes = [each for each in writes_of(reading, node) if each.key in single] if node else []
    handed_back = any(each.has_old and not each.is_new for each in writes) or any(each.through for each in writes)
    held = _held(reading, branch, both) if handed_back else set()
    return {each.key: each for each in reversed(writes) if each.is_new or each.key in held or not _is_echo(each)}


def _is_echo(write: Write) -> bool:
    return write.has_old or write.through is not None


def _held(reading: Reading, branch: Branch, both: list[Node]) -> set[str]:
    """The keys that have a value when the branch's last node starts."""
    chosen = branch.steps[-1].chosen
    if chosen and chosen.payload:
        named = {entry.key for entry in chosen.payload.entries() if entry.key}
        if all(isinstance(part.node, ast.Dict) for part in chosen.payload.parts()):
            return named
    else:
        named = set()
    graph = reading.graph
    written = {each.key for node in graph.nodes for each in writes_of(reading, node) if each.is_new}
    inputs = {key for node in graph.nodes for key in keys_read(reading, node)} & set(graph.input_keys) - written
    inputs |= {
        entry.key
        for call in reading.runs
        if (given := call.argument("input", 0))
        for entry in given.entries()
        if entry.key
    }
    codes = (code for node in both if (code := reading.code.get(node.name)))
    needed = {key for code in codes for key, read in code.reads.items() if not isinstance(read.node, ast.Call)}
    return named | inputs | needed | {key for node in both for key in written_before(reading, node)}


def _finding(graph: Graph, one: Branch, other: Branch, keys: list[str], first: Write, second: Write) -> Finding:
    fork = one.steps[0].source
    who = f"several `Send`s run `{one.node}` in one step, and each writes"
    if one.node != other.node:
        who = f"`{one.node}` and `{other.node}` run in one step, and both write"
    first, second = sorted((first, second), key=lambda each: each.is_new)
    if first.through and not first.is_new:
        label, advice = "it hands back all of its state", "give it an `output_schema` with only the keys that it makes"
    elif not first.is_new and first.has_old:
        label, advice = "this writes every key of the state", "return only the keys that the node changes"
    else:
        label = "one write"
        advice = "give it a reducer, as in `Annotated[list[str], operator.add]`, or give each node a key of its own"
    start = "the start" if fork == START else f"`{fork}`"
    return Finding(
        f"{who} {listed(keys)}, which {'has' if len(keys) == 1 else 'have'} no reducer",
        at=first.place.labelled(label),
        related=[
            *([second.place.labelled("the other write")] if second.place != first.place else []),
            other.steps[0].place.labelled(f"the run forks at {start}"),
            *([graph.schema.member(keys[0]).labelled("it takes one value in a step")] if graph.schema else []),
        ],
        notes=["the second write raises `InvalidUpdateError`"],
        help=advice,
        subject=f"{graph.name}.{fork}",
    )
