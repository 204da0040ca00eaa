"""Telling an agent that was built before from a new one, cheaply and without running any code of the user's."""

import dataclasses
import hashlib
import re
import types
from pathlib import PurePath
from typing import Any

from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.record.keeping import kept_by
from stacklint.worker.spy.creations import creation_of

_MAX_DEPTH = 8
_VARIES_IN_A_NAME = re.compile(r"\S*/(?:tmp|T|Temp)/\S*|[\da-f]{8}[\da-f-]*")
"""A temporary path, or a generated id."""
_DIGIT = re.compile(r"\d")


def fingerprint(call: spy.ConstructorCall) -> str:
    """`SITE.VARIANT`. Equal in every process, whoever called the function around the call."""
    return f"{digest(call.place.sites[:1])}.{digest(_shape(call.arguments, _MAX_DEPTH))}"


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _shape(value: Any, depth: int) -> object:
    kind = type(value)  # `isinstance` would ask a proxy for its class.
    if value is None or kind in (bool, int, float):
        return value
    if issubclass(kind, str | PurePath):
        return _steady(str(value))
    if issubclass(kind, type | types.FunctionType):
        return value.__module__, value.__qualname__
    if not depth:
        return kind.__qualname__
    if issubclass(kind, dict):
        return sorted(ascii((_shape(key, 0), _shape(item, depth - 1))) for key, item in list(value.items()))
    if kind in (list, tuple):
        return [_shape(item, depth - 1) for item in value]
    if kind in (set, frozenset):
        return sorted(ascii(_shape(item, depth - 1)) for item in value)
    if is_a(value, "Runnable") and (kept := kept_by(value)) and kept.fingerprint:
        return kept.fingerprint
    if creation := creation_of(value):
        # A fake model's script differs from test to test, and says nothing about the agent.
        arguments = creation.arguments
        if is_a(value, "BaseChatModel"):
            arguments = {name: held for name, held in arguments.items() if name.startswith("model")}
        return kind.__qualname__, _shape(arguments, depth - 1)
    if is_a(value, "BaseMessage"):
        return _shape(value.content, depth - 1)
    if dataclasses.is_dataclass(kind) and kind.__module__.startswith(("deepagents.", "langchain.")):
        return kind.__qualname__, _shape(getattr(value, "__dict__", None), depth - 1)
    return kind.__qualname__


def _steady(text: str) -> str:
    """Without what changes from one build to the next. In prose that is any word with a digit, such as the time."""
    words = text.split()
    if len(words) > 1:
        text = " ".join(word for word in words if not _DIGIT.search(word))
    return _VARIES_IN_A_NAME.sub("", text) if "/" in text or len(words) == 1 else text
