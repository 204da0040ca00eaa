"""What a list of messages is made of, and which nodes send the graph's history to a model as it is."""

import ast
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.graphs.code import Code, Item, items_of
from stacklint.kit.graphs.reading import Reading, reading_of, receiver_of
from stacklint.kit.graphs.results import Update, update_of
from stacklint.snapshot import Agent, Graph, Node
from stacklint.snapshot.graph import START
from stacklint.syntax.flow import outcomes_of
from stacklint.syntax.values import Value

MESSAGES = "messages"
Part = Literal["history", "earlier", "reply", "last", "result", "text", "unknown"]
"""The whole history; all before its last message; a model's reply; the last message of an agent's run; one tool
result; a message with neither a call nor a result."""

_REPAIRING = {"tool", "tool_calls", "tool_call_id", "ToolMessage", "RemoveMessage", "trim_messages", "filter_messages"}
_PLAIN_MESSAGES = ("HumanMessage", "SystemMessage", "AIMessage")
_SLICES: dict[str, Part] = {"-1": "reply", "-1:": "reply", ":-1": "earlier", ":": "history"}


def messages_in(code: Code, update: Update) -> list[list[Part]]:
    """Each list of messages that an update may hold."""
    values = [entry.value for entry in update.entries if entry.key == MESSAGES]
    if not values and any(map(code.is_state, update.bases)):
        return [["unknown"] if _edits_history(code) else ["history"]]
    return [parts_of(code, origin) for value in values for origin in value.origins()]


def parts_of(code: Code, origin: Value) -> list[Part]:
    items = items_of(origin)
    return [_part(code, item) for item in ([Item(origin)] if items is None else items)]


def _part(code: Code, item: Item) -> Part:
    kinds = {_kind(code, origin) for origin in item.value.origins()}
    return kinds.pop() if len(kinds) == 1 and not item.repeats else "unknown"


def _kind(code: Code, origin: Value) -> Part:
    if code.key_read(origin) == MESSAGES:
        return "unknown" if _edits_history(code) else "history"
    match origin.node:
        case ast.Subscript(value=whole, slice=index) if _part(code, Item(origin.at(whole))) == "history":
            return _SLICES.get(ast.unparse(index), "unknown")
        case ast.Subscript(value=whole, slice=index) if _SLICES.get(ast.unparse(index)) == "reply":
            reads = [code.lookup(each) for each in origin.at(whole).origins()]
            is_of_a_run = all(
                each and each[1] == MESSAGES and all(map(receiver_of, each[0].origins())) for each in reads
            )
            return "last" if is_of_a_run else "unknown"
        case ast.Call(func=ast.Name(id="next"), args=[ast.GeneratorExp(generators=[loop]), *_]):
            is_latest = ast.unparse(loop.iter).startswith("reversed(") and MESSAGES in ast.unparse(loop.iter)
            return "reply" if is_latest and any("AIMessage" in ast.unparse(each) for each in loop.ifs) else "unknown"
        case ast.Dict():
            keys = {entry.key for entry in origin.entries()}
            return "result" if "tool_call_id" in keys else "text" if keys <= {"role", "content", "name"} else "unknown"
        case ast.Tuple() | ast.Constant() | ast.JoinedStr():
            return "text"
    if origin.called() in _PLAIN_MESSAGES:
        return "unknown" if origin.argument("tool_calls") else "text"
    return "result" if origin.called() == "ToolMessage" else "reply" if receiver_of(origin) else "unknown"


def _edits_history(code: Code) -> bool:
    edits = (each for each in code.body.walk() if each.is_called and isinstance(each.node, ast.Attribute))
    owners: Iterable[Value] = (
        each.at(each.node.value) for each in edits if isinstance(each.node, ast.Attribute) and each.node.attr != "copy"
    )
    cuts = (each for each in code.body.walk() if _is_cut(each.node))
    copies = (items_of(one) or () for each in cuts for one in each.at(next(ast.iter_child_nodes(each.node))).origins())
    owners = chain(owners, (item.value for items in copies for item in items))
    return MESSAGES in code.stores or any(code.key_read(one) == MESSAGES for each in owners for one in each.origins())


def _is_cut(node: ast.AST) -> bool:
    is_deleted = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Del)
    return is_deleted or (isinstance(node, ast.Attribute) and node.attr in ("pop", "remove"))


def sends_history(reading: Reading, node: Node, *, lacks_result: bool) -> bool:
    """Whether a model gets the whole history from the node, with no code on the way that may repair it."""
    code = reading.code.get(node.name)
    if code is None:
        inner = reading.inner(node) if node.kind != "tools" and node.function is None else []
        return bool(inner) and all(_passes_history_on(reading, each, lacks_result) for each in inner)
    owners = (each.at(each.node.value) for each in _call_lists(code) if isinstance(each.node, ast.Attribute))
    if not all(receiver_of(origin) for owner in owners for origin in owner.origins()):
        return False  # It looks at calls other than those of its own reply, and may answer them first.
    for call in code.body.walk():
        given = call.argument("input", 0) if receiver_of(call) else None
        lists = [parts_of(code, each) for each in given.origins()] if given else []
        lists += messages_in(code, update_of(code, given)) if given else []
        if any("history" in parts and set(parts[parts.index("history") + 1 :]) <= {"text"} for parts in lists):
            runs = reading.run_by(call, node)
            return _passes_history_on(reading, runs, lacks_result) if runs else node.agent is not None
    return False


def _passes_history_on(reading: Reading, inner: Graph | Agent, lacks_result: bool) -> bool:
    if isinstance(inner, Graph) and not inner.is_prebuilt:
        own = reading_of(inner, reading.snapshot)
        first = [node for edge in inner.edges if edge.sources == (START,) and (node := inner.node(edge.target))]
        return own is not reading and any(sends_history(own, node, lacks_result=lacks_result) for node in first)
    is_patched = lacks_result and isinstance(inner, Agent) and bool(inner.layers_of("PatchToolCallsMiddleware"))
    return not is_patched and not has_repairing_hook(reading, inner)


def has_repairing_hook(reading: Reading, inner: Graph | Agent) -> bool:
    if isinstance(inner, Agent):
        return any(may_repair(hook.walk()) for hook in user_hooks(inner, reading.snapshot))
    return may_repair(_hook_code(reading_of(inner, reading.snapshot)))


def _hook_code(reading: Reading) -> Iterator[Value]:
    graph = reading.graph
    yield from (value for code in reading.code.values() for value in code.body.walk())
    made = reading.project.value_at(graph.place.sites) if graph.is_prebuilt else None
    for prompt in made.keyword_values("prompt") if made else ():
        yield from prompt.dependencies(into_definitions=True)


def may_repair(code: Iterable[Value]) -> bool:
    """It deals with calls or results, or it cuts the history down."""
    words = (getattr(each.node, field, None) for each in code for field in ("id", "attr", "value"))
    return any(isinstance(word, str) and word in _REPAIRING for word in words)


def _call_lists(code: Code) -> list[Value]:
    """Each read of a reply's `tool_calls`, also through a variable."""
    reads = (each for each in code.body.walk() if isinstance(each.node, ast.Name | ast.Attribute | ast.Call))
    loads = (each for each in reads if not isinstance(getattr(each.node, "ctx", None), ast.Store))
    return [each for each in loads if any(_is_list_of_calls(origin.node) for origin in each.origins())]


def looks_at_all_calls(code: Code) -> bool:
    """It does more with a reply's calls than test for some, or take one by its position."""
    harmless = ast.If | ast.IfExp | ast.BoolOp | ast.UnaryOp | ast.NamedExpr
    for calls in _call_lists(code):
        is_one = isinstance(calls.parent, ast.Subscript) and not isinstance(calls.parent.slice, ast.Slice)
        if not (is_one or isinstance(calls.parent, harmless) or calls.variable):
            return True
    return any(
        isinstance(each.node, ast.keyword) and each.node.arg == "tool_calls" for each in code.body.walk()
    ) or any(
        isinstance(getattr(each.node, "ctx", None), ast.Store) and _is_list_of_calls(each.node)
        for each in code.body.walk()
    )


def needs_a_call(value: Value) -> bool:
    """Whether the code gets here only for a reply that holds a tool call."""
    inner = [value.node, *value.ancestors()]
    choices = (above for above in inner if isinstance(above, ast.IfExp))
    is_ruled_out = any((each.body in inner) not in _without_calls(value.at(each.test)) for each in choices)
    loops = (above for above in inner if isinstance(above, ast.For))
    is_in_loop = any(_without_calls(value.at(each.iter)) == {False} for each in loops)
    return is_ruled_out or is_in_loop or not value.is_reached_when(_without_calls)


def _without_calls(test: Value) -> set[bool]:
    """What a test may give for a reply that holds no call."""

    def decide(operand: ast.AST) -> bool | None:
        match operand:
            case ast.Compare(
                left=ast.Call(func=ast.Name(id="len"), args=[inner]), ops=[op], comparators=[ast.Constant(value=0)]
            ):
                return None if decide(inner) is None else isinstance(op, ast.Eq | ast.GtE | ast.LtE)
        origins = test.at(operand).origins()
        return False if all(_is_list_of_calls(each.node) for each in origins) else None

    return outcomes_of(test.node, decide)


def _is_list_of_calls(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value="tool_calls"), *_]):
            return True
    return isinstance(node, ast.Attribute) and node.attr == "tool_calls"
