"""A hook sends the run back, or forces a tool call, without end.

## Why it matters
An agent's recursion limit is 9,999 steps, so such a turn makes thousands of paid calls before it fails. The usual
causes are a counter that is never saved, a marker that is sought on the wrong message, and a `tool_choice` that is
never lifted. A jump to `model` also runs every `before_model` hook again, the one that jumped included.

## Example
```python
reviews = state.get("reviews", 0)
if reviews < 2:
    return {"messages": [ask], "jump_to": "model"}
```

## Use instead
```python
reviews = state.get("reviews", 0)
if reviews < 2:
    return {"messages": [ask], "reviews": reviews + 1, "jump_to": "model"}
```

## When it runs
With `--rehearse`, after 40 rounds in one turn. If the hook decides by something that a rehearsal makes up, such as the
text of a reply, a real model may end the loop. That is listed as not rehearsed.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults

_ADVICE = {
    "jump": "count the rounds in a declared state key, and return the new count with the jump",
    "idle": "a jump to `model` runs the `before_model` hooks again; return None to go on to the model",
    "forced": "force the call only until the conversation holds its result",
}


@rule(Severity.ERROR)
def hook_loops(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "loop"):
        yield Finding(
            str(fault),
            at=fault.place.labelled("nothing that the model says can end this"),
            notes=notes,
            help=_ADVICE[fault.cause],
            agent=agent,
        )
