"""The details as version 2 of the lock holds them, to compare with such an entry. Any edit shows there as a change."""

import ast
import dataclasses
import enum
import hashlib
import inspect
import math
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from types import ModuleType
from typing import Any

from stacklint.secrets import names_secret
from stacklint.snapshot.particulars import LayerDetail
from stacklint.worker.describe.stack.hooks import user_hooks
from stacklint.worker.library.classes import is_a
from stacklint.worker.lock_details.code import fields_of, is_code, stops
from stacklint.worker.lock_details.texts import masked_secret
from stacklint.worker.providers.base import names_of
from stacklint.worker.runtime.frames import definition_of, is_user_file
from stacklint.worker.source.functions import closure_of, module_at, syntax_of, wrappers_of
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import LiveAgent

MAX_PIECES = 300
MAX_NESTING = 5
MAX_ITEMS = 200
_MODEL_SETTINGS = (
    "temperature", "top_p", "top_k", "max_tokens", "max_output_tokens", "stop", "stop_sequences", "seed",
    "frequency_penalty", "presence_penalty", "reasoning", "reasoning_effort", "effort", "thinking", "thinking_budget",
    "thinking_level", "verbosity", "service_tier", "store", "betas", "safety_settings", "guardrail_config",
    "deployment_name", "inference_geo", "max_retries", "request_timeout", "default_request_timeout", "timeout",
    "model_kwargs", "extra_body",
)  # fmt: skip
_IN_FORCE = {
    "ToolCallLimitMiddleware": ("run_limit", "thread_limit", "exit_behavior"),
    "ModelCallLimitMiddleware": ("run_limit", "thread_limit", "exit_behavior"),
    "PIIMiddleware": ("strategy", "apply_to_input", "apply_to_output", "apply_to_tool_results"),
}
"""Read from the instance, so that a default and a subclass's own value count too."""
_LOCKED_ELSEWHERE = ("interrupt_on", "subagents", "system_prompt", "backend")


def model_settings(model: Any) -> dict[str, Any]:
    settings = {name: _plain(vars(model).get(name)) for name in _MODEL_SETTINGS} if is_a(model, "BaseChatModel") else {}
    return {name: value for name, value in settings.items() if value not in (None, {}, [])}


def layer_detail(layer: Any, agent: LiveAgent, is_own: bool) -> LayerDetail:
    hooks = [function for owner, _, function in user_hooks(agent) if owner is layer]
    gates = layer.interrupt_on.values() if is_a(layer, "HumanInTheLoopMiddleware") else ()
    code = _Code(type(layer), *hooks, *(gate.get("when") for gate in gates))
    creation = creation_of(layer) if is_own else None
    given = {
        key: value
        for key, value in (creation.arguments if creation else {}).items()
        if hooks or key not in _LOCKED_ELSEWHERE
    }
    given |= {key: getattr(layer, key) for kind, keys in _IN_FORCE.items() if is_a(layer, kind) for key in keys}
    arguments = _plain(dict(sorted((code.values | given).items())))
    return LayerDetail(
        {key: value for key, value in arguments.items() if value is not None},
        code.digest,
        bool(hooks) and code.stops_calls,
    )


def _plain(value: Any, depth: int = MAX_NESTING) -> Any:
    """As JSON. Of an object that may hold anything, only its class."""
    if isinstance(value, enum.Enum):
        return _plain(value.value, depth)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, re.Pattern | PurePath):
        return str(getattr(value, "pattern", value))
    if depth and (parts := _parts(value, depth - 1)) is not None:
        return parts
    if is_a(value, "BaseChatModel"):
        return ":".join(names_of(value))
    if is_a(value, "BaseTool"):
        return value.name
    digest = _Code(value).digest if callable(value) else ""
    name = value.__name__ if isinstance(value, type) else type(value).__name__
    return f"<{' '.join(filter(None, (name, digest)))}>"


def _parts(value: Any, depth: int) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Mapping):
        items = [(key if isinstance(key, str) else str(_plain(key)), item) for key, item in value.items()]
        return {
            key: masked_secret(item) if names_secret(key) else _plain(item, depth) for key, item in items[:MAX_ITEMS]
        }
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, depth) for item in value), key=str)[:MAX_ITEMS]
    return [_plain(item, depth) for item in value[:MAX_ITEMS]] if isinstance(value, list | tuple) else None


class _Code:
    def __init__(self, *subjects: Any) -> None:
        self.pieces: dict[ast.AST, None] = {}
        self.values: dict[str, Any] = {}
        """Closure variables, and constants that are written as a literal."""
        for subject in subjects:
            self._add(subject)

    @property
    def digest(self) -> str:
        shapes = sorted(repr(_shape(piece)) for piece in self.pieces)
        return hashlib.sha256(ascii(shapes).encode()).hexdigest()[:12] if shapes else ""

    @property
    def stops_calls(self) -> bool:
        return any(stops(piece) for piece in self.pieces)

    def _add(self, subject: Any) -> None:
        if isinstance(subject, type):
            for base in filter(definition_of, subject.__mro__):
                self._add_class(base)
            return
        for function in wrappers_of(getattr(subject, "__func__", subject)):
            if inspect.isfunction(function) and definition_of(function):
                self._add_piece(syntax_of(function.__code__), function.__globals__, closure_of(function))

    def _add_class(self, kind: type) -> None:
        namespace = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
        place = definition_of(kind)
        nodes = ast.walk(module_at(place.sites[0].path)) if place and place.sites else ()
        written = next((node for node in nodes if isinstance(node, ast.ClassDef) and node.name == kind.__name__), None)
        methods = [member for member in vars(kind).values() if inspect.isfunction(member)]
        closure = {name: value for method in methods for name, value in closure_of(method).items()}
        self._add_piece(written, methods[0].__globals__ if methods else namespace, closure)

    def _add_piece(self, piece: ast.AST | None, namespace: dict[str, Any], closure: dict[str, Any]) -> None:
        if piece is None or piece in self.pieces or len(self.pieces) >= MAX_PIECES:
            return
        self.pieces[piece] = None
        own = {node.id for node in _running(piece) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        own |= {node.arg for node in ast.walk(piece) if isinstance(node, ast.arg)}
        for node in _running(piece):
            match node:
                case ast.Name(id=name) if name in closure and is_code(closure[name]):
                    self._add(closure[name])
                case ast.Name(id=name) if name in closure:
                    self.values[name] = closure[name]
                case ast.Name(id=name) if name not in own:
                    self._add_global(name, namespace)
                case ast.Attribute(value=ast.Name(id=name), attr=member) if isinstance(namespace.get(name), ModuleType):
                    self._add_global(member, vars(namespace[name]))

    def _add_global(self, name: str, namespace: dict[str, Any]) -> None:
        """A constant is taken as it is written, since its value may come from the clock or the environment."""
        path = namespace.get("__file__")
        if name not in namespace or not isinstance(path, str) or not is_user_file(path):
            return
        if is_code(namespace[name]):
            self._add(namespace[name])
            return
        for statement in module_at(path).body:
            match statement:
                case (
                    ast.Assign(targets=[ast.Name(id=bound)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=bound), value=ast.expr() as value)
                ) if bound == name:
                    self._add_constant(name, value, namespace)
                case ast.ImportFrom(names=aliases):
                    for alias in (alias for alias in aliases if (alias.asname or alias.name) == name):
                        self._add_imported(alias.name, statement, namespace)

    def _add_constant(self, name: str, written: ast.expr, namespace: dict[str, Any]) -> None:
        match written:
            case ast.Call(func=ast.Name(id="frozenset" | "set" | "tuple"), args=[inner]):
                written = inner
        try:
            self.values[name] = ast.literal_eval(written)
        except (ValueError, TypeError):
            self._add_piece(written, namespace, {})

    def _add_imported(self, name: str, statement: ast.ImportFrom, namespace: dict[str, Any]) -> None:
        package = str(namespace.get("__package__") or "").rsplit(".", max(statement.level - 1, 0))[0]
        origin = ".".join(filter(None, (package if statement.level else "", statement.module)))
        if (module := sys.modules.get(origin)) and vars(module) is not namespace:
            self._add_global(name, vars(module))


def _running(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for _, value in fields_of(node):
        for child in value if isinstance(value, list) else [value]:
            yield from _running(child) if isinstance(child, ast.AST) else ()


def _shape(node: Any) -> object:
    """Not `ast.dump`, which differs between releases of Python."""
    if isinstance(node, list):
        return [_shape(each) for each in node]
    if isinstance(node, ast.JoinedStr):  # Python 3.12 leaves empty parts in some.
        return [_shape(each) for each in node.values if getattr(each, "value", None) != ""]
    if isinstance(node, ast.AST):
        return type(node).__name__, [(name, _shape(value)) for name, value in fields_of(node)]
    return node
