"""A `StoreBackend` has no store to keep its files in.

## Why it matters
The backend takes its store from the running graph. Without one the agent builds and answers as usual, and the first
file operation raises `AttributeError: 'NoneType' object has no attribute ...`. Behind a route, that happens only once
the model touches that prefix. A checkpointer is no store.

A store on the backend itself or on a parent graph counts, and so does the one that the LangGraph server gives to
the graphs in `langgraph.json`.

## Example
```python
create_deep_agent(model, backend=StoreBackend(namespace=lambda runtime: ("notes",)))
```

## Use instead
```python
create_deep_agent(model, backend=StoreBackend(namespace=lambda runtime: ("notes",)), store=InMemoryStore())
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.syntax.builders import FunctionNode
from stacklint.wording import listed

from .used import backends_used_by


@rule(Severity.WARNING)
def store_missing(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    backends = list(backends_used_by(agent))
    storeless = [backend for backend in backends if backend.kind == "store" and not backend.has_own_store]
    root = snapshot.root_of(agent)
    if not storeless or agent.has_store or agent.served or _left_to_the_caller(root, snapshot):
        return
    routes = {prefix: None for outer in backends for prefix, inner in outer.routes.items() if inner in storeless}
    where = f" under {listed(routes, 'or')}" if routes else ""
    related = [backend.place.labelled("this needs a store") for backend in storeless]
    if agent.kind != "declarative":
        related.append(agent.place.labelled("it has none of its own"))
    yield Finding(
        "the agent has a `StoreBackend`, but no store",
        at=root.place.labelled("no `store=`"),
        related=[place for place in related if place.sites != root.place.sites],
        notes=[f"the first file operation{where} raises `AttributeError`"],
        help="pass `store=`, such as `InMemoryStore()` or a `PostgresStore`",
    )


def _left_to_the_caller(root: Agent, snapshot: Snapshot) -> bool:
    """The factory takes a store, and it was stacklint that called it without one."""
    if "store" not in root.declared.keys or not root.place.sites:
        return False
    outermost = root.place.sites[-1]
    source = snapshot.sources.get(outermost.path)
    functions = (node for node in source.nodes if isinstance(node, FunctionNode)) if source else ()
    return any(
        isinstance(parameter, ast.arg) and "store" in parameter.arg
        for function in functions
        if function.lineno <= outermost.line <= (function.end_lineno or 0)
        for parameter in ast.walk(function.args)
    )
