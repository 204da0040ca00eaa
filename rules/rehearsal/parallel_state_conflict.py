"""Two tool calls in one reply, or two nodes in one step, write the same state key, which has no reducer.

## Why it matters
The calls of one reply run in one step, and a key without a reducer takes one value in a step. The second write ends the
run with `InvalidUpdateError`. One call at a time works, which hides the fault until the model makes two.

## Example
```python
class CartState(AgentState):
    cart: NotRequired[list[str]]
```

## Use instead
```python
class CartState(AgentState):
    cart: Annotated[list[str], operator.add]
```
Each call then returns only what it adds.

## When it runs
With `--rehearse`. No tool runs, so a tool's keys are read from the `return Command(update=...)` in which it ends. It
stays quiet if the request turns parallel calls off.

A graph needs no rehearsal. There it reports parallel nodes and the workers of several `Send`s. A node that returns its
whole state, and a subgraph, write every key that they hand back. It stays quiet for branches that exclude each other,
and is skipped where a condition decides on each side whether the key is written.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults
from stacklint.kit.graphs.conflicts import parallel_writes


@rule(Severity.WARNING, supersedes=["subagent-state-conflict"], on_graphs=parallel_writes)
def parallel_state_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "conflict"):
        yield Finding(
            f"the state key `{fault.subject}` has no reducer, so two calls in one reply cannot both write it",
            at=fault.place,
            related=fault.related,
            notes=[f"the writes of {fault.detail} raise `InvalidUpdateError`", *notes],
            help="give it a reducer, as in `Annotated[list[str], operator.add]` or "
            "`Annotated[T, lambda old, new: new]`",
            agent=agent,
            subject=fault.subject,
        )
