"""Several pauses can be open at once, and the resume does not say which one it answers.

## Why it matters
Calls of one reply run side by side. If each can pause, as a tool that calls `interrupt` does, or a subagent with a
gate, or a gate with `interrupt_mode="per_call"`, then two of them leave two pauses. LangGraph takes an answer only
under the id of its pause then, and raises `RuntimeError` otherwise. The automatic subagent alone is not reported. Nor
is a project that counts its pauses, turns parallel calls off, or has a hook that looks at the calls of a reply.

## Example
```python
agent.invoke(Command(resume={"decisions": decide(pauses[0])}), config)
```

## Use instead
```python
agent.invoke(Command(resume={pause.id: {"decisions": decide(pause)} for pause in pauses}), config)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Value, code_of
from stacklint.kit.code.resumes import counts, may_call_one_at_a_time, own_pauses, resumes_of
from stacklint.kit.code.runs import given, given_entries


@rule(Severity.INFO)
def resume_without_id(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    payloads = [resume.payload for resume in resumes_of(agent, snapshot)]
    if not payloads or not all(_has_no_id(origin) for payload in payloads for origin in given(payload)):
        return
    cause = next(_causes(agent, snapshot), None)
    if cause and not may_call_one_at_a_time(agent, snapshot) and not counts(snapshot, "interrupt"):
        yield Finding(
            "this answers a pause without its id, and several can be open at once",
            at=payloads[0].place("no id"),
            notes=[f"{cause} leave two pauses, and resuming then raises RuntimeError"],
            help="answer each pause under its id: `Command(resume={pause.id: answer for pause in ...})`",
        )


def _has_no_id(origin: Value) -> bool:
    if entries := given_entries(origin):
        return all(entry.key for entry in entries)
    if isinstance(origin.node, ast.arg):
        return origin.node.annotation is not None and ast.unparse(origin.node.annotation) in ("str", "bool")
    return isinstance(origin.node, ast.Constant | ast.JoinedStr | ast.Compare) or origin.called() in ("input", "strip")


def _causes(agent: Agent, snapshot: Snapshot) -> Iterator[str]:
    pauses = {each.node for each in own_pauses(snapshot)}
    for member in (each for each in agent.reachable() if not each.automatic):
        gates = [gate for gate in member.safety.gates if gate.enabled]
        if member is not agent and any(gate.tool in member.offered_tools for gate in gates):
            yield f"two tasks for `{member.name}` in one reply"
        yield from (f"two calls of `{gate.tool}` in one reply" for gate in gates if gate.per_call)
        for tool in member.user_tools if pauses else ():
            bodies = (body for function in tool.functions for body in code_of(function, snapshot)[:1])
            if any(value.node in pauses for body in bodies for value in body.walk()):
                yield f"two calls of `{tool.name}` in one reply"
