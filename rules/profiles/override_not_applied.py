"""A description override names the right tool, but does not reach it.

## Why it matters
Overrides are applied to tool objects in `tools=`, to the file tools and to `task`. They skip plain functions, and the
tools of every other middleware, such as `write_todos`.

## Example
```python
def lookup_order(order_id: str) -> str: ...

HarnessProfile(tool_description_overrides={"lookup_order": "Fetch an order. Use sparingly."})
```

## Use instead
```python
@tool
def lookup_order(order_id: str) -> str: ...
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.snapshot import USER
from stacklint.snapshot.catalogue import DELEGATING_TOOL


@rule(Severity.WARNING, needs=View.SENT)
def override_not_applied(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for name, registration in snapshot.profiles.description_overrides(agent.profile_lookup).items():
        text = registration.profile.tool_description_overrides[name]
        sent, tool = agent.request.tool(name) if agent.request else None, agent.tools.get(name)
        # The text of `task` is a template. And a hook that rewrites a description does so on purpose.
        if (
            name == DELEGATING_TOOL
            or not sent
            or not tool
            or text.strip() in sent.description
            or text in tool.description
        ):
            continue
        is_function = tool.source == USER
        yield Finding(
            f"the description of `{name}` is not overridden",
            at=registration.field("tool_description_overrides").argument(name).labelled("this text is never sent"),
            related=[tool.place.labelled("a plain function" if is_function else f"it comes from `{tool.source}`")],
            help="decorate the function with `@tool`"
            if is_function
            else "set the description on the tool or its middleware",
            subject=tool.source,
        )
