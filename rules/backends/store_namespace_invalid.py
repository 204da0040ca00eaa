"""A `StoreBackend` has a namespace that the store refuses.

## Why it matters
Nothing checks `namespace` when the agent is built. It must be a function that takes the runtime and returns a tuple
of labels, and LangGraph's stores refuse a label with a period, as in an email address. Otherwise the first write
raises and ends the run.

A function that reads the runtime gives another result on each run, and is not judged.

## Example
```python
StoreBackend(namespace=("notes", "ada@example.com"))
```

## Use instead
```python
StoreBackend(namespace=lambda runtime: ("notes", "ada@example_com"))
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, rule
from stacklint.kit import code_of
from stacklint.snapshot.backend import NamespaceFault

_MESSAGES = {
    "not-callable": "`namespace` is not a function",
    "signature": "the `namespace` function cannot be called with the runtime as its one argument",
    "value": "the `namespace` function returns a namespace that the store refuses",
}


@rule(Severity.ERROR)
def store_namespace_invalid(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for backend in agent.backends:
        if fault := backend.namespace_fault:
            related = [fault.place.text(fault.label).labelled("it has a period")] if fault.label else []
            yield Finding(
                _MESSAGES[fault.kind],
                at=fault.place.labelled("the first write raises"),
                related=[*related, *_returns(fault, snapshot)],
                notes=[fault.error],
                help='replace the periods, as in `label.replace(".", "_")`'
                if fault.label
                else 'pass a function that returns a tuple of plain labels: `namespace=lambda runtime: ("notes",)`',
            )


def _returns(fault: NamespaceFault, snapshot: Snapshot) -> Iterator[Place]:
    for body in code_of(fault.function, snapshot)[:1]:
        yield from (body.place_of(node, "returned here") for node in body.nodes if isinstance(node, ast.Return))
