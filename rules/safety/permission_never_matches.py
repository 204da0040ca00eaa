"""A permission's pattern cannot match the files that it is meant for.

## Why it matters
A pattern is matched against the whole path of each file, as the agent sees it. `/private` and `/private/` match no
file inside that folder. And in virtual mode the agent's `/` is the backend's `root_dir`, so a pattern that starts
with the folder's path on the host matches nothing.

## Example
```python
FilesystemPermission(["read"], ["/private/", f"{ROOT}/keys/**"], "deny")
```

## Use instead
```python
FilesystemPermission(["read"], ["/private/**", "/keys/**"], "deny")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule

_FAULTS = {
    "folder": "matches none of the files inside the folder",
    "host path": "is a path on the host, but the agent's paths start at the backend's `root_dir`",
}


@rule(Severity.ERROR)
def permission_never_matches(agent: Agent) -> Iterator[Finding]:
    for miss in agent.safety.misses:
        permission = miss.pattern.rule
        yield Finding(
            f"the pattern `{miss.pattern.text}` {_FAULTS[miss.cause]}",
            at=miss.pattern.place.labelled("matches no file"),
            related=[permission.place.labelled("in this rule")],
            notes=[f"`{miss.example}` gets `{miss.outcome}`, not `{permission.mode}`"],
            help=f'write "{miss.corrected}"',
        )
