"""Whether a hook's decisions can depend on something that a rehearsal made up.

A hook that sends every answer back until it names its sources would loop only here. So only what is known to be the
same in a real run counts as harmless: the kinds and the number of the messages, constants, and the hooks' own counters.
"""

import ast
import builtins
import enum
import inspect
from collections.abc import Iterator
from typing import Any

from stacklint.worker.describe.stack.hooks import user_hooks
from stacklint.worker.describe.tools.fields import declaration_of
from stacklint.worker.describe.tools.registered import implementation, tools_of
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.flow import conditions, feeding, keys_stored_in, names_in
from stacklint.worker.source.functions import closure_of, syntax_of
from stacklint.worker.spy.tree import LiveAgent

_STRUCTURE = frozenset({
    "messages", "state", "result", "tool_calls", "invalid_tool_calls", "tool_call_id", "type", "name", "id",
    "additional_kwargs", "tools", "tool_choice", "override", "get", "setdefault", "append", "extend", "copy",
})  # fmt: skip
_OUTSIDE = frozenset({"runtime", "context", "config", "store"})
_BUILTINS = "all any bool dict enumerate getattr hasattr int isinstance len list max min next range reversed set sum"
_PURE = frozenset(getattr(builtins, name) for name in _BUILTINS.split())
_MISSING = object()
LARGE_BOUND = 20
"""A loop that counts to this or further may outlast the rounds that are played, and still end."""


def state_declaration(agent: LiveAgent, key: str) -> Any:
    assert agent.build
    schemas = [agent.build.arguments.get("state_schema"), *(layer.state_schema for layer in agent.middleware)]
    return next(filter(None, (declaration_of(schema, key) for schema in schemas if schema)), None)


def stored_keys(function: Any) -> Iterator[object]:
    """The keys that a function puts into any dict."""
    return keys_stored_in(_nodes(function))


class DecisionInputs:
    def __init__(self, agent: LiveAgent, *, text_counts: bool = True) -> None:
        self._agent, self._text_counts = agent, text_counts
        self._tools = {tool_name(tool) for tool in tools_of(agent)}
        self._visited: set[object] = set()

    def of_hook(self, function: Any, layer: Any) -> str | None:
        """The first made-up thing that the hook's decisions read, or None if there is none."""
        return next(self._in_function(function, layer), None)

    def of_whole(self, function: Any, layer: Any) -> str | None:
        """The first made-up thing that the hook reads at all, or None."""
        return next(self._in_function(function, layer, whole=True), None)

    def _in_function(self, function: Any, owner: Any, *, whole: bool = False, key: str = "") -> Iterator[str]:
        if (function, whole, key) in self._visited:
            return
        self._visited.add((function, whole, key))
        if (syntax := syntax_of(function.__code__)) is None:
            yield f"`{function.__name__}`"
            return
        body = syntax.body if isinstance(syntax.body, list) else [syntax.body]
        nodes = [node for statement in body for node in ast.walk(statement)]
        roots = body if whole else [root for node in nodes for root in self._deciding(node, function, owner, key)]
        for root in feeding(syntax, roots):
            yield from self._in_node(root, function, owner)

    def _deciding(self, node: ast.AST, function: Any, owner: Any, key: str) -> list[ast.AST]:
        match node:
            case ast.Call(func=called) if definition_of(_resolve(called, function, owner)):
                return [node]
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="super")))):
                return [node]
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                return [value for name, value in pairs if getattr(name, "value", None) in ("jump_to", key)]
            case ast.keyword(arg="tool_choice" | "goto", value=value):
                is_fixed = isinstance(value, ast.Constant) or isinstance(_resolve(value, function, owner), str)
                return [] if is_fixed else [value]
            case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=name))], value=value):
                return [value] if name in ("jump_to", key) else []
        return conditions(node)

    def _in_node(self, node: ast.AST, function: Any, owner: Any) -> Iterator[str]:
        if isinstance(node, ast.Name | ast.Attribute) and (value := _resolve(node, function, owner)) is not _MISSING:
            is_changed = _is_reassigned(node, function, owner)
            yield from [f"`{ast.unparse(node)}`"] if is_changed else self._in_value(value, ast.unparse(node), owner)
            return
        match node:
            case (
                ast.Attribute(attr=name) | ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=name), *_])
            ):
                if name in _OUTSIDE or (self._text_counts and name not in _STRUCTURE):
                    yield f"`{name!s}`"
            case ast.keyword(arg="tool_choice", value=ast.Constant()):
                return  # The tool is named, not looked for.
            case ast.Constant(value=value):
                yield from self._in_value(value, repr(value), owner)
            case ast.FormattedValue() | ast.Match() if self._text_counts:
                yield "text"
        for child in ast.iter_child_nodes(node):
            yield from self._in_node(child, function, owner)

    def _in_value(self, value: Any, name: str, owner: Any) -> Iterator[str]:
        function = getattr(value, "__func__", value)
        if inspect.isfunction(function) and definition_of(function):
            yield from self._in_function(function, getattr(value, "__self__", owner), whole=True)
        elif isinstance(value, str):
            yield from self._in_text(value)
        elif isinstance(value, tuple | frozenset):
            yield from (seen for item in value for seen in self._in_value(item, name, owner))
        elif isinstance(value, int) and value >= LARGE_BOUND:
            yield f"the number {value}"
        elif not self._is_harmless(value):
            yield f"`{name}`"

    def _is_harmless(self, value: Any) -> bool:
        if isinstance(value, type) and value.__module__.startswith(("langchain_core.messages", "builtins")):
            return value is not str or not self._text_counts
        return value is None or isinstance(value, int | float | enum.Enum) or any(value is pure for pure in _PURE)

    def _in_text(self, text: str) -> Iterator[str]:
        if self._text_counts and (text in self._tools or text in ("args", "name", "content", "text")):
            yield f"`{text}`"
        elif text in self._agent.graph.builder.channels and text not in ("messages", "jump_to"):
            tools = (_constants(implementation(tool)) for tool in tools_of(self._agent))
            if state_declaration(self._agent, text) is None or any(text in constants for constants in tools):
                yield f"the state key `{text}`"
            for layer, _, function in user_hooks(self._agent):
                if text in _constants(function):
                    yield from self._in_function(function, layer, key=text)


def _resolve(node: ast.AST, function: Any, owner: Any) -> Any:
    """The value of a global, of a closure's variable or of an attribute of `self`."""
    code = function.__code__
    match node:
        case ast.Attribute(value=ast.Name(id=name), attr=attribute) if name == "self":
            return getattr(owner, attribute, object())
        case ast.Name(id=name) if name in code.co_freevars:
            return closure_of(function).get(name, object())
        case ast.Name(id=name) if name not in (*code.co_varnames, *code.co_cellvars):
            return function.__globals__.get(name, getattr(builtins, name, _MISSING))
    return _MISSING


def _is_reassigned(node: ast.Name | ast.Attribute, function: Any, owner: Any) -> bool:
    """A flag that other code sets looks like a constant until it does."""
    if isinstance(node, ast.Name):
        scopes = [function, *(value for value in function.__globals__.values() if definition_of(value))]
        members = (
            member for scope in scopes for member in (vars(scope).values() if isinstance(scope, type) else [scope])
        )
        statements = (
            part for member in members for part in _nodes(member) if isinstance(part, ast.Global | ast.Nonlocal)
        )
        return any(node.id in statement.names for statement in statements)
    methods = (member for base in type(owner).__mro__ for name, member in vars(base).items() if name != "__init__")
    stored = (
        part for method in methods for part in _nodes(method) if isinstance(getattr(part, "ctx", None), ast.Store)
    )
    return any(getattr(part, "attr", None) == node.attr and "self" in names_in([part]) for part in stored)


def _nodes(function: Any) -> Iterator[ast.AST]:
    function = inspect.unwrap(function) if inspect.isfunction(function) else None
    syntax = syntax_of(function.__code__) if function and definition_of(function) else None
    return ast.walk(syntax) if syntax else iter(())


def _constants(subject: Any, visited: set[object] | None = None) -> set[object]:
    """The strings and keywords in a function or class of the user's, and in the globals that it names."""
    visited = set() if visited is None else visited
    subject = getattr(subject, "__func__", subject)
    if not definition_of(subject) or subject in visited:
        return {subject} if isinstance(subject, str) else set()
    visited.add(subject)
    nodes = list(_nodes(subject))
    others = vars(subject).values() if isinstance(subject, type) else map(subject.__globals__.get, names_in(nodes[:1]))
    own = {node.value if isinstance(node, ast.Constant) else getattr(node, "arg", None) for node in nodes}
    return own.union(*(_constants(other, visited) for other in others))
