"""What the evaluator computes with. A value of any other class is a live object that is known to stay as it is."""

import ast
import decimal
import enum
import pathlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from stacklint.worker.source.functions import is_users, package_of

ABSENT: Any = object()
_SIMPLE = (type(None), bool, int, float, str, bytes, range, slice, re.Pattern, re.Match, decimal.Decimal)


@dataclass(frozen=True, eq=False)
class Unknown:
    why: str
    """Completes "it goes by ...", such as `the arguments of the call`."""
    options: tuple[Any, ...] = ()
    """If there are any, it is one of these."""
    is_true: bool = False
    is_false: bool = False
    kind: type | None = None
    is_single: bool = False
    """The value is the same wherever it turns up. Most stand for many, such as all the arguments of a call."""


class Ref:
    """A container or an object whose content may differ from path to path. `Path.heap` has that content."""


@dataclass(frozen=True, eq=False)
class Items:
    kind: type
    certain: tuple[Any, ...] = ()
    """In their order."""
    others: Any = ABSENT
    """What any further item is, if there may be some."""
    keeps_start: bool = False
    """No further item comes before the certain ones."""
    keeps_end: bool = False
    is_from_set: bool = False

    @property
    def is_shuffled(self) -> bool:
        """Another process may get the items in another order."""
        return len(self.certain) > 1 and (self.is_from_set or self.kind in (set, frozenset))

    @property
    def is_whole(self) -> bool:
        return self.others is ABSENT


@dataclass(frozen=True, eq=False)
class Entries:
    """A dict, or the attributes of an object."""

    kind: type
    known: dict[Any, Any] = field(default_factory=dict)
    rest: Unknown | None = None
    """What any other key may give, if there may be some."""


@dataclass(eq=False)
class Frame:
    """The variables of one call, or of one comprehension."""

    function: Any
    """The live function in whose source this code stands."""
    own_names: frozenset[str]
    outer: "Frame | None" = None
    variables: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Closure:
    """A function that the evaluated code has defined."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Frame
    defaults: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Bound:
    function: Any
    """For a method of a container, its name."""
    holder: Any


@dataclass(frozen=True, eq=False)
class Modelled:
    """A function whose effect is given here, such as the handler."""

    run: Callable[[list[Any], dict[str, Any]], Any]


@dataclass(frozen=True, eq=False)
class Pending:
    """A coroutine, which does nothing until it is awaited."""

    run: Callable[[], Any]


@dataclass(frozen=True)
class OpenFile:
    content: str | bytes


SET_ORDER = "the order of a set"


class BranchEnded(Exception):
    """This path has returned, raised or left its loop, which was noted where it will be picked up."""


class NotUnderstood(Exception):
    """Nothing can be said about the hook. The message completes "it goes by ..."."""


class NotKnown(Exception):
    def __init__(self, value: Unknown) -> None:
        self.value = value


def is_simple(value: Any) -> bool:
    """Whether a value never changes, and none of its methods runs code of the user's."""
    if isinstance(value, enum.Enum):
        methods = (
            name
            for base in type(value).__mro__
            if is_users(base)
            for name, each in vars(base).items()
            if isinstance(each, FunctionType) and is_users(each)
        )
        return not any(name.startswith("__") and name not in ("__str__", "__repr__", "__init__") for name in methods)
    return type(value) in _SIMPLE or (
        isinstance(value, pathlib.PurePath | tuple) and package_of(value) in ("pathlib", "urllib")
    )
