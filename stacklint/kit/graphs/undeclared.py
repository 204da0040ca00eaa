"""`state-key-undeclared` in a graph: a node returns a key that none of its schemas has."""

import ast
import difflib
from collections.abc import Iterator

from stacklint.kit.code.search import occurrences
from stacklint.kit.declaring import Finding, Severity, Unsure
from stacklint.kit.graphs.code import code_behind
from stacklint.kit.graphs.reading import Reading, is_added_elsewhere, reading_of, readings_in
from stacklint.kit.graphs.results import Result
from stacklint.snapshot import Graph, Node, Snapshot
from stacklint.syntax.mappings import Entry
from stacklint.syntax.values import Value

_TYPO_SIMILARITY = 0.8
"""The one key of a state that is no class, but a list or a dict."""


def undeclared_keys(graph: Graph, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    reading, declared = reading_of(graph, snapshot), _declared(graph)
    for node in () if graph.takes_any_key else graph.nodes:
        dropped = {
            entry.key: (result, entry)
            for result in reversed(reading.results(node))
            for entry in reversed(result.update.entries)
            if entry.key and entry.key not in declared
        }
        for key, (result, entry) in dropped.items():
            reads = [each for each in occurrences(snapshot, key) if _is_read(each)]
            own = {body.node for body in result.code.body.with_helpers}
            outside = [each for each in reads if each.body.node not in own]
            is_scratch = not outside and any(map(result.code.is_state, entry.owner.origins())) and bool(reads)
            if (
                is_scratch
                or _is_sifted(result, key)
                or _has_a_home(entry, snapshot)
                or _is_routed_on(reading, node, key)
            ):
                continue
            if is_added_elsewhere(node, snapshot):
                yield Unsure(f"another graph runs `{node.name}` too, and may have `{key}`", at=entry.written.place())
            else:
                yield _finding(graph, node, key, entry, _state_read(key, snapshot), is_read=bool(reads))


def _declared(graph: Graph) -> set[str]:
    return {
        *(key.name for key in graph.keys),
        *(key for node in graph.nodes if node.kind != "graph" for key in node.input_keys),
    }


def _is_read(mention: Value) -> bool:
    match mention.node, mention.parent:
        case (ast.Attribute(ctx=ast.Load()), _) | (ast.Constant(), ast.Subscript(ctx=ast.Load()) | ast.Compare()):
            return True
        case ast.Constant(), ast.Call(func=ast.Attribute(attr="get" | "pop") | ast.Name(id="getattr")):
            return True
    return False


def _is_sifted(result: Result, key: str) -> bool:
    """A helper's dict with this key is one that the node looks at, and may well not return."""
    if result.at.body.node is result.code.body.node:
        return False
    for value in result.code.body.walk():
        owner, name = result.code.lookup(value) or (None, None)
        if isinstance(value.node, ast.Compare) and value.at(value.node.left).strings() == [key]:
            owner, name = value.at(value.node.comparators[0]), key
        is_tested = name == key and any(isinstance(above, ast.If) for above in value.ancestors())
        if owner and is_tested and any(origin.node is result.at.node for origin in owner.origins()):
            return True
    return False


def _has_a_home(entry: Entry, snapshot: Snapshot) -> bool:
    """The same code serves a graph or an agent that has the key."""
    for reading in (each for each in readings_in(snapshot) if entry.key in _declared(each.graph)):
        results = (result for node in reading.graph.nodes for result in reading.results(node))
        if any(each.written.node is entry.written.node for result in results for each in result.update.entries):
            return True
    names = {getattr(body.node, "name", None) for body in entry.written.body.call_stack}
    agents = (agent for root in snapshot.roots for agent in root.walk() if entry.key in agent.state_keys)
    return any(tool.code_name in names for agent in agents for tool in agent.user_tools if tool.code_name)


def _is_routed_on(reading: Reading, node: Node, key: str) -> bool:
    """A router gets what its node has returned, unless it is annotated with a class of state."""
    for router in (each for each in reading.graph.routers if each.source == node.name and each.function):
        code = code_behind(router, reading.snapshot)
        if code is None or (key in code.reads and not router.has_own_schema):
            return True
    return False


def _state_read(key: str, snapshot: Snapshot) -> Value | None:
    for reading in readings_in(snapshot):
        routers = filter(None, (code_behind(router, snapshot) for router in reading.graph.routers))
        if code := next((each for each in (*reading.code.values(), *routers) if key in each.reads), None):
            return code.reads[key]
    return None


def _finding(graph: Graph, node: Node, key: str, entry: Entry, read: Value | None, *, is_read: bool) -> Finding:
    typos = difflib.get_close_matches(key, [each.name for each in graph.keys], n=1, cutoff=_TYPO_SIMILARITY)
    advice = f"declare `{key}` in the class of the state"
    return Finding(
        f"`{node.name}` updates `{key}`, which is not in the graph's state",
        at=entry.written.place("this is dropped"),
        related=[
            *([graph.schema.labelled("the state does not declare it")] if graph.schema else []),
            *(read.related_to(entry.written, "so this does not get it") if read else ()),
        ],
        help=f"use `{typos[0]}`, if that is what you meant; otherwise {advice}" if typos else advice,
        severity=None if is_read or typos else Severity.WARNING,
        subject=f"{graph.name}.{key}",
    )
