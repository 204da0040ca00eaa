"""What a dataclass or a Pydantic model of the user's computes when one is made."""

import ast
import inspect
from collections.abc import Collection, Iterator
from dataclasses import MISSING
from types import FunctionType
from typing import Any

from stacklint.worker.probe.proof.constants import CHANGING_METHODS
from stacklint.worker.probe.proof.function_facts import name_in
from stacklint.worker.probe.proof.values import is_simple
from stacklint.worker.source.functions import is_users, is_users_class, members_of, syntax_of, values_named_by

_OVER_FIELDS = ("fields", "getattr", "hasattr", "setattr", "__setattr__", "type", "super", "isinstance")
_MAKING_EMPTY = (None, MISSING, list, tuple, set, frozenset, dict)


def records_in(value: Any, table: Any) -> Iterator[tuple[Any, Collection[str]]]:
    """The context and the records in it, each with the fields that the scenario's `table` gives to that very one."""
    pending, seen = [(value, table)], set()
    for each, given in pending:
        if is_simple(each) or id(each) in seen:
            continue
        seen.add(id(each))
        is_record = bool(_fields_of(type(each)))
        given = dict(enumerate(given)) if isinstance(given, list) else given
        stated: dict[Any, Any] = given if isinstance(given, dict) else {}
        yield from [(each, stated.keys())] if is_record or each is value else []
        parts = members_of(each) if is_record else each if type(each) is dict else {}
        parts = dict(enumerate(each)) if type(each) in (list, tuple) else parts
        pending += [(part, stated.get(key)) for key, part in parts.items()]


def _fields_of(kind: type) -> dict[str, Any]:
    return getattr(kind, "__dataclass_fields__", None) or getattr(kind, "__pydantic_fields__", {})


def runs_own_code(settings: type) -> bool:
    """When Pydantic settings are made. Such code may read any file."""
    sources = getattr(getattr(settings, "settings_customise_sources", None), "__func__", None)
    return is_users(sources) or bool(computed_fields(settings))


def computed_fields(context: type, given: Collection[str] = ()) -> set[str]:
    """The fields that a constructor sets, or a factory other than that of a fixed container."""
    declared = _fields_of(context)
    made = {name for name, each in declared.items() if not _gives_the_same(each.default_factory)}
    computed = made.difference(given) | set(_set_afterwards(context))
    is_any = "" in computed or any(map(_looks_around, _constructors_of(context)))
    return computed | declared.keys() if is_any else computed


def _gives_the_same(factory: Any) -> bool:
    syntax = syntax_of(factory.__code__) if type(factory) is FunctionType else None
    nodes = ast.walk(syntax.body) if isinstance(syntax, ast.Lambda) else [ast.Name("")]
    return factory in _MAKING_EMPTY or not any(isinstance(node, ast.Name) for node in nodes)


def _set_afterwards(context: type) -> Iterator[str]:
    """What `__post_init__` and the methods that it calls may set or change. An empty name stands for any field."""
    names = ["__post_init__"]
    for name in names:
        methods = (vars(base).get(name) for base in context.__mro__)
        written = (syntax_of(each.__code__) for each in methods if isinstance(each, FunctionType))
        for node in (node for syntax in written if syntax for node in ast.walk(syntax)):
            match node:
                case ast.Constant() | ast.Attribute(ctx=ast.Store()):
                    yield from filter(None, [str(name_in(node))])
                case ast.Subscript(value=ast.Attribute(attr=field), ctx=ast.Store()):
                    yield field
                case ast.Attribute(value=ast.Attribute(attr=field), attr=method) if method in CHANGING_METHODS:
                    yield field
                case ast.Call(func=callee, args=given):
                    names += {str(name_in(callee))} - set(names)
                    is_handed_on = any(name_in(each) == "self" for each in given)
                    yield from [""] if is_handed_on and name_in(callee) not in _OVER_FIELDS else []


def _constructors_of(context: type) -> Iterator[FunctionType]:
    """The user's code that runs when one is made: a constructor of its own, and Pydantic's validators."""
    decorators = members_of(getattr(context, "__pydantic_decorators__", None))
    tables = (table for name, table in decorators.items() if name.endswith("validators"))
    fields = getattr(context, "__pydantic_fields__", {}).values()
    steps = [*(each for table in tables for each in table.values()), *(each for one in fields for each in one.metadata)]
    functions = [getattr(each, "func", None) for each in steps]
    functions += [getattr(context, name, None) for name in ("__new__", "__init__", "model_post_init")]
    plain = (inspect.unwrap(getattr(each, "__func__", each)) for each in functions if each)
    return (each for each in plain if isinstance(each, FunctionType) and is_users(each))


def is_plain_model(kind: Any) -> bool:
    """A Pydantic model that only checks the types of its fields."""
    if {base.__name__ for base in kind.__mro__ if not is_users_class(base)} != {"BaseModel", "object"}:
        return False
    is_renamed = any(each.validation_alias for each in kind.model_fields.values())
    is_configured = kind.model_config.keys() - {"frozen", "strict", "arbitrary_types_allowed"}
    return not (is_renamed or is_configured or kind.__private_attributes__ or any(_constructors_of(kind)))


def _looks_around(function: FunctionType) -> bool:
    """Whether it names anything but its arguments, the builtins, and values that never change."""
    syntax = syntax_of(function.__code__)
    is_open = syntax is None or any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(syntax))
    named = (value for name, value in values_named_by(function) if name != "__class__")
    return is_open or not all(is_simple(each) or type(each) in (tuple, frozenset) for each in named)
