"""Whether a message that a hook handles is a model's reply, from where it is taken and how it is tested."""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.kit.code.hooks import HookSyntax
from stacklint.kit.code.referents import referent_of
from stacklint.snapshot.options import Referent
from stacklint.syntax.flow import outcomes_of
from stacklint.syntax.scopes import ScopeNode, last_name, own_nodes, per_scope
from stacklint.syntax.values import Value


@dataclass(frozen=True)
class Reply:
    asked: Referent | None = None
    """The model that the hook itself has asked. None for a reply in the agent's own conversation."""
    may_call_tools: bool = False
    """One of the agent's replies that calls a tool can get to this place."""


def reply_of(hook: HookSyntax, message: Value) -> Reply | None:
    """What is known of a message that is a model's reply, at least at times. None for any other message."""
    event = hook.hook.event
    for origin in message.origins():
        if isinstance(origin.node, ast.Call) and isinstance(origin.node.func, ast.Attribute):
            model = referent_of(hook, origin.at(origin.node.func.value)) if "invoke" in origin.called() else None
            if model:
                return Reply(model)
        collection, index = _item_of(origin)
        kinds = _kinds_tested(message, origin)
        if collection is None or (kinds and "ai" not in kinds) or _is_ruled_out(message):
            continue
        if _is_result(hook, collection):
            return Reply(may_call_tools=not _is_ruled_out(message, calls_a_tool=True))
        if index is None and any(ast.unparse(each.node).endswith("[-1:]") for each in _wholes(collection)):
            index = -1
        if _is_history(hook, collection) and (kinds or index is None or (index == -1 and "after_" in event)):
            is_last = index == -1 or (index is None and "reversed" in ast.unparse(collection.node))
            is_final = is_last and event in ("after_agent", "before_agent")
            return Reply(may_call_tools=not (is_final or _is_ruled_out(message, calls_a_tool=True)))
    return None


def _item_of(origin: Value) -> tuple[Value | None, object]:
    """The list that a value is taken from, and its index. None is the index of a loop."""
    match origin.node, origin.parent:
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


def _wholes(collection: Value) -> Iterator[Value]:
    """A list and each one that it is a slice, a filtered copy or the reverse of."""
    return collection.unfolded(_whole_of)


def _whole_of(part: Value) -> list[Value]:
    match part.node:
        case (
            ast.Subscript(value=whole, slice=ast.Slice())
            | ast.Call(func=ast.Name(id="reversed" | "list"), args=[whole])
            | ast.ListComp(generators=[ast.comprehension(iter=whole)])
        ):
            return [part.at(whole)]
    return []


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
    for body in {body.node: body for body in (*message.body.call_stack, origin.body)}.values():
        for tested, found in _kind_tests(body.node):
            if any(_is_same(each, origin) for each in body.at(tested).origins()):
                kinds |= found
    return kinds


@per_scope
def _kind_tests(scope: ScopeNode) -> list[tuple[ast.expr, set[str]]]:
    return [(tested, kinds) for tested, kinds in map(_kinds_in, own_nodes(scope)) if tested]


@per_scope
def _may_sort_messages(scope: ScopeNode) -> bool:
    tests = (node.test for node in own_nodes(scope) if isinstance(node, ast.If))
    return bool(_kind_tests(scope)) or any("tool_calls" in ast.dump(test) for test in tests)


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

    def outcomes(test: Value) -> set[bool]:
        return outcomes_of(test.node, lambda part: _for_a_reply(test.at(part), origins, calls_a_tool=calls_a_tool))

    conditions: list[tuple[ast.expr, bool]] = []
    for inner, above in itertools.pairwise((message.node, *message.ancestors())):
        match above:
            case ast.BoolOp(op=operator, values=operands) if inner in operands:
                conditions += [(each, isinstance(operator, ast.And)) for each in operands[: operands.index(inner)]]
            case ast.IfExp(test=test, body=body) if inner is not test:
                conditions.append((test, inner is body))
            case ast.GeneratorExp(generators=loops) | ast.ListComp(generators=loops):
                conditions += [(test, True) for loop in loops for test in loop.ifs]
    is_sorted = any(_may_sort_messages(body.node) for body in message.body.call_stack)
    if not (message.is_reached_when(outcomes) if is_sorted else message.is_reached()):
        return True
    return any(way not in outcomes(message.at(test)) for test, way in conditions)


def _for_a_reply(test: Value, origins: list[Value], *, calls_a_tool: bool) -> bool | None:
    """What a test gives if the message with these origins is a reply. None if that does not decide it."""
    is_negated = isinstance(test.node, ast.Compare) and isinstance(test.node.ops[0], ast.NotEq | ast.NotIn)
    tested, kinds = _kinds_in(test.node)
    if tested and any(_is_same(one, other) for one in test.at(tested).origins() for other in origins):
        return ("ai" in kinds) != is_negated
    if calls_a_tool and "tool_calls" in ast.dump(test.node):
        return not (isinstance(test.node, ast.Compare) and isinstance(test.node.ops[0], ast.Eq | ast.Is))
    return None
