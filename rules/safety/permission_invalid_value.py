"""A permission has an operation or a mode that deepagents does not know.

## Why it matters
Neither value is checked. The operations are `read` and `write`, not the names of tools, and a rule for any other is
never consulted. The modes are `allow`, `deny` and `interrupt`, and any other lets the call through.

## Example
```python
FilesystemPermission(operations=["write_file"], paths=["/reference/**"], mode="block")
```

## Use instead
```python
FilesystemPermission(operations=["write"], paths=["/reference/**"], mode="deny")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule
from stacklint.kit import listed, nearest
from stacklint.snapshot import FILE_TOOLS, Permission

_OPERATION_OF = {tool: operation for operation, tools in FILE_TOOLS.items() for tool in tools} | {"edit": "write"}
_MODE_OF = {
    **dict.fromkeys(("block", "reject", "forbid", "disallow", "denied"), "deny"),
    **dict.fromkeys(("ask", "confirm", "prompt", "review"), "interrupt"),
}


@rule(Severity.ERROR)
def permission_invalid_value(agent: Agent) -> Iterator[Finding]:
    vocabulary = agent.safety.vocabulary
    for permission in agent.safety.permissions:
        if permission.unknown_operations:
            yield _unknown_operations(permission, vocabulary.operations)
        if vocabulary.modes and permission.mode not in vocabulary.modes:
            yield _unknown_mode(permission, vocabulary.modes)


def _unknown_operations(permission: Permission, known: tuple[str, ...]) -> Finding:
    unknown = permission.unknown_operations
    meant = dict.fromkeys(nearest(_OPERATION_OF.get(name, name), known) for name in unknown)
    return Finding(
        f"deepagents never consults a permission for {listed(unknown, 'or')}",
        at=permission.place.argument("operations", 0).text(unknown[0]).labelled("unknown operation"),
        related=[permission.place.labelled("in this rule")],
        notes=[f"`{operation}` covers {listed(tools)}" for operation, tools in FILE_TOOLS.items()],
        help=f"use {listed(known, 'or') if None in meant else listed(map(str, meant))}",
    )


def _unknown_mode(permission: Permission, known: tuple[str, ...]) -> Finding:
    meant = nearest(_MODE_OF.get(permission.mode.casefold(), permission.mode), known)
    return Finding(
        f"`{permission.mode}` is no permission mode, so this rule allows what it matches",
        at=permission.place.argument("mode", 2).text(permission.mode).labelled("unknown mode"),
        related=[permission.place.labelled("in this rule")],
        notes=[f"the modes are {listed(known)}"],
        help=f'write "{meant}"' if meant else f"use {listed(known, 'or')}",
    )
