"""Small conversions that several topics share."""

import dis
import inspect
from typing import Any

from stacklint.snapshot.hooks import Override
from stacklint.worker.runtime.frames import definition_of

_identities: dict[int, tuple[int, Any]] = {}


def identity(subject: Any) -> int:
    """A small number for an object, the same on every run."""
    return _identities.setdefault(id(subject), (len(_identities), subject))[0]


def strings(value: Any) -> tuple[str, ...]:
    """The entries of a collection as text. A bare string is one entry."""
    if isinstance(value, str):
        return (value,)
    entries = [getattr(entry, "__name__", None) or str(entry) for entry in value or ()]
    return tuple(sorted(entries) if isinstance(value, set | frozenset) else entries)


def override_of(name: str, method: Any) -> Override:
    return Override(name, definition_of(method), getattr(getattr(method, "__code__", None), "co_names", ()))


def only_raises(method: Any) -> bool:
    """Whether the method is a stub that raises `NotImplementedError`. Calling it would touch the user's data."""
    return "NotImplementedError" in names_in(method) and not any(
        step.opname.startswith("RETURN_") and step.opname != "RETURN_GENERATOR"
        for step in dis.get_instructions(inspect.unwrap(method))
    )


def names_in(method: Any) -> tuple[str, ...]:
    function = inspect.unwrap(method) if method else None
    return function.__code__.co_names if inspect.isfunction(function) else ()
