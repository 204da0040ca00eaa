"""A `StoreBackend` has no store to keep its files in.

## Why it matters
The backend takes its store from the running graph. Without one the agent builds and answers as usual, and the first
file operation raises `AttributeError: 'NoneType' object has no attribute ...`. Behind a route, that happens only once
the model touches that prefix. A checkpointer is no store.

A store on the backend itself or on a parent graph counts, and so does the one that the LangGraph server gives to
the graphs in `langgraph.json`. The rule is also quiet when a store may arrive through code that did not run: a
factory's parameter, an assignment to the graph, or an outer graph that runs the agent. If such code cannot be traced
to this agent, the rule is reported as skipped.

## Example
```python
create_deep_agent(model, backend=StoreBackend(namespace=lambda runtime: ("notes",)))
```

## Use instead
```python
create_deep_agent(model, backend=StoreBackend(namespace=lambda runtime: ("notes",)), store=InMemoryStore())
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, possible_supplier


@rule(Severity.WARNING)
def store_missing(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    backends = list(agent.backends)
    storeless = [backend for backend in backends if backend.kind == "store" and not backend.has_own_store]
    root = snapshot.root_of(agent)
    if not storeless or agent.has_store or agent.served:
        return
    if excuse := possible_supplier("store", agent, snapshot):
        yield from excuse.doubts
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
