"""Approvals that the user's own hooks ask for."""

import ast

from stacklint.kit.code.hooks import HookSyntax, user_hooks
from stacklint.kit.code.ingredients import ingredients
from stacklint.kit.excuses.excuse import Excuse, best_of
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.values import Value

_FILTERING = ast.ListComp | ast.GeneratorExp
_LITERALS = ast.Constant | ast.List | ast.Tuple | ast.Set


def possible_approval(tool: str, agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """A hook between the model and the tools that calls `interrupt`. It may do so for other tools only."""
    return best_of(
        Excuse(
            f"`{hook.title}` may ask for approval of `{tool}` here", call.line(), is_certain=_covers(hook, call, tool)
        )
        for hook in user_hooks(agent, snapshot, "after_model", "wrap_tool_call")
        for call in hook.walk()
        if call.called() == "interrupt"
    )


def _covers(hook: HookSyntax, call: Value, tool: str) -> bool:
    """Whether the call is LangGraph's `interrupt`, and each test of a tool's name on the way lets this tool through."""

    def outcomes(test: Value) -> set[bool]:
        if not _is_by_name(test):
            return {True, False}
        if (outcome := _outcome(test, tool)) is not None:
            return {outcome}
        branches = test.body.flow.successors[test.parent] if test.body.flow else []
        return {True, False} if all(test.at(each).leads_to(call) for each in branches) else set()

    def selects(value: Value) -> bool:
        match value.node:
            case ast.For(iter=items) if value.node in call.ancestors():
                filters = (each for each in value.at(items).origins() if isinstance(each.node, _FILTERING))
                return all(_outcome(each, tool) for each in filters if _is_by_name(each))
            case ast.IfExp(test=test, body=body) if value.node in call.ancestors() and _is_by_name(value.at(test)):
                return _outcome(value.at(test), tool) is (body in (call.node, *call.ancestors()))
            case ast.Match(subject=subject, cases=cases) if _is_by_name(value.at(subject)):
                patterns = (each.pattern for each in cases if each in call.ancestors())
                return tool in {_word(node) for pattern in patterns for node in ast.walk(pattern)}
        return True

    is_real = any(name.startswith("langgraph.") for name in call.library_names())
    return is_real and call.is_reached_when(outcomes) and all(map(selects, hook.walk()))


def _is_by_name(test: Value) -> bool:
    return any(_word(each.node) == "name" for each in test.dependencies())


def _outcome(test: Value, tool: str) -> bool | None:
    """What a test of the name gives for this tool. None if it cannot be read."""
    match test.origins(stop=lambda step: isinstance(step.node, ast.BoolOp)):
        case [only]:
            test = only
        case _:
            return None
    match test.node:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn() as op], comparators=[right]):
            names = right if _is_by_name(test.at(left)) else left
            is_listed = any(_word(each.node) == tool for each in test.at(names).dependencies())
            is_written_out = all(isinstance(each.node, _LITERALS) for each in ingredients(test.at(names)))
            return is_listed == isinstance(op, ast.Eq | ast.In) if is_listed or is_written_out else None
    outcomes = {_outcome(each, tool) for each in _operands(test) if _is_by_name(each)}
    decisive = isinstance(getattr(test.node, "op", None), ast.Or)
    outcome = decisive if decisive in outcomes else not decisive if outcomes == {not decisive} else None
    return not outcome if outcome is not None and isinstance(test.node, ast.UnaryOp) else outcome


def _operands(test: Value) -> list[Value]:
    """The parts of a test, without a variable that is defined by itself, as in a loop's `found = found or ...`."""
    parts: list[ast.expr] = []
    match test.node:
        case ast.BoolOp(values=parts):
            pass
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            parts = [operand]
        case ast.Call(func=ast.Name(id="any"), args=[ast.GeneratorExp(elt=item, generators=loops)]):
            parts = [item, *(each for loop in loops for each in loop.ifs)]
        case ast.ListComp(generators=loops) | ast.GeneratorExp(generators=loops):
            parts = [each for loop in loops for each in loop.ifs]
    return [each for each in map(test.at, parts) if all(step.node is not test.node for step in each.dependencies())]


def _word(node: ast.AST) -> object:
    return node.value if isinstance(node, ast.Constant) else node.attr if isinstance(node, ast.Attribute) else None
