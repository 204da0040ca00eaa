"""The code that runs when one of the user's tools or graph nodes is called."""

import ast

from stacklint.snapshot import Function, Place, Snapshot
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.values import Body, Project


def code_behind(definition: Place, snapshot: Snapshot) -> list[Body]:
    """A function or each method of a class, with the user's helpers that they call."""
    project, name = Project(snapshot.sources), definition.qualname.rpartition(".")[2]
    if function := project.body_of(Function(name, definition, is_async=False)):
        entries = [function, *_called_siblings(function)]
    else:
        entries = project.methods_of(definition)
    return [body for entry in entries for body in entry.with_helpers]


def _called_siblings(function: Body) -> list[Body]:
    used = {node.attr for node in function.nodes if isinstance(node, ast.Attribute)}
    siblings = _methods(function.source.parents[function.node])
    return [Body(function.project, function.source, method) for method in siblings if method.name in used]


def _methods(owner: ast.AST) -> list[FunctionNode]:
    return [node for node in owner.body if isinstance(node, FunctionNode)] if isinstance(owner, ast.ClassDef) else []
