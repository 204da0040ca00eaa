"""`excluded_tools` names a tool that no agent with this profile has.

## Why it matters
Names are matched exactly. A wrong one excludes nothing, and the tool that you meant stays on offer.

## Example
```python
HarnessProfile(excluded_tools=frozenset({"write"}))
```

## Use instead
```python
HarnessProfile(excluded_tools=frozenset({"write_file"}))
```
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import missing_tool_advice


@rule(Severity.WARNING)
def excluded_tool_unknown(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    # After a failure, the agent that has the tool may not have been built.
    for registration in () if snapshot.failure else snapshot.profiles.harness:
        for name in registration.profile.excluded_tools.entries:
            advice = missing_tool_advice(name, registration, snapshot)
            place = registration.field("excluded_tools").text(name)
            if advice and snapshot.tools_unknown:
                yield Unsure(f"`{name}` may be a tool of a server that was not contacted", at=place)
            elif advice:
                yield Finding(
                    f"there is no tool `{name}` to exclude",
                    at=place.labelled("this hides nothing"),
                    help=advice,
                    subject="excluded_tools",
                )
