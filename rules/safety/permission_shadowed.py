"""A file permission is never reached, because an earlier one takes all of its paths.

## Why it matters
The first permission that matches a path decides, not the most specific one. A narrow `deny` after a broad `allow`
protects nothing, and a narrow `allow` after a broad `deny` permits nothing.

## Example
```python
permissions = [
    FilesystemPermission(["write"], ["/app/**"], "allow"),
    FilesystemPermission(["write"], ["/app/keys/**"], "deny"),
]
```

## Use instead
```python
permissions = [
    FilesystemPermission(["write"], ["/app/keys/**"], "deny"),
    FilesystemPermission(["write"], ["/app/**"], "allow"),
]
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Unsure, rule


@rule(Severity.ERROR)
def permission_shadowed(agent: Agent) -> Iterator[Finding | Unsure]:
    for trial in agent.safety.trials:
        if trial.is_untried:
            reason = "this pattern has too many alternatives to be tried against the other permissions"
            yield Unsure(reason, at=trial.pattern.place, help="split it into several patterns")
    for shadow in agent.safety.shadows:
        late, early = shadow.pattern, shadow.by
        yield Finding(
            f"the `{late.rule.mode}` rule for `{late.text}` never applies to a {' or '.join(shadow.operations)}: "
            f"`{early.text}` matches first",
            at=late.rule.place.labelled("never reached"),
            related=[late.place.labelled("its paths"), early.rule.place.labelled("this comes first")],
            notes=[f"a {shadow.operations[0]} of `{shadow.example}` gets `{early.rule.mode}`"],
            help=f"move this rule above the one for `{early.text}`: the first match wins",
        )
