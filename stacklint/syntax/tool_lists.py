"""The functions that a file may hand to an agent as tools."""

import ast
import re
from collections.abc import Iterator

from stacklint.snapshot import Source
from stacklint.syntax.scopes import ancestors, last_name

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
