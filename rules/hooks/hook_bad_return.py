"""A hook returns a kind of value that LangChain cannot use.

## Why it matters
A model wrapper must return an `AIMessage` or a `ModelResponse`, a tool wrapper a `ToolMessage` or a `Command`, and a
state hook a dict or `None`. Most other values crash the run. Two do not: under `create_agent`, a string from a tool
wrapper becomes a user message and leaves the call unanswered, and a bare message from a state hook is dropped.

## Example
```python
@wrap_model_call
def no_passwords(request, handler):
    if "password" in request.messages[-1].text:
        return "Please do not send passwords here."
    return handler(request)
```

## Use instead
```python
@wrap_model_call
def no_passwords(request, handler):
    if "password" in request.messages[-1].text:
        return AIMessage("Please do not send passwords here.")
    return handler(request)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import HookSyntax, Value, user_hooks

_STRING, _DICT, _LIST, _REQUEST = "a string", "a dict", "a list", "the request"
_MESSAGES = {
    "AIMessage": "an `AIMessage`",
    "HumanMessage": "a `HumanMessage`",
    "SystemMessage": "a `SystemMessage`",
    "ToolMessage": "a `ToolMessage`",
}
_MADE_BY = {
    **_MESSAGES,
    **dict.fromkeys(("str", "repr", "dumps"), _STRING),
    **dict.fromkeys(("bool", "any", "all", "isinstance"), "a bool"),
    "dict": _DICT,
    "list": _LIST,
    "Command": "a `Command`",
    "ModelResponse": "a `ModelResponse`",
}
_PARTS_OF_A_REPLY = {"content": _STRING, "text": _STRING, "result": _LIST}
_STRING_METHODS = ("format", "join", "replace", "strip", "lower", "upper")
_ACCEPTED = {
    "wrap_model_call": (_MADE_BY["AIMessage"], _MADE_BY["ModelResponse"]),
    "wrap_tool_call": (_MADE_BY["ToolMessage"], _MADE_BY["Command"], _LIST),
    "state": (_DICT, _MADE_BY["Command"]),
}
_ADVICE = {
    "wrap_model_call": "return `AIMessage(text)`, or the handler's result",
    "wrap_tool_call": 'return `ToolMessage(text, tool_call_id=request.tool_call["id"])`, or the handler\'s result',
    "state": 'return None to go on, or a dict of state updates such as `{"messages": [...]}`',
}


@rule(Severity.ERROR, needs=View.SOURCE)
def hook_bad_return(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for hook in user_hooks(agent, snapshot):
        if hook.hook.decorator == "dynamic_prompt" or hook.body.is_generator:
            continue
        role = hook.hook.event if hook.hook.is_wrapper else "state"
        for answer in hook.body.returned:
            for origin in answer.certain_origins():
                kind = _kind_of(hook, origin)
                if not kind or kind in _ACCEPTED[role] or _works_anyway(hook, origin, kind, role):
                    continue
                if not hook.returns_directly:
                    yield Unsure(f"`{hook.title}` returns {kind}, unless its decorator converts it", at=answer.place())
                else:
                    yield Finding(
                        f"`{hook.title}` returns {kind}, which LangChain cannot use there",
                        at=answer.place(),
                        related=origin.related_to(answer, f"this is {kind}"),
                        notes=[_consequence(agent, kind, role)],
                        help=_ADVICE[role],
                        subject=hook.layer.name,
                    )


def _kind_of(hook: HookSyntax, origin: Value) -> str | None:
    operands = (
        origin.unfolded(lambda each: map(each.at, _text_operands(each.node))) if _text_operands(origin.node) else ()
    )
    return _STRING if any(_own_kind(hook, each) == _STRING for each in operands) else _own_kind(hook, origin)


def _own_kind(hook: HookSyntax, origin: Value) -> str | None:
    if hook.paths_of(origin) == {"request"} or hook.is_override(origin):
        return _REQUEST
    match origin.node:
        case ast.Constant(value=bool()) | ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return "a bool"
        case ast.Constant(value=str()) | ast.JoinedStr():
            return _STRING
        case ast.Constant(value=int() | float()):
            return "a number"
        case ast.Dict() | ast.DictComp():
            return _DICT
        case ast.List() | ast.ListComp():
            return _LIST
        case ast.Tuple():
            return "a tuple"
        case ast.Subscript(value=state, slice=ast.Constant(value="messages")):
            return _LIST if hook.stands_for(origin.at(state), *hook.STATE) else None
        case ast.Attribute(value=reply, attr=part) if part in _PARTS_OF_A_REPLY:
            is_reply = all(hook.calls_handler(each) for each in origin.at(reply).origins())
            return _PARTS_OF_A_REPLY[part] if is_reply else None
    return None if origin.callee() else _MADE_BY.get(origin.called())


def _text_operands(node: ast.AST) -> list[ast.expr]:
    """The parts of an expression that make it a string if one of them is."""
    match node:
        case ast.BinOp(op=ast.Add() | ast.Mod(), left=left, right=right):
            return [left, right]
        case ast.Subscript(value=text, slice=ast.Slice()):
            return [text]
        case ast.Call(func=ast.Attribute(value=text, attr=method)) if method in _STRING_METHODS:
            return [text]
    return []


def _works_anyway(hook: HookSyntax, origin: Value, kind: str, role: str) -> bool:
    """A message may be spelled as a dict, and a state hook may return several commands."""
    if (role, kind) == ("wrap_tool_call", _DICT):
        return any(entry.key == "tool_call_id" for entry in origin.entries(hook.body))
    is_sequence = isinstance(origin.node, ast.List | ast.ListComp | ast.Tuple)
    return (
        role == "state" and is_sequence and any(origin.at(node).called() == "Command" for node in ast.walk(origin.node))
    )


def _consequence(agent: Agent, kind: str, role: str) -> str:
    is_message = kind in _MESSAGES.values()
    if role == "state" and is_message:
        return "the message is dropped without a word"
    if role == "wrap_tool_call" and agent.kind == "plain" and (is_message or kind == _STRING):
        return f"it joins the conversation{'' if is_message else ' as a user message'}, and the call stays unanswered"
    return "the run crashes when this is returned"
