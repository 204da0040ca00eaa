"""Finding the code that builds an agent."""

import ast
from collections.abc import Collection

from stacklint.snapshot import Source

CONSTRUCTORS = frozenset({"create_agent", "create_deep_agent"})
_LIBRARIES = ("langchain", "deepagents")

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


def builder_calls(source: Source) -> list[ast.Call]:
    """The calls of `create_agent` and `create_deep_agent`, under any alias, in source order."""
    names: set[str] = set()
    modules: set[str] = set()
    for node in source.nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.asname or _top(alias.name) for alias in node.names if _top(alias.name) in _LIBRARIES}
        elif isinstance(node, ast.ImportFrom) and _top(node.module or "") in _LIBRARIES:
            for alias in node.names:
                if alias.name == "*":
                    names |= CONSTRUCTORS
                else:
                    (names if alias.name in CONSTRUCTORS else modules).add(alias.asname or alias.name)
    for node in source.nodes:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name) and node.value.id in names:
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}

    def is_constructor(callee: ast.expr) -> bool:
        if isinstance(callee, ast.Attribute):
            return callee.attr in CONSTRUCTORS and _top(ast.unparse(callee)) in modules
        return isinstance(callee, ast.Name) and callee.id in names

    calls = [
        node
        for node in source.nodes
        if isinstance(node, ast.Call)
        and (is_constructor(node.func) or (called_name(node) == "partial" and any(map(is_constructor, node.args[:1]))))
    ]
    return sorted(calls, key=lambda call: call.lineno)


def building_definitions(
    source: Source, known: Collection[str] = (), within: ast.ClassDef | None = None
) -> list[list[FunctionNode | ast.ClassDef]]:
    """The top-level functions and classes that build an agent, or the methods of one class, in rounds.

    The first round calls a constructor itself, or one of the `known` names; each later one calls an earlier one.
    """
    scope = within or source.tree
    remaining = {
        node: [inner for inner in ast.walk(node) if isinstance(inner, ast.Call)]
        for node in (scope.body if scope else ())
        if isinstance(node, FunctionNode | ast.ClassDef)
    }
    direct, names = set(builder_calls(source)), set(known)
    rounds = []
    while found := [
        node for node, calls in remaining.items() if any(call in direct or called_name(call) in names for call in calls)
    ]:
        rounds.append(found)
        names |= {node.name for node in found}
        remaining = {node: calls for node, calls in remaining.items() if node not in found}
    return rounds


def called_name(call: ast.Call) -> str:
    """The last part of the callee's name."""
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _top(dotted: str) -> str:
    return dotted.partition(".")[0]
