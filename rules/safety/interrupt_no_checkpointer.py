"""An agent pauses for approval, but has no checkpointer with which to resume.

## Why it matters
The first call pauses as it should, so the fault stays hidden until someone answers: resuming then raises
`RuntimeError`, since the paused run was never saved. A gate on any subagent counts, and so does a permission with
`mode="interrupt"`. Only the outermost graph needs the checkpointer. A graph listed in `langgraph.json` gets one from
the server. The rule is also quiet when one may arrive through code that did not run: a factory's parameter, an
assignment to the graph, or an outer graph that runs the agent. If such code cannot be traced to this agent, the rule
is reported as skipped.

## Example
```python
agent = create_deep_agent(model, [send_email], interrupt_on={"send_email": True})
```

## Use instead
```python
agent = create_deep_agent(model, [send_email], interrupt_on={"send_email": True}, checkpointer=InMemorySaver())
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, possible_supplier
from stacklint.snapshot import Gate


@rule(Severity.WARNING)
def interrupt_no_checkpointer(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.parent_name or agent.has_checkpointer or agent.served:
        return
    gated = [(member, gate) for member in agent.reachable() for gate in member.safety.gates if gate.enabled]
    if gated and (excuse := possible_supplier("checkpointer", agent, snapshot)):
        yield from excuse.doubts
    elif gated:
        routes = [member.route_to(gate.tool) for member, gate in gated if not member.automatic]
        yield Finding(
            "this agent pauses for approval, but without a checkpointer it cannot be resumed",
            at=agent.setting("checkpointer").labelled("no checkpointer"),
            related=[_origin(*gated[0]).labelled("this makes it pause")],
            notes=[f"it pauses at {listed(routes)}"] if routes else [],
            help="pass `checkpointer=`, such as `InMemorySaver()`, to the outermost graph",
        )


def _origin(agent: Agent, gate: Gate) -> Place:
    asking = [permission.place for permission in agent.safety.permissions if permission.mode == "interrupt"]
    return asking[0] if gate.generated and asking else gate.place
