"""What a class or an object holds, beyond its plain attributes."""

import functools
import gc
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from types import (
    FrameType,
    FunctionType,
    TracebackType,
)
from typing import Any

from stacklint.worker.source.functions import (
    is_proxy,
    is_users,
    is_users_class,
    members_of,
    package_of,
)

MAKING = ("__init__", "__post_init__")
_DESCRIBING_TYPES = ("typing", "_abc", "pydantic_core")
CLASS_RECORDS = ("__pydantic_parent_namespace__", "__annotate__", "__annotate_func__")
"""What a class keeps to work out its annotations."""


def members_of_class(kind: type, left_out: tuple[str, ...] = MAKING) -> Iterator[tuple[str, Any]]:
    own = (each for base in kind.__mro__ if is_users_class(base) for each in vars(base).items())
    return (each for each in own if each[0] not in (*CLASS_RECORDS, *left_out))


def held_natively(value: Any) -> list[Any]:
    """What a class that is written in C keeps, as `itertools.cycle`, a `ContextVar` and a weak reference do."""
    kind = type(value)
    if issubclass(kind, weakref.ReferenceType):
        return [weakref.ReferenceType.__call__(value)]
    if kind is ContextVar:
        return [value.get(None), *gc.get_referents(value)]
    if issubclass(kind, FrameType | TracebackType) or package_of(kind) in _DESCRIBING_TYPES:
        return []
    return (
        [each for each in gc.get_referents(value) if each is not kind]
        if is_proxy(kind) or not members_of(value)
        else []
    )


@functools.cache
def run_when_called(kind: type) -> list[FunctionType]:
    """The user's functions of which a library has made a class, as Celery does for a task."""
    call = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
    functions = (each.__func__ for each in vars(kind).values() if type(each) is staticmethod)
    return [each for each in functions if call and not is_users(call) and type(each) is FunctionType and is_users(each)]
