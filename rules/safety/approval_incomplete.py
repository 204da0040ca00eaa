"""Some of the tools that change files need approval, and another does not.

## Why it matters
`write_file`, `edit_file` and, from deepagents 0.7, `delete` all change the same files. With a gate on only some of
them, the model changes a file through another with no pause. Set a tool to `False` to say that it may run freely.

## Example
```python
create_deep_agent(model, backend=FilesystemBackend("notes"), interrupt_on={"write_file": True})
```

## Use instead
```python
gates = {"write_file": True, "edit_file": True, "delete": True}
create_deep_agent(model, backend=FilesystemBackend("notes"), interrupt_on=gates)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, possible_approval
from stacklint.snapshot.catalogue import WRITE_TOOLS


@rule(Severity.WARNING)
def approval_incomplete(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    offered = [tool for tool in WRITE_TOOLS if tool in agent.offered_tools and agent.is_file_tool(tool)]
    gates = [gate for gate in agent.safety.written_gates if gate.tool in offered]
    forgotten = [tool for tool in offered if not agent.safety.gate(tool) and not agent.safety.waiver(tool)]
    if not (gates and forgotten and agent.keeps_files):
        return
    if excuses := [excuse for tool in forgotten if (excuse := possible_approval(tool, agent, snapshot))]:
        yield from (doubt for excuse in excuses for doubt in excuse.doubts)
    else:
        yield Finding(
            f"approval is needed for {listed(gate.tool for gate in gates)}, "
            f"but {listed(forgotten)} can change the same files without it",
            at=gates[0].mapping.labelled(f"no entry for {listed(forgotten, 'or')}"),
            related=[gates[0].place.labelled("gated here")],
            notes=[f"nothing pauses {listed(agent.route_to(tool) for tool in forgotten)}"],
            help=f"add {listed(forgotten)} with `True`, or with `False` if that is intended",
        )
