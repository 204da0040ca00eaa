"""The one hook on `os.environ`. It notes what is read, and asks for a value where a variable is not set."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from stacklint.secrets import Outside
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept
from stacklint.worker.runtime.state import current

_ON_THE_WAY = ("os", "collections.abc", "_collections_abc")
_SETTINGS_READERS = ("decouple", "environ", "environs", "starlette")


@dataclass(frozen=True)
class VariableRead:
    name: str
    value: str | None
    reader: FrameType
    """The code that asked, itself or through `os.getenv` and its kin."""
    ways: tuple[str, ...]
    """The functions in between, such as `get`. With none, the variable is demanded."""
    default: Any = None

    @property
    def by_user(self) -> bool:
        return frames.is_user_frame(self.reader)

    @property
    def is_for_project(self) -> bool:
        return self.by_user or frames.module_of(self.reader).partition(".")[0] in _SETTINGS_READERS


Supplier = Callable[[VariableRead], str | None]


@dataclass
class Readings:
    """What has come into the target from outside its code. Masking goes by this."""

    values: dict[tuple[str, str], None] = field(default_factory=dict)
    """Each name and value that the project's code has asked for."""
    defaults: set[str] = field(default_factory=set)
    placeholders: set[str] = field(default_factory=set)
    """The credentials that are not set, and got a placeholder."""
    withheld: set[str] = field(default_factory=set)
    """Credentials that were merely asked for in a process with permissions, which gets no placeholder for them."""
    held: dict[Outside, None] = field(default_factory=dict)
    """The values from outside the project that may be in no variable, such as the fields of its settings."""
    copying: tuple[int, int] | None = None
    """The frame and the instruction that last went through the whole environment."""


readings = Readings()


def install(*suppliers: Supplier) -> None:
    """The first of the `suppliers` that has a value gives it."""
    intercept(type(os.environ), "__getitem__", functools.partial(_read, suppliers))
    intercept(type(os.environ), "__iter__", _go_through)


def _read(suppliers: Sequence[Supplier], original: Callable[[Any, Any], Any], environment: Any, name: Any, /) -> Any:
    if not current.has_job or not isinstance(name, str):
        return original(environment, name)
    try:
        value = original(environment, name)
    except KeyError:
        value = None
    lookup = _lookup(name, value)
    if "__iter__" in lookup.ways or readings.copying == (id(lookup.reader), lookup.reader.f_lasti):
        return original(environment, name)
    if current.recorder:
        current.recorder.read_variable(name)
    if value and lookup.is_for_project:
        readings.values[name, value] = None
    if isinstance(lookup.default, str | int) and lookup.default:
        readings.defaults.add(str(lookup.default))
    supplied = (supplier(lookup) for supplier in suppliers if not value and name not in current.job.env)
    return next(filter(None, supplied), None) or original(environment, name)


def _go_through(original: Callable[[Any], Any], environment: Any, /) -> Any:
    if current.recorder:
        current.recorder.read_variable()
        reader = _lookup("", None).reader
        readings.copying = id(reader), reader.f_lasti
    return original(environment)


def _lookup(name: str, value: str | None) -> VariableRead:
    ways, default, reader = [], None, sys._getframe()
    for reader in frames.stack():
        if frames.module_of(reader) not in _ON_THE_WAY:
            break
        ways.append(reader.f_code.co_name)
        default = default if default is not None else reader.f_locals.get("default")
    return VariableRead(name, value, reader, tuple(ways), default)
