"""The LangGraph server cannot load a graph that `langgraph.json` lists.

## Why it matters
The server has rules of its own, so the graph works in a script and in tests, and fails when it is served.

- A location without a slash, such as `agent.py`, is imported as a module.
- A location with a slash is loaded as a lone file, outside its package, whatever `dependencies` lists. A relative
  import in that file fails. One in a module that it imports is fine.
- The name is one variable of the module. It holds a graph or a factory, and no other runnable.
- A factory has at most two parameters, counting those with defaults, `*args` and `**kwargs`. Of two, exactly one is
  annotated as a `ServerRuntime`. Both are passed by keyword.

## Example
```python
# langgraph.json: "graphs": {"shop": "./shop/agent.py:make"}
from .tools import refund


def make(name="shop", debug=False):
    return create_agent(model, [refund], name=name, debug=debug)
```

## Use instead
```python
from shop.tools import refund


def make(config: RunnableConfig):
    return create_agent(model, [refund], name="shop")
```
"""

import ast
from collections.abc import Iterator
from pathlib import PurePath

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import Value, counted, listed, occurrences
from stacklint.kit.code.search import module_of
from stacklint.snapshot.served import ListedGraph

_SIGNATURE_HELP = "list a function that takes only `config`, `runtime: ServerRuntime` or both, and calls this one"


@rule(Severity.ERROR)
def served_graph_refused(snapshot: Snapshot) -> Iterator[Finding]:
    for graph in snapshot.listed_graphs:
        yield from _in_entry(graph)
        yield from _in_signature(graph)
        yield from _in_imports(graph, snapshot)


def _in_entry(graph: ListedGraph) -> Iterator[Finding]:
    location, name = graph.location, graph.name
    if location == PurePath(graph.path).name:
        yield Finding(
            f"the LangGraph server takes `{location}` for the name of a module, and cannot import it",
            at=graph.entry,
            notes=["only a location with a slash is a file"],
            help=f'write "./{location}:{name}"',
        )
    if "." in name:
        yield Finding(
            f"the LangGraph server looks for a variable named `{name}`, and follows no attribute",
            at=graph.entry,
            help="assign the graph to a variable of the module, and list that",
        )
    if graph.other_runnable:
        yield Finding(
            f"`{name}` is a `{graph.other_runnable}`, and the LangGraph server takes only a graph or a factory",
            at=graph.entry,
            help="list the agent itself, and move what is wrapped around it into middleware",
        )


def _in_signature(graph: ListedGraph) -> Iterator[Finding]:
    parameters = graph.parameters or ()
    runtimes = sum(each.is_runtime for each in parameters)
    if len(parameters) > 2:
        reason = "the server allows at most two, even if the others have defaults"
    elif len(parameters) == 2 and runtimes != 1:
        reason = "of two, exactly one must be annotated as a `ServerRuntime`"
    elif not all(each.takes_keyword for each in parameters):
        reason = "the server passes its arguments by keyword"
    else:
        return
    yield Finding(
        f"the LangGraph server cannot call the factory `{graph.name}`",
        at=graph.definition.labelled(f"it has {counted(len(parameters), 'parameter')}")
        if graph.definition
        else graph.entry,
        notes=[f"it takes {listed(each.name for each in parameters)}; {reason}"],
        help=_SIGNATURE_HELP,
    )


def _in_imports(graph: ListedGraph, snapshot: Snapshot) -> Iterator[Finding]:
    module = module_of(graph.path, snapshot)
    if module is None or not graph.is_loaded_by_path or _chooses_its_package(graph, snapshot):
        return
    reachable_levels = 1 if PurePath(graph.path).name == "__init__.py" else 0  # That file is loaded as a package.
    for node in module.source.nodes:
        if isinstance(node, ast.ImportFrom) and node.level > reachable_levels:
            statement = module.project.value_of(module.source, node)
            if _always_runs(statement, graph) and not statement.catcher("ImportError"):
                yield Finding(
                    "the LangGraph server loads this file outside its package, so a relative import fails",
                    at=statement.place("this raises ImportError there"),
                    notes=[f"`langgraph.json` lists the file by its path, `{graph.location}`"],
                    help=f'import by the full name, or list the module: "{module.source.module}:{graph.name}"',
                )
                return


def _chooses_its_package(graph: ListedGraph, snapshot: Snapshot) -> bool:
    mentions = (each for each in occurrences(snapshot, "__package__", "__path__") if each.source.path == graph.path)
    return any(isinstance(getattr(each.node, "ctx", None), ast.Store) for each in mentions)


def _always_runs(statement: Value, graph: ListedGraph) -> bool:
    """Whether the import of the file, or the call of its factory, gets to a statement without a condition."""
    line = getattr(statement.node, "lineno", 0)
    may_have_left = any(isinstance(node, ast.Return) and node.lineno < line for node in statement.body.nodes)
    return not may_have_left and all(
        isinstance(above, ast.Module | ast.With | ast.AsyncWith)
        or (isinstance(above, ast.Try) and statement.node in above.body)
        or (isinstance(above, ast.FunctionDef | ast.AsyncFunctionDef) and above.name == graph.name)
        for above in statement.ancestors()
    )
