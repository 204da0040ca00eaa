"""Finds where an agent's own hooks, tools and graph nodes write a state key."""

import ast
from collections.abc import Iterator

from stacklint import Agent, Place, Snapshot
from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, called_name

Code = tuple[Source, ast.AST]


def write_of(key: str, agent: Agent, snapshot: Snapshot) -> Place | None:
    hooks = [hook.function.definition for layer in agent.middleware for hook in layer.hooks if hook.function]
    nodes = agent.delegation.nodes if agent.delegation else ()
    tools = [tool.definition for tool in agent.tools.values() if tool.definition]
    for definition in (*hooks, *nodes, *tools):
        code = _with_helpers(definition, snapshot)
        # A tool's own return value is text for the model. Only a `Command` reaches the state.
        if definition in tools and not any(_builds_command(syntax) for _, syntax in code):
            continue
        for source, syntax in code:
            if written := next((node for node in _written_keys(syntax) if _is_key(node, key, snapshot)), None):
                return source.place_of(written)
    return None


def _with_helpers(definition: Place, snapshot: Snapshot) -> list[Code]:
    """A function or class, and the user's functions that it calls, directly or not."""
    site = definition.sites[0]
    if (source := snapshot.sources.get(site.path)) is None:
        return []
    code: list[Code] = [(source, node) for node in source.nodes if _is_definition(node, definition)]
    for home, syntax in code:
        for call in (node for node in ast.walk(syntax) if isinstance(node, ast.Call)):
            code += [helper for helper in _callees(call, home, snapshot) if helper not in code]
    return code


def _is_definition(node: ast.AST, definition: Place) -> bool:
    line = definition.sites[0].line
    if isinstance(node, ast.ClassDef):
        return node.name == definition.qualname.rpartition(".")[2]
    if isinstance(node, FunctionNode):
        return min(part.lineno for part in (node, *node.decorator_list)) == line
    return isinstance(node, ast.Lambda) and node.lineno == line


def _callees(call: ast.Call, home: Source, snapshot: Snapshot) -> list[Code]:
    def named(source: Source) -> list[Code]:
        return [(source, node) for node in source.nodes if isinstance(node, FunctionNode) and node.name == name]

    match call.func:
        case ast.Name(id=name):
            return named(home) or [
                code for source in snapshot.sources.values() if f"def {name}(" in source.text for code in named(source)
            ]
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            return named(home)
    return []


def _builds_command(syntax: ast.AST) -> bool:
    return any(isinstance(node, ast.Call) and called_name(node) == "Command" for node in ast.walk(syntax))


def _written_keys(syntax: ast.AST) -> Iterator[ast.AST]:
    """The keys of the dicts that are built here, apart from those that are only handed to a log or the like."""
    pending = [syntax]
    while pending:
        match node := pending.pop():
            case ast.Expr(value=ast.Call() as call) if called_name(call) != "update":
                continue
            case ast.Dict(keys=keys):
                yield from filter(None, keys)
            case ast.Subscript(slice=key, ctx=ast.Store()):
                yield key
            case ast.Call(keywords=keywords) if called_name(node) in ("dict", "update"):
                yield from keywords
        pending += ast.iter_child_nodes(node)


def _is_key(node: ast.AST, key: str, snapshot: Snapshot) -> bool:
    match node:
        case ast.Constant(value=value) | ast.keyword(arg=value):
            return value == key
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return any(_assigns(source, name, key) for source in snapshot.sources.values() if key in source.text)
    return False


def _assigns(source: Source, name: str, text: str) -> bool:
    for node in source.nodes:
        match node:
            case (
                ast.Assign(targets=[target], value=ast.Constant(value=value))
                | ast.AnnAssign(target=target, value=ast.Constant(value=value))
            ):
                if value == text and ast.unparse(target).rpartition(".")[2] == name:
                    return True
    return False
