"""The string literals of the project, and the variables that one could have printed."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.search import project_of
from stacklint.snapshot import Snapshot
from stacklint.syntax.scopes import AnyFunction, ancestors, bindings_in
from stacklint.syntax.values import Value


def strings_with(snapshot: Snapshot, fragment: str) -> Iterator[Value]:
    """Each literal that holds the fragment. Docstrings do not count."""
    for source in (each for each in snapshot.sources.values() if fragment in each.text):
        for node in source.nodes:
            is_holder = isinstance(node, ast.Constant) and isinstance(node.value, str) and fragment in node.value
            if is_holder and not isinstance(source.parents[node], ast.Expr):
                yield project_of(snapshot).value_of(source, node)


def variables_at(value: Value, name: str) -> Iterator[Value]:
    """The bindings of a name that have been made when the value is evaluated, the innermost scope first."""
    for scope in ancestors(value.source, value.node):
        if not isinstance(scope, AnyFunction | ast.Module):
            continue
        for binding in bindings_in(scope).get(name, ()):
            if scope is not value.body.node or getattr(binding, "lineno", 0) < getattr(value.node, "lineno", 0):
                yield value.body.project.body(value.source, scope).at(binding)
