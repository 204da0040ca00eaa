"""The model can run commands on the host without approval.

## Why it matters
`LocalShellBackend`, and `ShellToolMiddleware` with its default policy, run whatever the model writes with the rights
of your process. Neither `root_dir` nor `virtual_mode` confines a command, and any text that the model reads can ask
it for one. Gate the tool, or use a sandbox.

## Example
```python
create_deep_agent(model, backend=LocalShellBackend("workspace"))
```

## Use instead
```python
create_deep_agent(model, backend=LocalShellBackend("workspace"), interrupt_on={"execute": True}, checkpointer=saver)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, possible_approval
from stacklint.snapshot import USER
from stacklint.snapshot.safety import HostShell


@rule(Severity.WARNING)
def shell_without_approval(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.parent_name:
        return
    ungated: dict[HostShell, list[Agent]] = {}
    for member in agent.reachable():
        for shell in member.safety.shells:
            is_built_in = shell.tool in member.tools and member.tools[shell.tool].source != USER
            if not is_built_in or shell.tool not in member.offered_tools or member.safety.gate(shell.tool):
                continue
            if excuse := possible_approval(shell.tool, member, snapshot):
                yield from excuse.doubts
            elif shell not in member.safety.host_shells:
                yield Unsure(
                    f"`{shell.provider}` runs commands in its own way, which may be no sandbox", at=shell.place
                )
            else:
                ungated.setdefault(shell, []).append(member)
    for shell, members in ungated.items():
        first = members[0]
        waiver = first.safety.waiver(shell.tool)
        gate = f'{{"{shell.tool}": True}}'
        setting = f"HumanInTheLoopMiddleware({gate})" if first.kind == "plain" else f"interrupt_on={gate}"
        yield Finding(
            f"`{shell.tool}` runs the model's commands on this machine without approval",
            at=shell.place.labelled(f"`{shell.provider}` is no sandbox"),
            related=[waiver.place.labelled("its gate is off")] if waiver else first.declarations("ungated here"),
            notes=[f"nothing pauses {listed(member.route_to(shell.tool) for member in members)}"],
            help=f"gate it with `{setting}`, or run the commands in a sandbox",
            agent=first,
            subject=shell.tool,
        )
