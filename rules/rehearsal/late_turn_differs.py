"""A hook treats a late turn of a thread differently from an early one, though the turns are alike.

## Why it matters
The state, the messages and `langgraph_step` all carry on from turn to turn. A limit for one run that counts any of them
is used up after some turns, and then stops every later one at once. A value that a hook adds to each time grows for as
long as the thread lives. A short test shows neither.

## Example
```python
def before_model(self, state, runtime):
    if state.get("steps", 0) >= MAX_STEPS_PER_RUN:
        return {"jump_to": "end"}
    return {"steps": state.get("steps", 0) + 1}
```

## Use instead
Keep that hook, and start the count again for each run:
```python
def before_agent(self, state, runtime):
    return {"steps": 0}
```

## When it runs
With `--rehearse`, in 40 short turns under the agent's own recursion limit. A limit on a whole thread acts in the same
way, so the layer's own names and texts decide. It is left alone if they speak of a thread or of the context's size.
It is a warning if they speak of a run, a turn or steps, and advice if they say neither or there is no checkpointer. A
hook that only adds text counts only if its names, such as `MAX_STEPS`, speak of a run.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults

_LABEL_AND_ADVICE = {
    "limit": (
        "its count goes on from turn to turn",
        "in `before_agent`, reset the count or note where it stands, and count from there",
    ),
    "unsaid": (
        "its count goes on from turn to turn",
        "if the limit is meant for one run, start the count again in `before_agent`",
    ),
    "piles": ("this prompt keeps growing", "build the prompt from the request each time, and do not keep the result"),
    "doubles": ("the old value is in this twice", "if the key has a reducer, return only what is new"),
}


@rule(Severity.WARNING)
def late_turn_differs(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "drift"):
        label, advice = _LABEL_AND_ADVICE[fault.cause]
        yield Finding(
            str(fault),
            at=fault.place.labelled(label),
            notes=notes,
            help=advice,
            severity=Severity.INFO if fault.cause == "unsaid" else None,
            agent=agent,
            subject=fault.middleware,
        )
