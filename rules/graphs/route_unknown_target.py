"""A router, a `goto` or a `Send` names a target that its path map or the graph does not have.

## Why it matters
LangGraph checks what is declared, and not what the code returns. A result that the path map lacks raises `KeyError`,
but only once that branch is taken. A list of targets and a `Literal` annotation count as a map. Without a map, and for
`goto` and `Send`, an unknown name is only logged: the branch ends, and the run looks finished.

## Example
```python
builder.add_conditional_edges("cook", tools_condition, {"lookup": "lookup", END: END})
```

## Use instead
```python
builder.add_conditional_edges("cook", tools_condition, {"tools": "lookup", END: END})
```

## When it runs
It reads constants, members of enums, tables, helpers and the `Literal` of a structured output, or else the router's
own. It stays quiet for a branch that may be dead here: one of a function that is also used where the target exists, and
one of `tools_condition` that the node's request rules out. It is skipped where a setting decides whether the target is
added or returned. A router whose last `if` has no `else` is a warning, if it has no other result or if the model need
not call a tool.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value, last_name, listed, nearest
from stacklint.kit.graphs.code import UNKNOWN, Code, code_behind
from stacklint.kit.graphs.flow import path_map
from stacklint.kit.graphs.history import MESSAGES, needs_a_call
from stacklint.kit.graphs.reading import Reading, is_added_elsewhere, reading_of, readings_in
from stacklint.kit.graphs.results import Target, choices_of
from stacklint.snapshot import Graph, Place
from stacklint.snapshot.graph import END, START, Router

_TOOLS = "tools"


@dataclass(frozen=True)
class _Route:
    source: str
    result: object
    known: tuple[object, ...]
    """The results that lead somewhere."""
    router: Router | None = None
    code: Code | None = None
    written: Value | None = None
    is_mapped: bool = False


@rule(Severity.ERROR)
def route_unknown_target(graph: Graph, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    reading = reading_of(graph, snapshot)
    lost = {(each.source, each.result): each for each in _routes(reading) if each.result not in each.known}
    everywhere = [each for other in readings_in(snapshot) for each in _routes(other)] if lost else []
    served = {(each.written.node, each.result) for each in everywhere if each.written and each.result in each.known}
    for route in lost.values():
        if route.written and (route.written.node, route.result) in served and not _is_live_everywhere(graph, route):
            continue
        if _may_be_dead(reading, route):
            place = route.written.place() if route.written else graph.place
            yield Unsure(f"whether {_source(route)} can lead to {_shown(route.result)} here is not known", at=place)
        else:
            yield _finding(graph, route)


def _routes(reading: Reading) -> Iterator[_Route]:
    graph = reading.graph
    names = (*(node.name for node in graph.nodes), END)
    for router in graph.routers:
        code, results = code_behind(router, reading.snapshot), path_map(router)
        for target in _returned(reading, router, code) if code else ():
            is_mapped = results is not None and target.payload is None
            known = tuple(results or ()) if is_mapped else names
            yield _Route(router.source, target.constant, known, router, code, target.written, is_mapped)
        if code and (end := _open_end(graph, router, code)):
            yield _Route(router.source, None, tuple(results or names), router, code, end, results is not None)
        if results and code and _is_opaque(code) and _is_used_once(router, reading.snapshot):
            yield from (_Route(router.source, each, tuple(results), router, is_mapped=True) for each in router.declared)
        if results and _is_tools_condition(router, code):
            live = _live_results(graph, router)
            yield from (_Route(router.source, each, tuple(results), router, is_mapped=True) for each in live)
    for node in graph.nodes:
        for result in (each for each in reading.results(node) if each.goto):
            for target in _targets(result.code, result.goto):
                if target.constant:
                    yield _Route(node.name, target.constant, names, code=result.code, written=target.written)


def _targets(code: Code, value: Value | None) -> list[Target]:
    choices = choices_of(code, value, certain=True) if value else []
    known = (each for choice in choices for each in choice if each.constant is not UNKNOWN)
    known = (each for each in known if each.constant or not (value and _has_fallback(value)))
    return [
        each
        for each in known
        if each.written.is_reached() and not (_is_tested_for(code, each) or _is_passed_over(each))
    ]


def _is_tested_for(code: Code, target: Target) -> bool:
    """It comes from a table or a schema, and the code compares such a value before it returns one."""
    if isinstance(target.item.value.node, ast.Constant):
        return False
    reply = getattr(target.item.value.node, "value", None)
    tests = (above.test for above in target.item.value.ancestors() if isinstance(above, ast.If | ast.IfExp))
    fields = (node for test in tests for node in ast.walk(test) if isinstance(node, ast.Attribute | ast.Subscript))
    if isinstance(reply, ast.Name) and any(last_name(each.value) == reply.id for each in fields):
        return True  # Another field of the same reply says whether this one counts.
    subjects = (each.at(node) for each in code.body.walk() for node in _compared_in(each.node))
    outcomes = ([constant for constant, _ in code.constants_of(each)] for each in subjects)
    return any(len(each) > 1 and target.constant in each for each in outcomes)


def _compared_in(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq(), *_], comparators=others):
            return [left, *others]
        case ast.Compare(left=subject) | ast.Match(subject=subject):
            return [subject]
        case ast.Call(func=ast.Attribute(attr="get"), args=[key, _]):
            return [key]
    return []


def _has_fallback(value: Value) -> bool:
    match value.node:
        case ast.BoolOp(op=ast.Or(), values=[*_, last]):
            return not isinstance(last, ast.Constant) or bool(last.value)
    return False


def _is_passed_over(target: Target) -> bool:
    """Before its last operand, `or` returns nothing false, and `and` nothing true."""
    steps = pairwise((target.written.node, *target.written.ancestors()))
    operators = (above.op for inner, above in steps if isinstance(above, ast.BoolOp) and inner is not above.values[-1])
    return any(isinstance(each, ast.And) == bool(target.constant) for each in operators)


def _open_end(graph: Graph, router: Router, code: Code) -> Value | None:
    """A last `if` without `else`, whose test can fail. Any other may always hold, for reasons that are not seen."""
    node, returned = graph.node(router.source), code.body.returned
    request = node.agent.request if node and node.agent else None
    if all(map(needs_a_call, returned)):
        can_fail = request is not None and not request.forces_tool
    else:  # Otherwise it would have nothing to choose.
        can_fail = len(returned) == 1 and len(_targets(code, returned[0])) == 1
    ends = code.body.empty_exits() if returned and can_fail else ()
    return next((end.at(end.node.test) for end in ends if isinstance(end.node, ast.If)), None)


def _is_opaque(code: Code) -> bool:
    """It names none of its results and tests nothing, so only its annotation tells them."""
    is_straight = not any(isinstance(node, ast.If | ast.IfExp | ast.Match) for node in code.body.nodes)
    return is_straight and not any(_targets(code, each) for each in code.body.returned)


def _is_used_once(router: Router, snapshot: Snapshot) -> bool:
    return sum(each.function == router.function for graph in snapshot.graphs for each in graph.routers) == 1


def _returned(reading: Reading, router: Router, code: Code) -> Iterator[Target]:
    """If it only passes on a key of the state, then what its node writes there."""
    returned, node = code.body.returned, reading.graph.node(router.source)
    yield from (target for each in returned for target in _targets(code, each))
    key = code.key_read(returned[0]) if len(returned) == 1 and _is_opaque(code) else None
    channel = reading.graph.key(key) if key else None
    for result in reading.own_results(node) if node and channel and not channel.reducer else ():
        for entry in (each for each in result.update.entries if each.key == key):
            yield from _targets(result.code, entry.value)


def _is_tools_condition(router: Router, code: Code | None) -> bool:
    if code is None:
        return router.name.startswith("langgraph.prebuilt") and router.name.endswith(".tools_condition")
    return [origin.called() for each in code.body.returned for origin in each.origins()] == ["tools_condition"]


def _live_results(graph: Graph, router: Router) -> Iterator[str]:
    node = graph.node(router.source)
    request = node.agent.request if node and node.agent else None
    leads_to_tools = any(each.kind == "tools" and each.name in graph.targets_of(router) for each in graph.nodes)
    if leads_to_tools or (request and request.tools):
        yield _TOOLS
    if (request and not request.forces_tool) or (leads_to_tools and len(router.targets or ()) > 1 and not request):
        yield END


def _is_live_everywhere(graph: Graph, route: _Route) -> bool:
    """A router that looks only at what a message says cannot tell which node it follows."""
    code, node = route.code, graph.node(route.source)
    if not (route.is_mapped and code and route.written and node and node.agent) or route.result == route.source:
        return False
    is_blind = code.reads.keys() == {MESSAGES} and not any(last_name(each.node) == "name" for each in code.body.walk())
    has_tools = bool(node.agent.request and node.agent.request.tools)
    return is_blind and (has_tools or not needs_a_call(route.written))


def _may_be_dead(reading: Reading, route: _Route) -> bool:
    graph, node = reading.graph, reading.graph.node(route.source)
    if graph.is_assumed and not route.is_mapped and _may_add_more(reading):
        return True
    if route.router is None and node and is_added_elsewhere(node, reading.snapshot):
        return True
    if route.router and route.written and route.result == END and not _is_used_once(route.router, reading.snapshot):
        written = (
            {entry.key for result in reading.own_results(node) for entry in result.update.entries} if node else set()
        )
        if route.code and not written.isdisjoint(route.code.reads.keys() - {MESSAGES}):
            return True  # The fallback of a shared router, after a node that sets what it goes by.
    tests = _tests_around(route.written) if route.written else ()
    return _is_added_on_a_condition(reading, route) or any(_is_setting(each, route.code) for each in tests)


def _may_add_more(reading: Reading) -> bool:
    """Some `add_node` did not run, or is in a loop that a made-up value may have left short."""
    ran = {
        (site.path, site.end) for graph in reading.snapshot.graphs for node in graph.nodes for site in node.place.sites
    }
    calls = (each.at(each.parent) for each in reading.mentions("add_node", "add_sequence") if each.is_called)
    return any(call.is_in_loop or (call.source.path, call.source.site_of(call.node).end) not in ran for call in calls)


def _is_added_on_a_condition(reading: Reading, route: _Route) -> bool:
    """The code that builds the graph names the target under an `if`."""
    places = [reading.graph.place, *(node.place for node in reading.graph.nodes)]
    calls = filter(None, (reading.project.value_at([site]) for place in places for site in place.sites))
    for body in {call.body.node: call.body for call in calls}.values():
        for value in (
            body.at(node) for node in body.nodes if isinstance(node, ast.Constant | ast.Name | ast.Attribute)
        ):
            is_optional = any(_is_choice(above, value) for above in value.ancestors())
            origins = value.origins() if is_optional else ()
            if any(
                route.result == getattr(each.node, "name", getattr(each.node, "value", UNKNOWN)) for each in origins
            ):
                return True
    return False


def _is_choice(above: ast.AST, value: Value) -> bool:
    if isinstance(above, ast.If) and "__name__" in ast.unparse(above.test):
        return False
    return isinstance(above, ast.If | ast.IfExp | ast.Match)


def _tests_around(written: Value) -> Iterator[Value]:
    for value in (written, *written.body.calls):
        pending = [above.test for above in value.ancestors() if isinstance(above, ast.If | ast.IfExp)]
        for test in pending:
            inner = getattr(test, "values", None) or ([test.operand] if isinstance(test, ast.UnaryOp) else [])
            pending += inner
            yield from [] if inner else [value.at(test)]


def _is_setting(test: Value, code: Code | None) -> bool:
    """It is the same for every run: a global, a closure's variable, an attribute of `self`."""
    if code is None or any(isinstance(node, ast.Call) for node in ast.walk(test.node)):
        return "environ" in ast.unparse(test.node) or "getenv" in ast.unparse(test.node)
    roots = [each for each in test.dependencies() if each.body.node is code.body.node]
    varies = (isinstance(each.node, ast.Call) or code.is_state(each) or _is_given(each, code) for each in roots)
    return not any(varies)


def _is_given(value: Value, code: Code) -> bool:
    """A parameter that is filled anew for each run: one without a default, which a partial would set."""
    signature = getattr(code.body.node, "args", None)
    required = signature.args[: len(signature.args) - len(signature.defaults)] if signature else []
    return value.node in required and getattr(value.node, "arg", "") != "self"


def _source(route: _Route) -> str:
    return "the start" if route.source == START else f"`{route.source}`"


def _shown(result: object) -> str:
    return "`END`" if result == END else f"`{result!r}`"


def _finding(graph: Graph, route: _Route) -> Finding:
    result, router = _shown(route.result), route.router
    meant = nearest(str(route.result), map(str, route.known))
    if str(route.result).strip("_").lower() == "end" and END in route.known:
        meant = END
    use = f"return {_shown(meant)}, if that is what you meant; otherwise " if meant and route.written else ""
    if route.result is None and route.written and not isinstance(route.written.node, ast.Constant):
        return Finding(
            f"the router of {_source(route)} returns None, which leads nowhere",
            at=route.written.place("if this does not hold, nothing is returned"),
            notes=[f"the run then ends with `{'KeyError' if route.is_mapped else 'ValueError'}`"],
            help="return `END`, or the name of a node, in the other case",
            severity=Severity.WARNING,
        )
    places: list[Place] = [route.written.place("it is returned here")] if route.written else []
    if router and route.is_mapped:
        return Finding(
            f"the router of {_source(route)} returns {result}, which its path map lacks",
            at=router.place.labelled(f"it knows only {listed(_shown(each).strip('`') for each in route.known)}"),
            related=places,
            notes=["the run then ends with `KeyError`"],
            help=f"{use}add {result} to the map, or to the router's `Literal`"
            if route.written
            else f"add {result} to the map as a key",
        )
    return Finding(
        f"{_source(route)} leads to {result}, which is no node of the graph",
        at=places[0].labelled("no node has this name"),
        related=[router.place.labelled("it has no path map")] if router and router.targets is None else [],
        notes=[
            "the run then ends with `ValueError`" if route.result is None else "the branch ends there, with no error"
        ],
        help=f"{use}name one of {listed((node.name for node in graph.nodes), 'or')}",
    )
