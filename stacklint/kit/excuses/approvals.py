"""Approvals that the user's own hooks ask for."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.hooks import HookSyntax, user_hooks
from stacklint.kit.excuses.excuse import Excuse, best_of
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.values import Value


def possible_approval(tool: str, agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """A hook between the model and the tools that calls `interrupt`. It may do so for other tools only."""
    hooks = (hook for hook in user_hooks(agent, snapshot) if hook.hook.event in ("after_model", "wrap_tool_call"))
    return best_of(
        Excuse(f"`{hook.title}` may ask for approval of `{tool}` here", call.line(), is_certain=_covers(hook, tool))
        for hook in hooks
        for call in hook.walk()
        if call.called() == "interrupt"
    )


def _covers(hook: HookSyntax, tool: str) -> bool:
    """It tests no tool's name, or a test has this one."""
    tests = [{_word(each.node) for each in test.dependencies()} for test in _tests(hook)]
    by_name = [words for words in tests if "name" in words]
    return not by_name or any(tool in words for words in by_name)


def _tests(hook: HookSyntax) -> Iterator[Value]:
    for value in hook.walk():
        match value.node:
            case ast.If(test=test) | ast.IfExp(test=test) | ast.comprehension(ifs=[test, *_]):
                yield value.at(test)
            case ast.Match():
                yield value


def _word(node: ast.AST) -> object:
    return node.value if isinstance(node, ast.Constant) else node.attr if isinstance(node, ast.Attribute) else None
