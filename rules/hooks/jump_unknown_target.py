"""A hook jumps to a target that does not exist.

## Why it matters
`jump_to` knows three values: `"end"`, `"model"` and `"tools"`. Any other is silently ignored, and the run goes on.
That includes `"END"`, and LangGraph's own `END`, whose value is `"__end__"`.

## Example
```python
from langgraph.graph import END


@before_model(can_jump_to=["end"])
def stop_word(state, runtime):
    if state["messages"][-1].text == "stop":
        return {"jump_to": END}
```

## Use instead
```python
@before_model(can_jump_to=["end"])
def stop_word(state, runtime):
    if state["messages"][-1].text == "stop":
        return {"jump_to": "end"}
```
"""

import json
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import listed, nearest, user_hooks
from stacklint.snapshot.hooks import JUMP_TARGETS


@rule(Severity.ERROR, needs=View.SOURCE)
def jump_unknown_target(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        for jump in hook.jumps():
            if jump.target is None or jump.target in JUMP_TARGETS:
                continue
            meant = nearest(str(jump.target).strip("_"), JUMP_TARGETS)
            choices = listed(map(json.dumps, [meant] if meant else JUMP_TARGETS), "or")
            yield Finding(
                f"`{hook.owner}` jumps to {jump.target!r}, which is no target",
                at=jump.written.place(),
                related=jump.origin.related_to(jump.written, "the value comes from here"),
                notes=["the jump is ignored, and the run goes on"],
                help=f"use {choices}" + ("" if meant in hook.hook.jumps.declared else ", also in `can_jump_to`"),
                subject=hook.layer.name,
            )
