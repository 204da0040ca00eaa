"""What `Command(resume=...)` sends is not what the approval gate reads.

## Why it matters
The gate takes `{"decisions": [...]}`, and each decision is a dict with a `type`. An `edit` needs an `edited_action`
with `name` and `args`, and a `respond` needs a `message`. Any other shape raises when the reviewer answers. A key that
the gate does not know is ignored, so a reason under `feedback` never reaches the model. With
`interrupt_mode="per_call"` the payload is one decision, without the list.

A payload is judged if it is traced to the agent's `invoke` or `stream`. One that has `decisions` is also judged if it
is traced to no graph and only one agent has gates. Where the project calls `interrupt` itself, no other payload is.
With a subclass of the gate, or a pause of the project's that reads `decisions`, the rule is reported as skipped.

## Example
```python
agent.invoke(Command(resume={"decisions": [{"type": "reject", "feedback": why}]}), config)
```

## Use instead
```python
agent.invoke(Command(resume={"decisions": [{"type": "reject", "message": why}]}), config)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Entry, Value, listed
from stacklint.kit.code.ingredients import appended_to
from stacklint.kit.code.resumes import gates_of, has_stock_gates, origins_given, resumes_of
from stacklint.kit.code.runs import given_entries, is_written_dict, mentions

_SHAPE = '{"decisions": [{"type": "approve"}]}'
_NEEDS = {"edit": "edited_action", "respond": "message"}
_FOR_THE_MODEL = (
    "feedback", "reason", "comment", "comments", "explanation", "note", "text", "content", "msg", "response", "args",
    "message", "messages", "rejection_reason", "reject_reason",
)  # fmt: skip


@rule(Severity.ERROR)
def resume_payload_invalid(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    resumes = list(resumes_of(agent, snapshot))
    if not resumes or not (gates := gates_of(agent)):
        return
    if not has_stock_gates(agent, snapshot):
        yield Unsure("a gate of the project's own may read this payload", at=resumes[0].payload.line())
        return
    known = next(filter(None, (member.safety.vocabulary.decisions for member in agent.reachable())), ())
    # A caller that reads what each pause allows may serve more decisions than these gates have.
    allowed = set(known) if any(mentions(snapshot, "review_configs")) else {d for gate in gates for d in gate.decisions}
    modes = {gate.per_call for gate in gates}
    for resume in resumes if len(modes) == 1 and known else ():
        for answer in resume.answers:
            for decision in [answer] if True in modes else _decisions_in(answer):
                yield from _in_decision(decision, known, allowed if resume.is_for_a_gate else set(known))
            yield from () if True in modes else _in_answer(answer)


def _in_answer(answer: Value) -> Iterator[Finding]:
    if kind := _kind(answer, but="a dict"):
        yield _raises(f"the gate is resumed with {kind}, where it reads `decisions` from a dict", answer, _SHAPE)
    entries = _all_entries(answer)
    if entries and "decisions" not in entries:
        yield _raises("the gate is resumed with a dict that has no `decisions`", answer, _SHAPE)
    elif entries:
        for origin in origins_given(entries["decisions"].value):
            if kind := _kind(origin, but="a list"):
                yield _raises(f"`decisions` must be a list, and is {kind}", origin, _SHAPE)
        for key in (key for key in entries if key in _FOR_THE_MODEL):
            yield _ignored(entries[key], "beside `decisions`", "put the text in the `message` of a `reject`")


def _decisions_in(answer: Value) -> Iterator[Value]:
    lists = [entry.value for entry in given_entries(answer) if entry.key == "decisions"]
    for value in lists:
        for origin in value.unfolded(_lists_in):
            items = list(appended_to(origin, map(origin.at, origin.body.nodes)))
            match origin.node:
                case ast.List(elts=written):
                    items += map(origin.at, written)
                case ast.ListComp(elt=item):
                    items.append(origin.at(item))
            # What `extend` adds is a list.
            yield from (each for item in items for each in origins_given(item) if _kind(each) != "a list")


def _lists_in(origin: Value) -> list[Value]:
    return [origin.at(origin.node.left), origin.at(origin.node.right)] if isinstance(origin.node, ast.BinOp) else []


def _in_decision(decision: Value, known: tuple[str, ...], allowed: set[str]) -> Iterator[Finding]:
    if kind := _kind(decision, but="a dict"):
        yield _raises(f"a decision must be a dict, and this is {kind}", decision, '{"type": "approve"}')
    if not (entries := _all_entries(decision)):
        return
    if "type" not in entries:
        yield _raises("this decision has no `type`", decision, '{"type": "approve"}')
        return
    origins = [each for entry in given_entries(decision) if entry.key == "type" for each in origins_given(entry.value)]
    types = {name: origin for origin in origins for name in origin.strings()[:1] if _kind(origin)}
    for name, origin in types.items():
        if name not in allowed:
            fault = "is no decision" if name not in known else "is allowed by no gate of this agent"
            yield Finding(
                f"`{name}` {fault}",
                at=origin.place("resuming with this raises"),
                help=f"send {listed([each for each in known if each in allowed], 'or')}"
                + (", or add it to `allowed_decisions`" if name in known else ""),
            )
        elif name in _NEEDS and _NEEDS[name] not in entries:
            shape = '"edited_action": {"name": ..., "args": {...}}' if name == "edit" else '"message": ...'
            yield _raises(f"the decision `{name}` has no `{_NEEDS[name]}`", decision, f'{{"type": "{name}", {shape}}}')
    for action in origins_given(entries["edited_action"].value) if "edited_action" in entries else ():
        if (keys := _all_entries(action)) and (missing := [key for key in ("name", "args") if key not in keys]):
            yield _raises(f"`edited_action` has no {listed(missing, 'or')}", action, '{"name": ..., "args": {...}}')
    if set(types) == {"approve"} and len(origins) == 1 and "edited_action" in entries:
        yield _ignored(entries["edited_action"], "in an `approve`", 'write `"type": "edit"`')
    if "message" not in entries and ("reject" in types or not types):
        for key in (key for key in entries if key in _FOR_THE_MODEL and (types or key != "args")):
            yield _ignored(entries[key], "in a decision", 'write `"message"`, which the model gets as the reason')


def _kind(origin: Value, but: str = "") -> str | None:
    """What a value is certain to be. None says nothing, since a variable often starts as that."""
    match origin.node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            kind = "a string"
        case ast.Call(func=ast.Name(id="input")):
            kind = "a string"
        case ast.Constant(value=bool()) | ast.Compare():
            kind = "a bool"
        case ast.arg(annotation=ast.Name(id="str" | "bool" as name)):
            kind = "a string" if name == "str" else "a bool"
        case ast.List() | ast.ListComp() | ast.BinOp(op=ast.Mult(), left=ast.List()):
            kind = "a list"
        case ast.Dict():
            kind = "a dict"
        case _:
            return None
    return None if kind == but else kind


def _all_entries(origin: Value) -> dict[str, Entry]:
    """The entries of a dict by key. Empty unless they are all known."""
    entries = given_entries(origin)
    uses = origin.variable.uses() if origin.variable else ()
    is_changed = any(
        isinstance(use.parent, ast.AugAssign)
        or (isinstance(use.parent, ast.Attribute) and use.parent.attr == "update" and not _adds_known_keys(use))
        for use in uses
    )
    if is_changed or not is_written_dict(origin) or any(entry.key is None for entry in entries):
        return {}
    return {entry.key: entry for entry in entries if entry.key}


def _adds_known_keys(use: Value) -> bool:
    call = use.at(use.parent).parent
    return isinstance(call, ast.Call) and all(isinstance(each, ast.Dict) for each in call.args)


def _raises(message: str, at: Value, shape: str) -> Finding:
    return Finding(message, at=at.place("resuming with this raises"), help=f"send `{shape}`")


def _ignored(entry: Entry, where: str, advice: str) -> Finding:
    return Finding(
        f"the gate ignores `{entry.key}` {where}",
        at=entry.written.place("this has no effect"),
        help=advice,
        severity=Severity.WARNING,
    )
