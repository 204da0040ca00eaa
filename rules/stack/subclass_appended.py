"""A subclass of a default middleware runs beside it instead of replacing it.

## Why it matters
Middleware replaces a default only when its `name` is the same, and `name` defaults to the class name. A subclass
is therefore appended, and the default goes on working: write tools stay on offer, a one-hour cache is sent as five
minutes, memory is sent twice. Before deepagents 0.7 nothing is replaced by name; exclude the default there.

## Example
```python
class ReadOnlyFiles(FilesystemMiddleware):
    def __init__(self):
        super().__init__(tools=["ls", "read_file"])
```

## Use instead
```python
class ReadOnlyFiles(FilesystemMiddleware):
    name = "FilesystemMiddleware"

    def __init__(self):
        super().__init__(tools=["ls", "read_file"])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Middleware, Severity, Snapshot, rule
from stacklint.kit import listed

_REQUIRED = ("FilesystemMiddleware", "SubAgentMiddleware")
_MAY_BE_STACKED = ("HumanInTheLoopMiddleware", "SummarizationMiddleware")
"""A second gate adds to the first. Whether a second summarizer works is for `summarization-stacked` to say."""


@rule(Severity.WARNING)
def subclass_appended(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    defaults = {layer.name: layer for layer in agent.middleware if layer.origin == "default"}
    for custom in agent.middleware:
        if custom.origin not in ("user", "profile") or any(map(custom.is_a, _MAY_BE_STACKED)):
            continue
        if default := next((defaults[name] for name in custom.library_lineage if name in defaults), None):
            named = custom.definition.member("name") if custom.definition else custom.place
            yield Finding(
                f"`{custom.name}` runs beside `{default.name}` instead of replacing it",
                at=named.labelled(f"its name is {custom.name!r}"),
                related=[custom.listed_at.labelled("so it is appended here")],
                notes=_evidence(agent, default),
                help=_next_step(custom, default, snapshot),
                subject=custom.name,
                fix=_take_the_name(custom, default, snapshot),
            )


def _evidence(agent: Agent, default: Middleware) -> list[str]:
    offered = [name for name in agent.offered_tools if name in agent.tools and agent.tools[name].source == default.name]
    return [f"the default still offers the model {listed(offered)}"] if offered else []


def _next_step(custom: Middleware, default: Middleware, snapshot: Snapshot) -> str:
    if snapshot.replaces_by_name and custom.origin == "user":
        return f'set `name = "{default.name}"` on the class'
    if default.name in _REQUIRED:
        return "this default cannot be excluded; on deepagents 0.7 or later, pass a middleware of the same name"
    return f'add "{default.name}" to `excluded_middleware` in the model\'s harness profile'


def _take_the_name(custom: Middleware, default: Middleware, snapshot: Snapshot) -> Fix | None:
    if not (snapshot.replaces_by_name and custom.origin == "user" and custom.definition):
        return None
    # Replacing drops the default's own settings, so only a mere slip in the name is certain.
    is_slip = custom.name.casefold() == default.name.casefold()
    return Fix(f"name it `{default.name}`", safe=is_slip).set_attribute(custom.definition, "name", default.name)
