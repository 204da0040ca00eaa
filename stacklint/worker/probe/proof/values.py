"""What the evaluator computes with. A value of any other class is a live object that is known to stay as it is."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

ABSENT: Any = object()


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
