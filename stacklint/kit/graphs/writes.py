"""Which keys of the state a node writes, be it by name or by handing back what it was given."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stacklint.kit.graphs.code import Code, items_of
from stacklint.kit.graphs.flow import flow_of
from stacklint.kit.graphs.reading import Reading, reading_of
from stacklint.kit.graphs.results import Result, Update, update_of
from stacklint.snapshot import Agent, Graph, Node, Place
from stacklint.syntax.mappings import Entry
from stacklint.syntax.values import Value


@dataclass(frozen=True)
class Write:
    key: str
    place: Place
    is_new: bool = True
    """Some code gives it a value. Otherwise it is only handed back, and so is written only if it has a value."""
    has_old: bool = False
    """It holds all that the key held before."""
    is_always: bool = True
    """Whenever the node ends without an error."""
    through: Graph | Agent | None = None
    """The graph or agent that hands it back."""


def writes_of(reading: Reading, node: Node) -> list[Write]:
    kept: dict[str, list[Write]] = vars(reading).setdefault("_graph_writes", {})
    if node.name not in kept:
        kept[node.name] = []  # A graph may run itself.
        kept[node.name] = [each for each in _writes(reading, node) if reading.graph.key(each.key)]
    return kept[node.name]


def _writes(reading: Reading, node: Node) -> Iterator[Write]:
    if node.kind == "graph":
        for inner in reading.inner(node)[:1]:
            given = set(node.input_keys)
            yield from _handed_back(reading, inner, node.place, given, node.output_keys)
        handed_over = (each for result in reading.handoffs(node) for each in _in_update(reading, node, result))
        for each in handed_over:
            yield replace(each, has_old=each.has_old and each.key in node.input_keys, is_always=False)
        return
    results = [each for each in reading.own_results(node) if not each.is_for_parent]
    by_result = [(result, list(_in_update(reading, node, result))) for result in results]
    usual = [{each.key for each in own if each.is_always} for result, own in by_result if not result.is_on_error]
    always = set.intersection(*usual) if usual and node.kind == "function" else set()
    yield from (replace(each, is_always=each.key in always) for _, own in by_result for each in own)


def _in_update(reading: Reading, node: Node, result: Result) -> Iterator[Write]:
    code, update = result.code, result.update
    for entry in update.entries:
        if entry.key:
            has_old, through = _holds_old(reading, node, code, entry.value, entry.key)
            is_new = not _is_empty(entry.value)
            yield Write(entry.key, entry.written.place(), is_new, has_old, not _is_conditional(entry), through)
    named = {entry.key for entry in update.entries} | (_removed_keys(code) if update.bases else set())
    for base in update.bases:
        place = _returned(result).place()
        if code.is_state(base):
            yield from (Write(key, place, is_new=False, has_old=True) for key in node.input_keys if key not in named)
        elif inner := reading.run_by(base, node):
            yield from (each for each in _from_run(reading, node, code, base, inner) if each.key not in named)


def _removed_keys(code: Code) -> set[str | None]:
    keys = set()
    for value in code.body.walk():
        match value.node:
            case ast.Subscript(slice=key, ctx=ast.Del()) | ast.Call(func=ast.Attribute(attr="pop"), args=[key, *_]):
                keys.add(code.text_of(value.at(key)))
    return keys


def _returned(result: Result) -> Value:
    """The `return` behind a result, which for a whole state is written nowhere else."""
    returning = (each for each in result.code.body.returned if any(o.node is result.at.node for o in each.origins()))
    return next(returning, result.at)


def _from_run(reading: Reading, node: Node, code: Code, call: Value, inner: Graph | Agent) -> Iterator[Write]:
    argument = call.argument("input", 0)
    update = update_of(code, argument) if argument else Update()
    given = set(node.input_keys) if any(map(code.is_state, update.bases)) else set()
    given -= {entry.key for entry in update.entries}
    given |= {each.key for each in update.entries if each.key and _is_from_state(code, each.value, each.key)}
    taken, output = (inner.input_keys, inner.output_keys) if isinstance(inner, Graph) else (inner.state_keys,) * 2
    if chosen := call.argument("output_keys"):
        output = tuple(key for key in output if any(key in each.strings() for each in chosen.dependencies()))
    return _handed_back(reading, inner, call.place(), given & set(taken), output)


def _handed_back(
    reading: Reading, inner: Graph | Agent, place: Place, given: set[str], output: tuple[str, ...]
) -> Iterator[Write]:
    is_agent = isinstance(inner, Agent) or inner.is_prebuilt
    own = reading_of(inner, reading.snapshot) if isinstance(inner, Graph) else None
    nodes = own.graph.nodes if own else ()
    inside = [each for node in nodes if own for each in writes_of(own, node)]
    is_read = is_agent or all(own and (node.name in own.code or node.kind in ("graph", "tools")) for node in nodes)
    for key in output:
        writes = [each for each in inside if each.key == key]
        is_new = any(each.is_new for each in writes) or (is_agent and key == "messages")
        channel = own.graph.key(key) if own else None
        if channel and channel.reducer:
            is_kept = channel.reducer == "add_messages" or concatenates(reading, inner, key)
        else:
            is_kept = is_read and all(each.has_old for each in writes)
        if is_new or key in given:
            is_always = key in given or is_agent or any(each.is_always for each in writes)
            yield Write(key, place, is_new, key in given and is_kept, is_always, inner)


def concatenates(reading: Reading, graph: Graph | Agent, name: str) -> bool:
    """Whether the key's reducer puts the new items after the old ones, and does nothing else."""
    key = graph.key(name) if isinstance(graph, Graph) else None
    if key is None or key.reducer_function is None:
        return key is not None and key.reducer in ("operator.add", "operator.concat", "operator.iadd")
    body = reading.project.body_of(key.reducer_function)
    sums = [items_of(origin) for each in (body.returned if body else ()) for origin in each.origins()]
    parts = [[item for item in items if not _is_empty(item.value)] for items in sums if items]
    lists = [{item.value.node for item in items if isinstance(item.value.node, ast.arg)} for items in parts]
    is_plain = all(isinstance(item.value.node, ast.arg | ast.Name) for items in parts for item in items)
    # One that looks at the items, or at how many there are, may leave some out.
    nodes = [node for node in (body.nodes if body else ()) if not _is_test_for_none(node)]
    looks = any(isinstance(node, ast.For | ast.comprehension | ast.Compare | ast.Subscript) for node in nodes)
    calls = {body.at(node).called() for node in nodes if body and isinstance(node, ast.Call)}
    return is_plain and not looks and calls <= {"list", "isinstance"} and any(len(each) == 2 for each in lists)


def _is_test_for_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot)


def _holds_old(reading: Reading, node: Node, code: Code, value: Value, key: str) -> tuple[bool, Graph | Agent | None]:
    if _is_from_state(code, value, key):
        return True, None
    for owner, name in filter(None, map(code.lookup, _lists_in(value))):
        for call in owner.origins() if name == key else ():
            inner = reading.run_by(call, node)
            if inner and any(each.key == key and each.has_old for each in _from_run(reading, node, code, call, inner)):
                return True, inner
    return False, None


def _is_from_state(code: Code, value: Value, key: str) -> bool:
    """Whether it holds the whole list that the state had under a key."""
    stored = (each for assigned in code.stores.get(key, ()) for each in [_lists_in(assigned)])
    return all(any(code.key_read(each) == key for each in lists) for lists in (_lists_in(value), *stored))


def _lists_in(value: Value) -> list[Value]:
    """The lists that it is, or that are part of it whole."""
    found = []
    for origin in value.origins():
        items = items_of(origin)
        found += [origin] if items is None else [item.value for item in items if item.is_spread]
    return found


def _is_empty(value: Value) -> bool:
    return all(isinstance(each.node, ast.List) and not items_of(each) for each in value.origins())


def _is_conditional(entry: Entry) -> bool:
    """It is set on the dict afterwards, and only on some paths."""
    is_set_later = entry.owner.node not in entry.written.ancestors()
    return is_set_later and any(isinstance(above, ast.If | ast.ExceptHandler) for above in entry.written.ancestors())


def written_before(reading: Reading, node: Node) -> dict[str, Write]:
    earlier = flow_of(reading.graph, reading.snapshot).before(node.name)
    return {each.key: each for one in reversed(earlier) for each in writes_of(reading, one) if each.is_new}


def keys_read(reading: Reading, node: Node) -> set[str]:
    """By the node's own code, or by that of a graph that it runs."""
    inner = (reading_of(each, reading.snapshot) for each in reading.inner(node) if isinstance(each, Graph))
    codes = [*filter(None, [reading.code.get(node.name)]), *(code for each in inner for code in each.code.values())]
    return {key for code in codes for key in code.reads}
