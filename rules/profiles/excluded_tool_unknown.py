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

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import known_tools, tool_advice


@rule(Severity.WARNING)
def excluded_tool_unknown(snapshot: Snapshot) -> Iterator[Finding]:
    for registration, known in known_tools(snapshot):
        for name in registration.profile.excluded_tools.entries:
            if name not in known:
                yield Finding(
                    f"there is no tool `{name}` to exclude",
                    at=registration.field("excluded_tools").text(name).labelled("this hides nothing"),
                    help=tool_advice(name, known, snapshot),
                    subject="excluded_tools",
                )
