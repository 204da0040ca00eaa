"""What a file may give to an agent, which need not be one that it builds."""

import ast
import re
from collections.abc import Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import ScopeNode, ancestors, first_name, last_name, own_nodes, scope_of

_ABOUT_TOOLS = re.compile(r"tool|create_\w*agent", re.IGNORECASE)
_MAKING_ONE = ("tool", "from_function", "append")


def given_as_tools(source: Source) -> Iterator[str]:
    """The names in a list, or that are made into a tool, in a statement that speaks of tools or builds an agent."""
    for node in source.nodes:
        items = node.elts if isinstance(node, ast.List | ast.Tuple) else []
        if isinstance(node, ast.Call) and last_name(node) in _MAKING_ONE:
            items = [*node.args, *(each.value for each in node.keywords)]
        if names := [last_name(each) for each in items if isinstance(each, ast.Name | ast.Attribute)]:
            statement = next(each for each in ancestors(source, node) if isinstance(each, ast.stmt))
            words = (
                getattr(each, field, "") for each in ast.walk(statement) for field in ("id", "attr", "arg", "value")
            )
            yield from names if any(type(each) is str and _ABOUT_TOOLS.search(each) for each in words) else ()


def decorated_as_tools(source: Source) -> Iterator[str]:
    functions = (node for node in source.nodes if isinstance(node, FunctionNode))
    return (node.name for node in functions if "tool" in map(last_name, node.decorator_list))


def keys_bound_in(source: Source) -> Iterator[str]:
    """Those that the arguments of a `with_config` spell, or the statements that make these arguments."""
    calls = (node for node in source.nodes if isinstance(node, ast.Call) and last_name(node) == "with_config")
    for call in calls if "with_config" in source.text else ():
        parts: list[ast.AST] = [*call.args, *call.keywords]
        for node in (node for part in parts for node in ast.walk(part)):
            if isinstance(node, ast.Name):
                scopes = (scope_of(source, call), source.tree)
                parts += {each for scope in scopes for each in _statements_on(node.id, scope)} - set(parts)
            keys = list(getattr(node, "keys", ()))
            keys += [node.slice] if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) else []
            yield from (each.value for each in keys if isinstance(each, ast.Constant) and isinstance(each.value, str))
            yield from [node.arg] if isinstance(node, ast.keyword) and node.arg else []


def _statements_on(name: str, scope: ScopeNode | None) -> Iterator[ast.AST]:
    """Those that start with the name, as an assignment to it or an edit of it does."""
    for node in own_nodes(scope) if scope else ():
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr):
            yield from [node] if first_name(next(ast.iter_child_nodes(node))) == name else []
