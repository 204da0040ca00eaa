"""A live function or object: whose it is, its source, and the values that it names. None of its code is run."""

import ast
import contextlib
import functools
import inspect
import linecache
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from stacklint.syntax.scopes import AnyFunction
from stacklint.worker.runtime import frames
from stacklint.worker.source.code import source_of


@functools.cache
def module_at(path: str) -> ast.Module:
    if (source := source_of(path)) and source.tree:
        return source.tree
    try:
        return ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def syntax_of(code: CodeType) -> AnyFunction | None:
    found = _functions(code.co_filename).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:  # Lambdas on one line. The innermost that holds all of the code is meant.
        starts = [(line, column) for line, _, column, end in code.co_positions() if line and column and end]
        found = [each for each in found if starts and all(_is_in(start, each) for start in starts)]
    return found[-1] if found else None


def _is_in(start: tuple[int, int], function: AnyFunction) -> bool:
    body = function.body if isinstance(function, ast.Lambda) else function
    return (body.lineno, body.col_offset) <= start < (body.end_lineno or 0, body.end_col_offset or 0)


@functools.cache
def _functions(path: str) -> dict[tuple[str, int], list[AnyFunction]]:
    """By name and first line, which for Python is that of the first decorator."""
    found: dict[tuple[str, int], list[AnyFunction]] = {}
    for node in (node for node in ast.walk(module_at(path)) if isinstance(node, AnyFunction)):
        first = [*getattr(node, "decorator_list", ()), node][0]
        found.setdefault((getattr(node, "name", "<lambda>"), first.lineno), []).append(node)
    return found


def wrappers_of(function: Any) -> list[Any]:
    """A function as it is called, and each that its decorators wrap."""
    found: list[Any] = []
    while function is not None and not any(function is each for each in found):
        found.append(function)
        function = inspect.getattr_static(function, "__wrapped__", None)
    return found


def key_of(function: Any) -> tuple[int, int]:
    """Each mention of a method makes a new object."""
    return id(getattr(function, "__func__", function)), id(getattr(function, "__self__", None))


def package_of(thing: Any) -> str:
    kind = type(thing)  # Not `isinstance`, which would wake a lazy proxy.
    if issubclass(kind, FunctionType | ModuleType):
        name = (thing.__globals__ if kind is FunctionType else vars(thing)).get("__name__")
    else:
        name = thing.__module__ if issubclass(kind, type | BuiltinFunctionType) else kind.__module__
    return str(name or "builtins").partition(".")[0]


def is_users(thing: Any) -> bool:
    kind = type(thing)
    if issubclass(kind, ModuleType):
        return frames.is_user_file(vars(thing).get("__file__") or next(iter(vars(thing).get("__path__", ())), ""))
    if kind is FunctionType:
        return frames.is_user_file(thing.__code__.co_filename)
    own: Any = thing if issubclass(kind, type) else kind
    return _has_users_base(own)


@functools.cache
def _has_users_base(kind: type) -> bool:
    return any(map(is_users_class, kind.__mro__))


@functools.cache
def is_users_class(kind: type) -> bool:
    return frames.definition_of(kind) is not None


def closure_of(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    return found


def is_proxy(kind: type) -> bool:
    """Its objects compute even their `__dict__`, from what they stand for."""
    return any(type(vars(base).get("__dict__")) is property for base in kind.__mro__)


def members_of(value: Any) -> dict[str, Any]:
    """An object's attributes, without running any of its code."""
    members: dict[str, Any] = {}
    with contextlib.suppress(AttributeError, TypeError):
        members |= {} if is_proxy(type(value)) else object.__getattribute__(value, "__dict__")
    for base in type(value).__mro__:
        for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
            with contextlib.suppress(AttributeError):
                members |= {name: slot.__get__(value)} if inspect.ismemberdescriptor(slot) else {}
    return members | (members.get("__pydantic_private__") or {}) | (members.get("__pydantic_extra__") or {})


def values_named_by(function: FunctionType, owner: Any = None) -> Iterator[tuple[str, Any]]:
    """A function's closure, and each global, member of a user's module, or `self.name` of `owner` that it names."""
    yield from closure_of(function).items()
    used = {name for code in codes_in(function.__code__) for name in code.co_names}
    named = (function.__globals__.get(name) for name in used)
    modules = [each for each in named if isinstance(each, ModuleType) and is_users(each)]
    for name in sorted(used):
        yield f"self.{name}", inspect.getattr_static(owner, name, None)
        yield from ((name, names[name]) for names in (function.__globals__, *map(vars, modules)) if name in names)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """The code itself, and that of each function and comprehension in it."""
    yield code
    for constant in code.co_consts:
        yield from codes_in(constant) if isinstance(constant, CodeType) else ()


def subclasses_of(base: Any) -> Iterator[type]:
    for kind in base.__subclasses__():
        yield kind
        yield from subclasses_of(kind)
