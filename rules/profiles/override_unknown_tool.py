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

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import missing_tool_advice


@rule(Severity.WARNING)
def override_unknown_tool(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    # After a failure, the agent that has the tool may not have been built.
    for registration in () if snapshot.failure else snapshot.profiles.harness:
        for name in registration.profile.tool_description_overrides:
            advice = missing_tool_advice(name, registration, snapshot)
            place = registration.field("tool_description_overrides").key(name)
            if advice and snapshot.tools_unknown:
                yield Unsure(f"`{name}` may be a tool of a server that was not contacted", at=place)
            elif advice:
                yield Finding(
                    f"there is no tool `{name}` to describe",
                    at=place.labelled("this override is dropped"),
                    help=advice,
                )
