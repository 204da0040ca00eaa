"""Every permission in a list allows, so the list restricts nothing.

## Why it matters
A path that no permission matches is allowed, so an allow-list needs a closing `deny`. And `mode` defaults to
`allow`, so a rule that was meant to protect its paths does nothing without `mode="deny"`.

## Example
```python
permissions = [FilesystemPermission(["write"], ["/workspace/**"])]
```

## Use instead
```python
permissions = [
    FilesystemPermission(["write"], ["/workspace/**"]),
    FilesystemPermission(["write"], ["/**"], mode="deny"),
]
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import listed


@rule(Severity.WARNING)
def permission_allow_only(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    permissions = agent.safety.permissions
    if not permissions or any(permission.mode != "allow" for permission in permissions):
        return
    parent = snapshot.parent_of(agent)
    # A subagent's list replaces its parent's, so one that only allows is the way to lift the parent's rules.
    inherited = parent.safety.permissions if parent else ()
    if inherited == permissions or any(permission.restricts for permission in inherited):
        return
    paths = dict.fromkeys(path for permission in permissions for path in permission.paths)
    listing = [agent.place.key("permissions").labelled("the list")] if "permissions" in agent.declared.keys else []
    yield Finding(
        "these permissions only allow, so they restrict nothing",
        at=permissions[-1].place.labelled("no rule denies"),
        related=[*listing, *(permission.place.labelled("this allows too") for permission in permissions[:-1])],
        notes=[f"paths outside {listed(paths)} match no rule, and are allowed as well"] if paths else [],
        help='end the list with a rule for "/**" with `mode="deny"`; or, to protect these paths, set that mode here',
    )
