"""A graph that `langgraph.json` lists has a checkpointer or a store of its own.

## Why it matters
The LangGraph server brings both. `langgraph dev` refuses to start with such a graph. A deployment starts, and replaces
them without a word, so nothing is saved where the code says. The graph that a factory returns is not refused, and
is not reported.

Where a condition chooses the checkpointer or the store, the server may get none, and the rule is reported as skipped.

## Example
```python
# langgraph.json: "graphs": {"shop": "./agent.py:agent"}
agent = create_agent(model, tools, checkpointer=InMemorySaver())
```

## Use instead
```python
agent = create_agent(model, tools)

if __name__ == "__main__":
    chat(create_agent(model, tools, checkpointer=InMemorySaver()))
```
"""

import ast
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value
from stacklint.kit.code.search import module_of
from stacklint.snapshot.served import ListedGraph

_BRANCHES = ast.If | ast.IfExp | ast.BoolOp | ast.Match | ast.Try


@rule(Severity.WARNING)
def served_with_checkpointer(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for graph in snapshot.listed_graphs:
        for part in graph.persistence:
            given = _arguments(graph, part, snapshot)
            if not given or any(map(_is_conditional, given)) or _may_be_removed(part, given[0]):
                yield Unsure(
                    f"`{graph.name}` has a {part} in this run, and may have none on the LangGraph server",
                    at=given[0].place() if given else graph.entry,
                )
                continue
            yield Finding(
                f"`{graph.name}` has a {part} of its own, so `langgraph dev` refuses to load it",
                at=given[0].place("the server brings its own"),
                notes=["`langgraph.json` lists the graph; a deployment would ignore this argument"],
                help=f"leave `{part}=` out of the graph that is served",
                subject=part,
            )


def _arguments(graph: ListedGraph, name: str, snapshot: Snapshot) -> list[Value]:
    """The values of the keyword in the calls that the graph is made by, the outermost first."""
    module = module_of(graph.path, snapshot)
    steps = (step for each in (module.final_bindings(graph.name) if module else ()) for step in each.dependencies())
    keywords = ((step, step.node) for step in steps if isinstance(step.node, ast.keyword) and step.node.arg == name)
    return [step.at(node.value) for step, node in keywords if not isinstance(node.value, ast.Constant)]


def _may_be_removed(name: str, given: Value) -> bool:
    """As by `agent.checkpointer = None`, `del options["checkpointer"]` or a copy of the graph."""
    sources = {each.source.path: each.source for each in (given, *given.body.calls)}.values()
    return any(
        (isinstance(node, ast.Attribute) and node.attr == name and not isinstance(node.ctx, ast.Load))
        or (isinstance(node, ast.Constant) and node.value == name)
        for source in sources
        for node in source.nodes
    )


def _is_conditional(given: Value) -> bool:
    """Whether another environment may pass another value, or make another call."""
    sources = [given, *given.body.calls, *given.unfolded(_returned)]
    if len(given.origins()) > 1 or any(len(_returned(each)) > 1 for each in given.unfolded(_returned)):
        return True
    if any(isinstance(node, ast.Return) and node.value is None for each in sources for node in each.body.nodes):
        return True
    is_after_a_return = given.body.caller is not None and len(given.body.returned) > 1
    return is_after_a_return or any(
        isinstance(node, _BRANCHES | ast.Subscript) for each in sources for node in (each.node, *each.ancestors())
    )


def _returned(call: Value) -> list[Value]:
    callee = call.callee()
    return callee.returned if callee else []
