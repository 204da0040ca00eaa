"""Whether a checkpointer or a store may reach an agent through code that stacklint did not run."""

import ast
from collections.abc import Iterator
from typing import Literal

from stacklint import Agent, Snapshot
from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode

from ..hooks.scopes import ancestors, last_name

Resource = Literal["checkpointer", "store"]

_WORDS = {"checkpointer": ("checkpoint", "saver"), "store": ("store",)}


def may_be_supplied(resource: Resource, root: Agent, snapshot: Snapshot) -> bool:
    return _is_left_to_the_caller(resource, root, snapshot) or any(
        _is_set_later(resource, root, node) or _is_given_to_a_host(resource, node, source, snapshot)
        for source in snapshot.sources.values()
        if resource in source.text
        for node in source.nodes
    )


def _is_left_to_the_caller(resource: Resource, root: Agent, snapshot: Snapshot) -> bool:
    """The factory takes one, and it was stacklint that called it without."""
    is_passed = resource in root.declared.keys
    for definition in _called_by_stacklint(root, snapshot):
        nodes = list(ast.walk(definition))
        parameters = {node.arg for node in nodes if isinstance(node, ast.arg) and _is_named_for(resource, node.arg)}
        if is_passed and parameters:
            return True
        # Unpacked options may hold it only when the caller gives it.
        is_unpacked = any(isinstance(node, ast.keyword) and node.arg is None for node in nodes)
        if is_unpacked and (parameters or any(isinstance(node, ast.arguments) and node.kwarg for node in nodes)):
            return True
    return False


def _called_by_stacklint(root: Agent, snapshot: Snapshot) -> Iterator[ast.AST]:
    """The function, and its class, that no code of the user's had called when the agent was built."""
    for outermost in root.place.sites[-1:]:
        source = snapshot.sources.get(outermost.path)
        for node in source.nodes if source else ():
            if isinstance(node, FunctionNode | ast.ClassDef) and node.lineno <= outermost.line <= (
                node.end_lineno or 0
            ):
                yield node


def _is_set_later(resource: Resource, root: Agent, node: ast.AST) -> bool:
    """It is put on a finished graph, or the variable that was passed is filled at start-up."""
    is_passed = resource in root.declared.keys
    match node:
        case ast.Attribute(value=owner, attr=name, ctx=ast.Store()) if name == resource:
            return is_passed or last_name(owner) != "self"
        case ast.Global(names=names):
            return is_passed and any(_is_named_for(resource, name) for name in names)
        case ast.Call() if last_name(node) in ("setattr", "copy"):
            return any(isinstance(part, ast.Constant) and part.value == resource for part in ast.walk(node))
    return False


def _is_given_to_a_host(resource: Resource, node: ast.AST, source: Source, snapshot: Snapshot) -> bool:
    """A graph that is built later gets one, and may run the agent as a node or a subagent."""
    if not isinstance(node, ast.Call) or all(keyword.arg != resource for keyword in node.keywords):
        return False
    if last_name(node) == "compile":
        return any(isinstance(above, FunctionNode) for above in ancestors(source, node))
    is_unreached = any((site.path, site.line) == (source.path, node.lineno) for site in snapshot.unreached)
    return is_unreached and any(keyword.arg in ("subagents", None) for keyword in node.keywords)


def _is_named_for(resource: Resource, name: str) -> bool:
    return any(word in name.lower() for word in _WORDS[resource])
