"""A pause is always answered with one decision, though it may hold several calls.

## Why it matters
When one reply of the model has two calls that need approval, they make one pause, and the gate wants a decision for
each. A list of one then raises `ValueError`, and the thread stays paused. The rule is quiet if the project counts the
calls of a pause, turns parallel calls off, or has a hook that looks at the calls of a reply. A script that sends one
fixed question is not reported.

## Example
```python
def approve(config):
    return agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
```

## Use instead
```python
def approve(config):
    calls = agent.get_state(config).interrupts[0].value["action_requests"]
    return agent.invoke(Command(resume={"decisions": [{"type": "approve"} for _ in calls]}), config)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Value, listed
from stacklint.kit.code.resumes import (
    counts,
    decisions_of,
    gates_of,
    has_stock_gates,
    may_call_one_at_a_time,
    resumes_of,
)
from stacklint.kit.code.runs import given


@rule(Severity.INFO)
def resume_one_decision(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    resumes = [each for each in resumes_of(agent, snapshot) if not _is_scripted(each.payload)]
    lists = [given(value) for resume in resumes for answer in resume.answers for value in decisions_of(answer)]
    single = [origins[0] for origins in lists if origins and all(map(_has_one_item, origins))]
    if not single or not has_stock_gates(agent, snapshot) or any(gate.per_call for gate in gates_of(agent)):
        return
    if not may_call_one_at_a_time(agent, snapshot) and not counts(snapshot, "action"):
        tools = listed(dict.fromkeys(gate.tool for gate in gates_of(agent)), "or")
        yield Finding(
            "a pause gets one decision, however many calls it holds",
            at=single[0].place("always one"),
            related=[each.line("and here") for each in single[1:]],
            notes=[f"when one reply has two calls of {tools}, resuming raises ValueError"],
            help="send one decision for each of the pause's `action_requests`",
        )


def _has_one_item(origin: Value) -> bool:
    if not isinstance(origin.node, ast.List) or len(origin.node.elts) != 1:
        return False
    uses = origin.variable.uses() if origin.variable else ()
    is_changed = any(isinstance(use.parent, ast.Attribute) for use in uses)
    return not isinstance(origin.node.elts[0], ast.Starred) and not is_changed


def _is_scripted(payload: Value) -> bool:
    """At the top level of a file and in no loop, where its author knows the question."""
    return isinstance(payload.body.node, ast.Module) and not payload.is_in_loop
