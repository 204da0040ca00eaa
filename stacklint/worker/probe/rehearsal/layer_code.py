"""What the source of a user's layer says about which scripts are worth playing, and about what it means to do."""

import ast
import inspect
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from stacklint.snapshot import HOOKS, Place
from stacklint.wording import snake_case
from stacklint.worker.describe.stack.hooks import hook_names, user_function
from stacklint.worker.probe.rehearsal.controls import has_own_hook, stock_base
from stacklint.worker.probe.rehearsal.made_up import PERSON
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.code import site_of
from stacklint.worker.source.flow import feeding, names_in
from stacklint.worker.source.functions import (
    closure_of,
    is_users,
    is_users_class,
    module_at,
    syntax_of,
    values_named_by,
)

MAX_FUNCTIONS = 60
_ADDING = ("append", "appendleft", "extend", "insert", "add", "update", "setdefault")
_ASYNC_SPELLING = re.compile(r"\b(await|async) |\b_?a(?=wrap_|before_|after_|invoke)")
_OF_A_CALL = re.compile(r"'args'")
_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_CONTAINERS = (list, dict, set, deque)


@dataclass(frozen=True)
class Holder:
    """An attribute or a variable that outlives a call of a hook."""

    name: str
    value: Any
    scope: dict[str, Any]
    is_global: bool
    """Every instance of the layer has the same one."""
    path: str

    def reset(self) -> None:
        """If the source has it start empty, undoes what the probe of the first request has left in it."""
        bare = self.name.removeprefix("self.")
        values = (
            value for _, target, value in _stores(module_at(self.path)) if ast.unparse(target) in (self.name, bare)
        )
        first = min(values, key=lambda value: value.lineno, default=None)
        if isinstance(first, ast.Constant) and not first.value:
            self.scope[bare] = first.value
        elif first and ast.unparse(first) in ("[]", "{}", "set()") and isinstance(self.value, _CONTAINERS):
            self.value.clear()


@dataclass(frozen=True)
class Write:
    """A statement that keeps a value outside the thread's state."""

    holder: Holder
    place: Place
    is_of_the_run: bool
    """The value comes from what the hook was given."""


class LayerCode:
    """The user's hooks of one layer, and the user's functions that they may call."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer
        self._functions: dict[FunctionType, tuple[ast.AST, Any]] = {}
        pending = [(user_function(layer, name)[0], layer) for name in hook_names(layer)]
        # A stock hook may call any method that a subclass overrides.
        pending += [(method, layer) for name, method in _methods(layer) if _overrides(layer, name)]
        while pending and len(self._functions) < MAX_FUNCTIONS:
            function, owner = pending.pop(0)
            function = inspect.unwrap(function.__func__ if type(function) in (staticmethod, classmethod) else function)
            if type(function) is not FunctionType or function in self._functions or not is_users(function):
                continue
            if syntax := syntax_of(function.__code__):
                self._functions[function] = syntax, owner
                pending += _called_by(function, owner)
        self.nodes = [node for syntax, _ in self._functions.values() for node in ast.walk(syntax)]

    def says(self, pattern: str, *, in_names: bool = False) -> bool:
        """Whether its names and texts have these words. `max_steps` and `MaxSteps` count as `max steps`."""
        texts = [str(self.layer.name), vars(type(self.layer)).get("__doc__") or "", *_spelt(self.nodes)]
        texts = [text for text in texts if not (in_names and " " in text)]
        words = " . ".join(snake_case(text).replace("_", " ").replace("-", " ") for text in texts)
        return bool(re.search(rf"\b(?:{pattern})\b", words.lower()))

    def calls(self, *names: str) -> bool:
        """Whether it calls a function or a method with one of these names."""
        called = (node.func for node in self.nodes if isinstance(node, ast.Call))
        return any(getattr(each, "attr", getattr(each, "id", "")) in names for each in called)

    @property
    def has_threshold(self) -> bool:
        """It may begin to act at some number. `len(x) > 0` only asks whether there is anything."""
        comparisons = (
            node for node in self.nodes if isinstance(node, ast.Compare) and isinstance(node.ops[0], _ORDERS)
        )
        return any(getattr(each.comparators[0], "value", None) != 0 for each in comparisons)

    @property
    def has_slice(self) -> bool:
        return any(isinstance(node, ast.Slice) for node in self.nodes)

    def writes(self) -> Iterator[Write]:
        """All but those under a key that names a person or a call's arguments, which may be meant for each thread."""
        for function, (syntax, owner) in self._functions.items():
            code = function.__code__
            given = set(code.co_varnames[: code.co_argcount]) - {"self", "cls"}
            for statement, target, value in _stores(syntax) if function.__name__ != "__init__" else ():
                root, keys = _root_of(target)
                holder = _holder_at(root, function, owner)
                # An object of a library, such as a `threading.local`, may keep the threads apart.
                if holder is None or (root is not target and not _is_plain(holder.value)):
                    continue
                if not any(
                    PERSON.search(each) or _OF_A_CALL.search(each) for each in map(ast.unparse, feeding(syntax, keys))
                ):
                    place = Place("exact", (site_of(statement, code.co_filename),))
                    yield Write(holder, place, bool(given & names_in(feeding(syntax, [value]))))


def _holder_at(root: ast.expr, function: FunctionType, owner: Any) -> Holder | None:
    """None for a local variable."""
    code = function.__code__
    match root:
        case ast.Attribute(value=ast.Name(id="self"), attr=name) if hasattr(owner, "__dict__"):
            value = inspect.getattr_static(owner, name, None)
            is_global = isinstance(value, _CONTAINERS) and name not in vars(owner)
            return Holder(f"self.{name}", value, vars(owner), is_global, code.co_filename)
        case ast.Name(id=name) if name in code.co_freevars:
            return Holder(name, closure_of(function).get(name), {}, False, code.co_filename)
        case ast.Name(id=name) if name in function.__globals__ and name not in (*code.co_varnames, *code.co_cellvars):
            return Holder(name, function.__globals__[name], function.__globals__, True, code.co_filename)
    return None


def _is_plain(value: Any) -> bool:
    lineage = (value if isinstance(value, type) else type(value)).__mro__
    return value is None or isinstance(value, _CONTAINERS) or all(map(is_users_class, lineage[:-1]))


def _methods(owner: Any) -> Iterator[tuple[str, Any]]:
    return (member for base in type(owner).__mro__ if definition_of(base) for member in vars(base).items())


def _overrides(layer: Any, name: str) -> bool:
    stock = (base for base in type(layer).__mro__ if not definition_of(base))
    return not name.startswith("__") and any(inspect.isroutine(vars(base).get(name)) for base in stock)


def _called_by(function: FunctionType, owner: Any) -> Iterator[tuple[Any, Any]]:
    """Each with the object whose method it may be."""
    for name, value in values_named_by(function, owner):
        if type(value) in (FunctionType, staticmethod, classmethod):
            yield value, owner if name.startswith("self.") else None
        elif not issubclass(type(value), type) and is_users(value):
            yield from (
                (method, value)
                for each, method in _methods(value)
                if each in function.__code__.co_names and type(method) is FunctionType
            )


def _spelt(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        texts = (getattr(node, field, None) for field in ("id", "attr", "name", "value"))
        yield from (text for text in texts if isinstance(text, str))


def _stores(function: ast.AST) -> Iterator[tuple[ast.stmt, ast.expr, ast.expr]]:
    """Each statement that assigns or adds to something, with that and with the value."""
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets=targets, value=value):
                flat = (each for target in targets for each in getattr(target, "elts", [target]))
                yield from ((node, target, value) for target in flat)
            case ast.AugAssign(target=target, value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
                yield node, target, value
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method)) as call) if method in _ADDING:
                yield node, call, call


def _root_of(target: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
    """The variable or the attribute of `self` that a target lies in, and the keys on the way."""
    keys: list[ast.expr] = []
    while True:
        match target:
            case ast.Attribute(value=ast.Name(id="self")):
                return target, keys
            case ast.Subscript(value=inner, slice=key):
                keys.append(key)
            case ast.Call(func=ast.Attribute(value=inner, attr=method), args=arguments):
                keys += arguments[:1] if method in ("setdefault", "get") else []
            case ast.Attribute(value=inner):
                pass
            case _:
                return target, keys
        target = inner


def _body(layer: Any, hook: str) -> list[ast.stmt]:
    """Without its docstring. Empty unless the user wrote the hook."""
    function = user_function(layer, hook)[0] if hook in hook_names(layer) else None
    syntax = syntax_of(function.__code__) if inspect.isfunction(function) and definition_of(function) else None
    if not isinstance(syntax, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    return syntax.body[bool(ast.get_docstring(syntax)) :] or [ast.Pass()]


def _spelling(body: list[ast.stmt]) -> str:
    return _ASYNC_SPELLING.sub("", "\n".join(map(ast.unparse, body)))


def twins_are_unlike(layer: Any, hook: str) -> bool:
    """Whether the user wrote both twins of a hook, in different words."""
    twins = [_body(layer, name) for name in (hook, f"a{hook}")]
    return all(twins) and _spelling(twins[0]) != _spelling(twins[1])


def replacement_of(code: LayerCode, hook: str) -> Place | None:
    """Where a hook overrides its base's without calling it. One that does nothing at all is there to switch it off."""
    body = _body(code.layer, hook) if has_own_hook(stock_base(code.layer), hook) else []
    is_off = re.fullmatch(r"pass|\.\.\.|return( None| \{\}| \w+\(\w+\))?", _spelling(body))
    event = hook.removeprefix("a") if hook not in HOOKS else hook
    owners = (node.value for node in code.nodes if isinstance(node, ast.Attribute) and node.attr.endswith(event))
    if not body or is_off or any(ast.unparse(owner) != "self" for owner in owners):
        return None
    return definition_of(user_function(code.layer, hook)[0])
