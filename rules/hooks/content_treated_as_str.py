"""A hook uses a reply's `content` as a string, but the model answers with a list of blocks.

## Why it matters
`content` is a list on OpenAI's Responses API, which a deep agent uses for an `"openai:..."` model, on Gemini 3, with
`output_version="v1"`, and on Claude whenever it thinks or calls a tool. A string method then raises. Worse,
`"secret" in reply.content` is simply false, so a guard never matches. `text` is a string for every model.

## Example
```python
@after_model
def count_apologies(state, runtime):
    if "sorry" in state["messages"][-1].content.lower(): ...
```

## Use instead
```python
@after_model
def count_apologies(state, runtime):
    if "sorry" in state["messages"][-1].text.lower(): ...
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import HookSyntax, Reply, Value, last_name, reply_of, user_hooks

_STRING_METHODS = {name for name in dir(str) if not hasattr(list, name)}
_PATTERN_METHODS = ("search", "match", "fullmatch", "findall", "finditer", "sub", "subn")


@rule(Severity.WARNING, needs=View.SENT)
def content_treated_as_str(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    hooks = list(user_hooks(agent, snapshot))
    for hook in hooks:
        reported, tests = set(), list(_type_tests(hook))
        for use, operand, effect in (found for value in hook.walk() for found in _string_uses(value)):
            for content in _contents(operand):
                assert isinstance(content.node, ast.Attribute)
                message = content.at(content.node.value)
                if content.node in reported or _is_tested(message, tests) or _is_caught(use):
                    continue
                reply = reply_of(hook, message)
                if reply is None or (cause := _why_blocks(agent, reply)) is None:
                    continue
                reported.add(content.node)
                if tests:
                    yield Unsure("this may test the type of the reply's `content` first", at=tests[0].line())
                    continue
                if flattened := next((edit for each in hooks for edit in _flattenings(each)), None):
                    yield Unsure("this may turn the replies into strings first", at=flattened.line())
                    continue
                yield Finding(
                    "the reply's `content` is a list of blocks, but is used as a string",
                    at=use.place(effect),
                    related=content.related_to(use, "a list, not a string"),
                    notes=[cause],
                    help="use `.text`, which is a string for every model",
                    subject=hook.layer.name,
                    fix=Fix("use `.text`", safe=content.node is operand.node).rename_attribute(content.place(), "text"),
                )


def _why_blocks(agent: Agent, reply: Reply) -> str | None:
    if reply.asked:
        return "this model answers in blocks" if reply.asked.replies_in_blocks else None
    request = agent.request
    if request is None or (call := request.call) is None:
        return None
    wire = request.wire
    if wire and wire.api == "responses":
        return f"`{call.name}` is called through the Responses API"
    if call.replies_in_blocks or (
        wire and wire.api == "messages" and wire.thinking.get("type") in ("enabled", "adaptive")
    ):
        return f"`{call.name}` answers in blocks, as it is set up here"
    # Bedrock's older class keeps the text apart from the calls.
    keeps_text_apart = agent.model is not None and "ChatBedrock" in agent.model.lineage
    if wire and wire.api == "messages" and request.tools and reply.may_call_tools and not keeps_text_apart:
        return f"`{call.name}` answers in blocks whenever it calls a tool"
    return None


def _string_uses(value: Value) -> Iterator[tuple[Value, Value, str]]:
    """The use, its operand that must be a string, and what a list there leads to."""
    operands: list[ast.expr] = []
    effect = "this raises TypeError"
    match value.node:
        case ast.Attribute(value=owner, attr=method) if method in _STRING_METHODS:
            operands, effect = [owner], "this raises AttributeError"
        case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[right]):
            operands, effect = [] if isinstance(left, ast.Dict) else [right], "no text is ever found in it"
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[ast.Constant(value=str() as text)]):
            operands, effect = [left] if text else [], "it never equals a string"
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            operands = [one for one, other in ((left, right), (right, left)) if _is_text(value.at(other))]
        case ast.AugAssign(op=ast.Add(), target=target, value=added):
            earlier = value.body.bindings_of(target) if isinstance(target, ast.Name) else []
            operands = [added] if any(map(_is_text, earlier)) else []
            if _is_text(value.at(added)):
                yield from ((value, each, "this adds single characters") for each in earlier or [value.at(target)])
        case ast.Call(func=ast.Attribute(attr="join"), args=[ast.GeneratorExp(elt=item) | ast.ListComp(elt=item)]):
            operands = [item]
        case ast.Call(func=function, args=args) if args:
            operands = _text_arguments(value, function, args)
    yield from ((value, value.at(operand), effect) for operand in operands)


def _text_arguments(call: Value, function: ast.expr, args: list[ast.expr]) -> list[ast.expr]:
    # Only a compiled pattern has these methods, apart from `search`, which a store has too.
    method = function.attr if isinstance(function, ast.Attribute) else ""
    is_pattern = method in _PATTERN_METHODS and (method != "search" or "compile(" in call.body.source.text)
    takes_text = any(name.startswith("re.") or name == "json.loads" for name in call.library_names())
    return args if takes_text or is_pattern or call.called() == "model_validate_json" else []


def _is_text(value: Value) -> bool:
    def is_literal(origin: Value) -> bool:
        if isinstance(origin.node, ast.BinOp):
            return any(isinstance(side, ast.Constant | ast.JoinedStr) for side in (origin.node.left, origin.node.right))
        return isinstance(origin.node, ast.JoinedStr) or bool(origin.strings()) or origin.called() == "str"

    return any(map(is_literal, value.origins()))


def _contents(operand: Value) -> Iterator[Value]:
    for origin in operand.unfolded(_sliced):
        match origin.node:
            case ast.Attribute(attr="content"):
                yield origin
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value="content"), *_]):
                yield origin.at(ast.copy_location(ast.Attribute(owner, "content", ast.Load()), origin.node))


def _sliced(part: Value) -> list[Value]:
    match part.node:
        case ast.Subscript(value=whole, slice=ast.Slice()):
            return [part.at(whole)]
    return []


def _type_tests(hook: HookSyntax) -> Iterator[Value]:
    """Each operand of which the code asks whether it is a string or a list, and that may be a `content`."""
    for value in hook.walk():
        match value.node:
            case ast.Call(func=ast.Name(id="isinstance" | "type"), args=[tested, *_]) | ast.Match(subject=tested):
                if any(_contents(value.at(tested))):
                    yield value.at(tested)


def _is_tested(message: Value, tests: list[Value]) -> bool:
    contents = (content for test in tests for content in _contents(test))
    tested = (each.at(each.node.value) for each in contents if isinstance(each.node, ast.Attribute))
    return any(not _spellings(each).isdisjoint(_spellings(message)) for each in tested)


def _spellings(message: Value) -> set[str]:
    return {ast.unparse(origin.node) for origin in message.origins()}


def _is_caught(use: Value) -> bool:
    """The code expects the error that a list brings."""
    catcher = use.catcher("AttributeError", "TypeError")
    return catcher is not None and any(
        last_name(node) in ("AttributeError", "TypeError") for node in ast.walk(catcher.node)
    )


def _flattenings(hook: HookSyntax) -> Iterator[Value]:
    """Where the hook puts a message's `text` in place of its `content`."""
    for value in hook.walk():
        match value.node:
            case ast.Assign(targets=[ast.Attribute(attr="content")], value=ast.Attribute(attr="text")):
                yield value
            case ast.Dict(keys=[ast.Constant(value="content")], values=[ast.Attribute(attr="text")]):
                yield value
