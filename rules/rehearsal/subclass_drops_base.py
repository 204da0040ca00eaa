"""A subclass of a stock middleware or backend drops something that its base class supplies.

## Why it matters
An override runs in place of the base's method. Without a call of `super()`, the to-do list loses its instructions, and
memory or skills are never loaded. A new `state_schema` loses the base's keys. A backend's `read` that leaves out
`next_offset` shows the model the first lines of a file as if they were all of it, and one without `download_files`
cannot load memory or skills.

## Example
```python
class Reminding(TodoListMiddleware):
    def wrap_model_call(self, request, handler):
        return handler(with_reminder(request))
```

## Use instead
```python
class Reminding(TodoListMiddleware):
    def wrap_model_call(self, request, handler):
        return super().wrap_model_call(with_reminder(request), handler)
```

## When it runs
With `--rehearse`, which plays the base class in the subclass's place. It stays quiet if the override supplies a prompt,
tools or the state key of its own, and if it does nothing at all, which is how a hook is switched off. The schema and a
backend's methods are judged without being run.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults


@rule(Severity.WARNING)
def subclass_drops_base(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "dropped"):
        if fault.cause == "window":
            label, notes = "this has no `next_offset`", ["the model sees the window as if it were the whole file"]
            advice = "pass `start_line` and `end_line`, and `next_offset` if the file goes on"
        elif fault.cause == "download":
            label, notes = "this inherits a method that only raises", ["loading a file raises `NotImplementedError`"]
            advice = "implement `download_files`"
        elif fault.cause == "state":
            label, notes = "this replaces the base's schema", ["an update of a key that is not declared is dropped"]
            advice = f"derive the schema from `{fault.subject}`"
        else:
            label, advice = "this never calls `super()`", "call the base's hook through `super()`, and add to it"
        yield Finding(
            str(fault), at=fault.place.labelled(label), notes=notes, help=advice, agent=agent, subject=fault.middleware
        )
