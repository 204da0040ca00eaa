"""A hook keeps something of one conversation where every other conversation finds it.

## Why it matters
One middleware object serves all the threads of an agent, also at the same time. What a hook puts on `self`, or in a
global, is overwritten or read by the next thread: one user's words reach another's request, or one user's calls use up
another's limit.

## Example
```python
def before_agent(self, state, runtime):
    self.goal = state["messages"][-1].text
```

## Use instead
```python
def before_agent(self, state, runtime):
    return {"goal": state["messages"][-1].text}
```
Declare the key in the middleware's `state_schema`, and read it from `request.state`.

## When it runs
With `--rehearse`, on two threads that take their steps by turns, and a third after them. An attribute counts only if a
module holds the agent or the layer, since an agent that is built for each request shares nothing. It stays quiet for a
value that is kept under a user's id or a call's arguments, in a store or in a file, and for a layer that speaks of a
rate, a quota or all threads. For a script that runs the agent once it is advice.
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults
from stacklint.kit.code.runs import runs_in


@rule(Severity.WARNING, supersedes=["late-turn-differs"])
def threads_share_state(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "leak"):
        yield Finding(
            str(fault),
            at=fault.place.labelled(f"all threads share `{fault.subject}`"),
            related=fault.related,
            notes=notes,
            help="keep it in a key of the agent's state, which each thread has for itself",
            severity=Severity.INFO if _is_run_once(agent, snapshot) else None,
            agent=agent,
            subject=fault.middleware,
        )


def _is_run_once(agent: Agent, snapshot: Snapshot) -> bool:
    match [run for run in runs_in(snapshot) if run.is_of(agent)]:
        case [run] if isinstance(run.call.body.node, ast.Module):
            return not (run.loop or run.is_in_streamlit_script or agent.served)
    return False
