"""What may reach an agent through code that stacklint did not run: a checkpointer, a store, or more tools."""

import ast
from typing import Literal

from stacklint.snapshot import Agent, Snapshot, Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import last_name

Resource = Literal["checkpointer", "store"]

_WORDS = {"checkpointer": ("checkpoint", "saver"), "store": ("store",)}


def may_be_supplied(resource: Resource, root: Agent, snapshot: Snapshot) -> bool:
    if _is_left_to_the_caller(resource, root, snapshot) or _may_be_a_hidden_subagent(resource, root, snapshot):
        return True
    return any(
        _is_set_later(resource, root, node) or _is_given_to_a_host(resource, node, source, snapshot)
        for source in snapshot.sources.values()
        if resource in source.text
        for node in source.nodes
    )


def factory_parameters(root: Agent, snapshot: Snapshot) -> list[str]:
    """The parameters of a factory, and of its class, if it was stacklint that called it."""
    return [node.arg for node in _factory_nodes(root, snapshot) if isinstance(node, ast.arg)]


def _factory_nodes(root: Agent, snapshot: Snapshot) -> list[ast.AST]:
    """The definition that holds the outermost of the user's frames. An agent that the module builds has none."""
    outermost = root.place.sites[-1] if root.place.sites else None
    if outermost is None or (source := snapshot.sources.get(outermost.path)) is None:
        return []
    definitions = (node for node in source.nodes if isinstance(node, FunctionNode | ast.ClassDef))
    around = (node for node in definitions if node.lineno <= outermost.line <= (node.end_lineno or 0))
    return [node for definition in around for node in ast.walk(definition)]


def _is_left_to_the_caller(resource: Resource, root: Agent, snapshot: Snapshot) -> bool:
    """The factory hands one on, by name or among unpacked options, and stacklint gave it none."""
    nodes = _factory_nodes(root, snapshot)
    takes_one = any(_is_named_for(resource, name) for name in factory_parameters(root, snapshot))
    takes_options = any(isinstance(node, ast.arguments) and node.kwarg for node in nodes)
    unpacks = any(isinstance(node, ast.keyword) and node.arg is None for node in nodes)
    return (takes_one and resource in root.declared.keys) or (unpacks and (takes_one or takes_options))


def _may_be_a_hidden_subagent(resource: Resource, root: Agent, snapshot: Snapshot) -> bool:
    """Another agent has one, and a subagent that cannot be looked into."""
    return any(
        (other.has_store if resource == "store" else other.has_checkpointer)
        and any(member.kind == "opaque" for member in other.walk())
        for other in snapshot.roots
        if other is not root
    )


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
    """A workflow, or a parent that is built later, gets one. It may run the agent in ways that cannot be traced."""
    if not isinstance(node, ast.Call) or all(keyword.arg != resource for keyword in node.keywords):
        return False
    if last_name(node) in ("compile", "entrypoint"):
        return True
    is_unreached = any((site.path, site.line) == (source.path, node.lineno) for site in snapshot.unreached)
    return is_unreached and any(keyword.arg in ("subagents", None) for keyword in node.keywords)


def _is_named_for(resource: Resource, name: str) -> bool:
    return any(word in name.lower() for word in _WORDS[resource])
