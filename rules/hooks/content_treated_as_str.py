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
import itertools
from collections.abc import Iterator
from typing import Literal

from stacklint import Agent, Finding, Fix, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import HookSyntax, Value, last_name, referent_of, user_hooks

_Whose = Literal["agent", "final", "side"]
"""A reply of the agent's model, its last one of a run, or one of another model that answers in blocks."""

_STRING_METHODS = {name for name in dir(str) if not hasattr(list, name)}
_PATTERN_METHODS = ("search", "match", "fullmatch", "findall", "finditer", "sub", "subn")
_MAX_HOPS = 4


@rule(Severity.WARNING, needs=View.SENT)
def content_treated_as_str(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    hooks = list(user_hooks(agent, snapshot))
    for hook in hooks:
        reported = set()
        for use, operand, effect in (found for value in hook.walk() for found in _string_uses(value)):
            for content in _contents(operand):
                assert isinstance(content.node, ast.Attribute)
                message = content.at(content.node.value)
                whose = None if content.node in reported or _is_checked(use, content) else _whose(hook, message)
                if whose is None or (cause := _why_blocks(agent, whose, message)) is None:
                    continue
                reported.add(content.node)
                if flattened := next((edit for other in hooks for edit in _flattenings(other)), None):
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


def _why_blocks(agent: Agent, whose: _Whose, message: Value) -> str | None:
    if whose == "side":
        return "this model answers in blocks"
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
    if wire and wire.api == "messages" and request.tools and whose == "agent" and not keeps_text_apart:
        is_final = _is_ruled_out(message, calls_a_tool=True)
        return None if is_final else f"`{call.name}` answers in blocks whenever it calls a tool"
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
        case ast.Call(args=[*_] as args) if args:
            operands = _text_arguments(value, args)
    yield from ((value, value.at(operand), effect) for operand in operands)


def _text_arguments(call: Value, args: list[ast.expr]) -> list[ast.expr]:
    assert isinstance(call.node, ast.Call)
    function = call.node.func
    names = [origin.library_name() or "" for origin in call.at(function).origins()]
    # Only a compiled pattern has these methods, apart from `search`, which a store has too.
    method = function.attr if isinstance(function, ast.Attribute) else ""
    is_pattern = method in _PATTERN_METHODS and (method != "search" or "compile(" in call.body.source.text)
    takes_text = any(name.startswith("re.") or name == "json.loads" for name in names)
    return args if takes_text or is_pattern or call.called() == "model_validate_json" else []


def _is_text(value: Value) -> bool:
    def is_literal(origin: Value) -> bool:
        if isinstance(origin.node, ast.BinOp):
            return any(isinstance(side, ast.Constant | ast.JoinedStr) for side in (origin.node.left, origin.node.right))
        return isinstance(origin.node, ast.JoinedStr) or bool(origin.strings()) or origin.called() == "str"

    return any(map(is_literal, value.origins()))


def _contents(operand: Value, hops: int = _MAX_HOPS) -> Iterator[Value]:
    for origin in operand.origins() if hops else ():
        match origin.node:
            case ast.Attribute(attr="content"):
                yield origin
            case ast.Subscript(value=whole, slice=ast.Slice()):
                yield from _contents(origin.at(whole), hops - 1)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value="content"), *_]):
                yield origin.at(ast.copy_location(ast.Attribute(owner, "content", ast.Load()), origin.node))


def _is_checked(use: Value, content: Value) -> bool:
    """The code asks whether it has a string or a list, or catches the error that a list brings."""
    bodies = {body.node: body for each in (use, content) for body in (each.body, *each.body.callers)}
    for value in (value for body in bodies.values() for value in body.walk()):
        match value.node:
            case ast.Call(func=ast.Name(id="isinstance" | "type"), args=[tested, *_]) | ast.Match(subject=tested):
                if any(_contents(value.at(tested))):
                    return True
    catcher = use.catcher("AttributeError", "TypeError")
    return catcher is not None and any(
        last_name(node) in ("AttributeError", "TypeError") for node in ast.walk(catcher.node)
    )


def _whose(hook: HookSyntax, message: Value) -> _Whose | None:
    """None unless the message is known to be a reply, at least at times."""
    event = hook.hook.event
    for origin in message.origins():
        if isinstance(origin.node, ast.Call) and isinstance(origin.node.func, ast.Attribute):
            model = referent_of(hook, origin.at(origin.node.func.value)) if "invoke" in origin.called() else None
            if model:
                return "side" if model.replies_in_blocks else None
        collection, index = _item_of(origin)
        kinds = _kinds_tested(message, origin)
        if collection is None or (kinds and "ai" not in kinds) or _is_ruled_out(message):
            continue
        if _is_result(hook, collection):
            return "agent"
        if index is None and any(ast.unparse(each.node).endswith("[-1:]") for each in _wholes(collection)):
            index = -1
        if _is_history(hook, collection) and (kinds or index is None or (index == -1 and "after_" in event)):
            is_last = index == -1 or (index is None and "reversed" in ast.unparse(collection.node))
            return "final" if is_last and event in ("after_agent", "before_agent") else "agent"
    return None


def _item_of(origin: Value) -> tuple[Value | None, object]:
    """The list that a value is taken from, and its index. None is the index of a loop."""
    match origin.node, origin.body.source.parents.get(origin.node):
        case ast.Subscript(value=items, slice=ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as back))), _:
            return origin.at(items), -back
        case ast.Subscript(value=items, slice=index), _:
            return origin.at(items), getattr(index, "value", "?")
        case ast.Name(), ast.For(iter=items) | ast.AsyncFor(iter=items) | ast.comprehension(iter=items):
            return origin.at(items), None
        case ast.Name(), ast.Tuple(elts=[ast.Starred(), last]) as targets if last is origin.node:
            assignment = origin.at(targets).parent
            return (origin.at(assignment.value), -1) if isinstance(assignment, ast.Assign) else (None, None)
        case ast.Call(func=ast.Name(id="next"), args=[ast.GeneratorExp(generators=[loop]), *_]), _:
            return origin.at(loop.iter), None
    return None, None


def _wholes(collection: Value, hops: int = _MAX_HOPS) -> Iterator[Value]:
    """A list and each one that it is a slice, a filtered copy or the reverse of."""
    for origin in collection.origins() if hops else ():
        yield origin
        match origin.node:
            case (
                ast.Subscript(value=whole, slice=ast.Slice())
                | ast.Call(func=ast.Name(id="reversed" | "list"), args=[whole])
                | ast.ListComp(generators=[ast.comprehension(iter=whole)])
            ):
                yield from _wholes(origin.at(whole), hops - 1)


def _is_result(hook: HookSyntax, collection: Value) -> bool:
    fields = [(each, each.node) for each in _wholes(collection) if isinstance(each.node, ast.Attribute)]
    responses = (each.at(field.value) for each, field in fields if field.attr == "result")
    calls = {call.node for call in hook.handler_calls()} if hook.hook.event == "wrap_model_call" else set()
    return any(origin.node in calls for response in responses for origin in response.origins())


def _is_history(hook: HookSyntax, collection: Value) -> bool:
    for whole in _wholes(collection):
        match whole.node:
            case ast.Subscript(value=state, slice=key) | ast.Call(func=ast.Attribute(state, "get"), args=[key, *_]):
                if whole.at(key).strings() == ["messages"] and hook.stands_for(whole.at(state), *hook.STATE):
                    return True
        if hook.stands_for(whole, "request.messages"):
            return True
    return False


def _kinds_tested(message: Value, origin: Value) -> set[str]:
    """The types of message that the code tests this one for, such as `ai`. `?` is a test that we cannot read."""
    collection, _ = _item_of(origin)
    filters = [each for each in (origin, *(_wholes(collection) if collection else ())) if _is_filter(each.node)]
    kinds = {kind for each in filters for node in ast.walk(each.node) for kind in _kinds_in(node)[1]}
    for body in {body.node: body for body in (message.body, *message.body.callers, origin.body)}.values():
        for node in body.nodes:
            tested, found = _kinds_in(node)
            if tested and any(_is_same(each, origin) for each in body.at(tested).origins()):
                kinds |= found
    return kinds


def _is_filter(node: ast.AST) -> bool:
    return isinstance(node, ast.ListComp) or last_name(node) == "next"


def _is_same(one: Value, other: Value) -> bool:
    is_alike = not isinstance(one.node, ast.Name) and ast.dump(one.node) == ast.dump(other.node)
    return one.node is other.node or is_alike


def _kinds_in(test: ast.AST) -> tuple[ast.expr | None, set[str]]:
    match test:
        case ast.Call(func=ast.Name(id="isinstance"), args=[tested, classes]):
            names = filter(None, map(last_name, ast.walk(classes)))
            return tested, {"ai" if name.startswith(("AIMessage", "BaseMessage")) else "?" for name in names}
        case ast.Compare(
            left=ast.Attribute(tested, "type" | "role" | "name")
            | ast.Call(func=ast.Name(id="getattr"), args=[tested, ast.Constant(value="type" | "role" | "name"), *_]),
            comparators=[other],
        ):
            return tested, {str(node.value) for node in ast.walk(other) if isinstance(node, ast.Constant)} or {"?"}
    return None, set()


def _is_ruled_out(message: Value, *, calls_a_tool: bool = False) -> bool:
    """The tests on the way keep a reply, or one that calls a tool, from the place where the content is read."""
    origins = message.origins()

    def gives(test: Value) -> bool | None:
        return _for_a_reply(test, origins, calls_a_tool=calls_a_tool)

    def passes(point: Value, step: Value) -> bool:
        if not isinstance(point.node, ast.If) or (result := gives(point.at(point.node.test))) is None:
            return True
        return (step.node is point.node.body[0]) == result

    conditions: list[tuple[ast.expr, bool]] = []
    for inner, above in itertools.pairwise((message.node, *message.ancestors())):
        match above:
            case ast.BoolOp(op=operator, values=operands) if inner in operands:
                conditions += [(each, isinstance(operator, ast.And)) for each in operands[: operands.index(inner)]]
            case ast.IfExp(test=test, body=body) if inner is not test:
                conditions.append((test, inner is body))
            case ast.GeneratorExp(generators=loops) | ast.ListComp(generators=loops):
                conditions += [(test, True) for loop in loops for test in loop.ifs]
    return not message.is_reached(passes) or any(gives(message.at(test)) is (not way) for test, way in conditions)


def _for_a_reply(test: Value, origins: list[Value], *, calls_a_tool: bool) -> bool | None:
    """What a test gives if the message with these origins is a reply. None if that does not decide it."""
    match test.node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = _for_a_reply(test.at(operand), origins, calls_a_tool=calls_a_tool)
            return None if inner is None else not inner
        case ast.BoolOp(op=operator, values=operands):
            results = {_for_a_reply(test.at(each), origins, calls_a_tool=calls_a_tool) for each in operands}
            decisive = isinstance(operator, ast.Or)
            return decisive if decisive in results else None if None in results else not decisive
    is_negated = isinstance(test.node, ast.Compare) and isinstance(test.node.ops[0], ast.NotEq | ast.NotIn)
    tested, kinds = _kinds_in(test.node)
    if tested and any(_is_same(one, other) for one in test.at(tested).origins() for other in origins):
        return ("ai" in kinds) != is_negated
    if calls_a_tool and "tool_calls" in ast.dump(test.node):
        return not (isinstance(test.node, ast.Compare) and isinstance(test.node.ops[0], ast.Eq | ast.Is))
    return None


def _flattenings(hook: HookSyntax) -> Iterator[Value]:
    """Where it puts a message's `text` in place of its `content`."""
    for value in hook.walk():
        match value.node:
            case ast.Assign(targets=[ast.Attribute(attr="content")], value=ast.Attribute(attr="text")):
                yield value
            case ast.Dict(keys=[ast.Constant(value="content")], values=[ast.Attribute(attr="text")]):
                yield value
