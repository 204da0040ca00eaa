"""A graph is run without `context`, and a node reads a field of it.

## Why it matters
`context_schema` only declares a type. Without `context=`, `runtime.context` is None, even if every field has a
default, and the node ends the run with `AttributeError` or `TypeError`.

## Example
```python
def greet(state, runtime: Runtime[Settings]):
    return {"messages": [("ai", runtime.context.greeting)]}


graph.invoke({"messages": [("user", text)]})
```

## Use instead
```python
graph.invoke({"messages": [("user", text)]}, context=Settings())
```

## When it runs
It stays quiet if the node tests the context or catches the error, and for a graph that a node or a tool runs, which
inherits the context of that run.
"""

import ast
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import Value, last_name
from stacklint.kit.graphs.code import Code
from stacklint.kit.graphs.reading import reading_of
from stacklint.snapshot import Graph


@rule(Severity.ERROR)
def context_not_passed(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    if not graph.context_schema or any(graph.name in node.runs for each in snapshot.graphs for node in each.nodes):
        return
    reading = reading_of(graph, snapshot)
    calls = [call for call in reading.runs if _lacks_context(call) and not _is_in_an_agent(call, snapshot)]
    reads = ((name, read) for name, code in reading.code.items() if calls for read in _unguarded_reads(code))
    if found := next(reads, None):
        name, read = found
        for call in calls:
            yield Finding(
                f"`{graph.name}` is run without `context`, which `{name}` reads",
                at=call.line("`runtime.context` is None in this run"),
                related=[read.place("so this raises")],
                help=f"pass `context={graph.context_schema}(...)`, even if all of its fields have defaults",
                subject=graph.name,
            )


def _lacks_context(call: Value) -> bool:
    """A resume may not get to the node again, and `bind` may have given the context."""
    assert isinstance(call.node, ast.Call)
    given = call.argument("input", 0)
    is_new = given is not None and not any(
        each.called() == "Command" or isinstance(each.node, ast.Constant) for each in given.origins()
    )
    receivers = call.at(getattr(call.node.func, "value", call.node)).origins()
    is_bound = any(last_name(each.node) == "bind" for each in receivers)
    return is_new and not is_bound and not any(each.arg in ("context", None) for each in call.node.keywords)


def _is_in_an_agent(call: Value, snapshot: Snapshot) -> bool:
    """A tool or a hook may call any function, so with an agent only a module's own statement is sure to be outside."""
    if isinstance(call.body.node, ast.Module):
        return False
    return bool(snapshot.roots) or any(
        last_name(each) in ("tool", "task", "entrypoint") for each in getattr(call.body.node, "decorator_list", ())
    )


def _unguarded_reads(code: Code) -> list[Value]:
    uses = [
        each for each in code.body.walk() if isinstance(each.node, ast.Name | ast.Attribute) and _is_context(code, each)
    ]
    if any(isinstance(each.parent, ast.If | ast.IfExp | ast.BoolOp | ast.Compare | ast.UnaryOp) for each in uses):
        return []
    if any(last_name(each.parent) in ("isinstance", "hasattr") for each in uses if isinstance(each.parent, ast.Call)):
        return []
    fields = (each.at(each.parent) for each in uses if isinstance(each.parent, ast.Attribute | ast.Subscript))
    return [each for each in fields if not each.catcher("AttributeError", "TypeError")]


def _is_context(code: Code, value: Value) -> bool:
    if not isinstance(getattr(value.node, "ctx", None), ast.Load):
        return False
    for origin in value.origins():
        if isinstance(origin.node, ast.Attribute) and origin.node.attr == "context":
            for owner in origin.at(origin.node.value).origins():
                is_own = owner.body.node is code.body.node and getattr(owner.node, "arg", "") == "runtime"
                if is_own or owner.called() == "get_runtime":
                    return True
    return False
