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
It reads constants, members of enums, tables and helpers, or else the router's `Literal`. It stays quiet for a branch that may be dead here: one of a
function that is also used where the target exists, and one of `tools_condition` that the node's request rules out. It
is skipped where a setting decides whether the target is added or returned.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value, listed, nearest
from stacklint.kit.graphs.code import UNKNOWN, Code, code_behind
from stacklint.kit.graphs.flow import path_map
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
        if route.written and (route.written.node, route.result) in served:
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
    return [each for choice in choices for each in choice if each.constant is not UNKNOWN and each.written.is_reached()]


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
    return [each.called() for each in code.body.returned] == ["tools_condition"]


def _live_results(graph: Graph, router: Router) -> Iterator[str]:
    node = graph.node(router.source)
    request = node.agent.request if node and node.agent else None
    leads_to_tools = any(each.kind == "tools" and each.name in graph.targets_of(router) for each in graph.nodes)
    if leads_to_tools or (request and request.tools):
        yield _TOOLS
    if (request and not request.forces_tool) or (leads_to_tools and len(router.targets or ()) > 1 and not request):
        yield END


def _may_be_dead(reading: Reading, route: _Route) -> bool:
    graph, node = reading.graph, reading.graph.node(route.source)
    if graph.is_assumed and not route.is_mapped:
        return True
    if route.router is None and node and is_added_elsewhere(node, reading.snapshot):
        return True
    tests = _tests_around(route.written) if route.written else ()
    return _is_added_on_a_condition(reading, route) or any(_is_setting(each, route.code) for each in tests)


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
