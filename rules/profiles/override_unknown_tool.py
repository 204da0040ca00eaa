"""`tool_description_overrides` names a tool that no agent with this profile has.

## Why it matters
Names are matched exactly. The override is dropped, and the model goes on reading the old description.

## Example
```python
HarnessProfile(tool_description_overrides={"read": "Read one file."})
```

## Use instead
```python
HarnessProfile(tool_description_overrides={"read_file": "Read one file."})
```
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import known_tools, tool_advice


@rule(Severity.WARNING)
def override_unknown_tool(snapshot: Snapshot) -> Iterator[Finding]:
    for registration, known in known_tools(snapshot):
        for name in registration.profile.tool_description_overrides:
            if name not in known:
                yield Finding(
                    f"there is no tool `{name}` to describe",
                    at=registration.field("tool_description_overrides").key(name).labelled("this override is dropped"),
                    help=tool_advice(name, known, snapshot),
                )
