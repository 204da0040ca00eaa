"""A `deny` rule keeps the model from reading its own large tool results.

## Why it matters
deepagents moves a tool result of more than 20,000 tokens to a file under `/large_tool_results/`, and tells the model to
read it there. Permissions do not bind that write, but they bind the read. Under a catch-all `deny`, the model sees a
preview of the result and can never get the rest. An agent with nothing but the built-in tools is not reported.

## Example
```python
permissions = [
    FilesystemPermission(["read"], ["/docs/**"], "allow"),
    FilesystemPermission(["read", "write"], ["/**"], "deny"),
]
```

## Use instead
```python
permissions = [
    FilesystemPermission(["read"], ["/docs/**", "/large_tool_results/**"], "allow"),
    FilesystemPermission(["read", "write"], ["/**"], "deny"),
]
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule


@rule(Severity.WARNING)
def permission_blocks_large_results(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    denied = agent.safety.denied_results if agent.safety.permissions else None
    # A pattern that names the folder is meant.
    if denied is None or "large_tool_results" in denied.pattern.text:
        return
    if snapshot.tools_unknown or any(tool.name in agent.offered_tools for tool in agent.user_tools):
        yield Finding(
            f"the `deny` rule for `{denied.pattern.text}` keeps the model from its large tool results",
            at=denied.pattern.place.labelled(f"this matches `{denied.folder}/`"),
            related=[denied.pattern.rule.place.labelled("in this rule")],
            notes=["a large result is moved there, and the model gets only a preview"],
            help=f'put `FilesystemPermission(["read"], ["{denied.folder}/**"], "allow")` before this rule',
        )
