"""Arguments for a function that nobody calls, from its defaults, its annotations and the names of its parameters."""

import ast
import collections.abc
import contextlib
import enum
import gc
import inspect
import os
import re
import sys
import types
import typing
import uuid
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from stacklint.snapshot import Assumption
from stacklint.snapshot.assumption import MARKER
from stacklint.syntax.builders import called_name
from stacklint.worker.guard import overlay
from stacklint.worker.guard.redirection import redirect
from stacklint.worker.load.made_up import standins
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import Unconfined, may_make_up
from stacklint.worker.load.made_up.standins import AnyKey
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current
from stacklint.worker.source.functions import syntax_of

MAX_NESTING = 3

_FOLDER_WORDS = ("dir", "path", "folder", "root", "workspace", "cwd")
_FILE_NAME = re.compile(rf"{MARKER}-(\w+_)?(file|filename|file_name)")
_DECLARING_DEFAULTS = ("fastapi", "typer", "pydantic")
"""Packages whose `Depends(...)`, `Option(...)` and `Field(...)` stand where a default would, and are no values."""


def install() -> None:
    redirect(os, "stat", _look_for_file, lambda: bool(assumptions.made) and overlay.is_active())


def _look_for_file(original: Callable[..., Any], /, path: Any, **options: Any) -> Any:
    """A made-up name of a file names an empty one, in whichever folder the target looks for it."""
    name = os.fspath(path) if isinstance(path, str | PurePath) else ""
    if MARKER in name and _FILE_NAME.fullmatch((file := Path(name)).name) and not os.path.lexists(name):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"")
    return original(path, **options)


def required(function: Any) -> list[inspect.Parameter]:
    """For a class that only hands its arguments on, also those that its bases require."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError, NameError):
        return []
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    own = [each for each in named if each.default is each.empty or _is_declaration(each.default)]
    if not (isinstance(function, type) and any(each.kind is each.VAR_KEYWORD for each in parameters)):
        return own
    constructor, *bases = [base for base in function.__mro__ if "__init__" in vars(base)]
    syntax = (
        syntax_of(written_function(constructor).__code__)
        if frames.definition_of(written_function(constructor))
        else None
    )
    calls = (
        [node for node in ast.walk(syntax) if isinstance(node, ast.Call) and called_name(node) == "__init__"]
        if syntax
        else []
    )
    given = {each.arg for call in calls for each in call.keywords} | {each.name for each in named}
    hands_on = None in given and all(isinstance(each, ast.Starred) for call in calls for each in call.args)
    return [*own, *(each for each in required(bases[0]) if each.name not in given)] if hands_on and bases else own


def written_function(called: Any) -> Any:
    """What runs when a function or a class is called."""
    return inspect.unwrap(inspect.getattr_static(called, "__init__") if isinstance(called, type) else called)


def call_with_made_up(function: Any, given: dict[str, Any], depth: int = MAX_NESTING) -> Any:
    written = written_function(function)
    namespace = getattr(written, "__globals__", {}) | _module_names(function)
    values = dict(given)
    for parameter in (each for each in required(function) if each.name not in given):
        declared = getattr(parameter.default, "default", ...)
        if isinstance(declared, str | int | float | None):
            values[parameter.name] = declared
            continue
        if not may_make_up():
            raise Unconfined
        if (settings := _real_settings(_plain_type(parameter.annotation, namespace))) is not None:
            values[parameter.name] = settings
            continue
        values[parameter.name] = _value(parameter.name, parameter.annotation, namespace, depth)
        if depth == MAX_NESTING:
            _note(function, written, parameter.name)
    leading = [each.name for each in required(function) if each.kind is each.POSITIONAL_ONLY]
    return function(*[values.pop(name) for name in leading], **values)


def with_required_fields(schema: Any, given: dict[str, Any]) -> Any:
    """An instance of a class, with a made-up value for each field that it requires. None is noted as an assumption."""
    names = _module_names(schema)
    made_up = {each.name: _value(each.name, each.annotation, names, MAX_NESTING - 1) for each in required(schema)}
    return schema(**made_up | given)


def made_up_fields(schema: Any) -> dict[str, Any]:
    """A value for each annotated field of a class, such as the state of a graph. None is noted as an assumption."""
    names = _module_names(schema)
    hints = {name: hint for base in schema.__mro__[::-1] for name, hint in inspect.get_annotations(base).items()}
    return {name: _value(name, hint, names, MAX_NESTING - 1) for name, hint in hints.items() if name[0] != "_"}


def _real_settings(kind: Any) -> Any:
    """Settings fill themselves from the environment, so they are the application's own: its instance, or a new one."""
    if not (isinstance(kind, type) and any(base.__name__ == "BaseSettings" for base in kind.__mro__[1:])):
        return None
    with contextlib.suppress(Exception):
        return next((each for each in reversed(gc.get_objects()) if type(each) is kind), None) or kind()
    return None


def made_up_argument(function: Any, name: str, annotation: Any, assumption: Assumption) -> Any:
    """One argument that is left open in a call of the user's. `function` is None if it is not known."""
    written = written_function(function)
    if frames.definition_of(function):
        _note(function, written, name, assumption)
    return _value(name, annotation, getattr(written, "__globals__", {}) | _module_names(function), MAX_NESTING)


def _note(function: Any, written: Any, name: str, known: Assumption | None = None) -> None:
    assumption = known or assumptions.add(
        Assumption("argument", name, f"of `{function.__name__}`", frames.definition_of(function))
    )
    if (code := getattr(written, "__code__", None)) and frames.is_user_file(code.co_filename):
        assumptions.names[code.co_filename, code.co_firstlineno, name] = assumption
    else:  # The field of a dataclass or a model.
        assumptions.words[name.lower()] = assumption


def _value(name: str, annotation: Any, namespace: dict[str, Any], depth: int) -> Any:
    kind = _plain_type(annotation, namespace)
    if typing.get_origin(kind) is typing.Literal:
        return typing.get_args(kind)[0]
    if typing.get_origin(kind) is type and isinstance(base := typing.get_args(kind)[0], type):
        return base
    kind = typing.get_origin(kind) or kind
    if not isinstance(kind, type) or kind in (Any, object, inspect.Parameter.empty):
        return {"store": standins.store, "state": _state}.get(name, lambda: standins.by_name(name))()
    with contextlib.suppress(Exception):
        return _instance(name, kind, depth)
    return standins.by_name(name)


def _instance(name: str, kind: Any, depth: int) -> Any:
    bases = {base.__name__ for base in kind.__mro__}
    if issubclass(kind, enum.Enum):
        return next(iter(kind))
    if issubclass(kind, PurePath) or (kind is str and any(word in name.lower() for word in _FOLDER_WORDS)):
        return kind(_empty_folder())
    if kind in (int, float):
        assumptions.numbers.add(number := text if (text := standins.text_for(name)).isdigit() else "1")
        return kind(number)
    if hasattr(kind, "__required_keys__"):
        names = _module_names(kind)
        fields = kind.__annotations__.items() if depth else ()
        return AnyKey({key: _value(key, hint, names, depth - 1) for key, hint in fields})
    if kind is str:
        return standins.text_for(name)
    if issubclass(kind, collections.abc.Mapping) and not frames.definition_of(kind):
        return _state() if name == "state" else AnyKey()
    if kind.__module__ == "collections.abc" and kind is not typing.cast(Any, collections.abc.Callable):
        return []
    if kind in (bool, bytes, list, tuple, set, frozenset):
        return _state()["messages"] if name == "messages" else kind()
    if kind is uuid.UUID:
        return uuid.UUID(int=0)
    if not bases.isdisjoint({"BaseLanguageModel", "BaseChatModel"}):
        return standins.chat_model()
    if "BaseCheckpointSaver" in bases:
        return standins.checkpointer()
    if "BaseStore" in bases:
        return standins.store()
    if frames.definition_of(kind) and depth:
        return call_with_made_up(kind, {}, depth - 1)
    return standins.by_name(name)


def _plain_type(annotation: Any, namespace: dict[str, Any]) -> Any:
    """Without quotes, metadata and `None`. Of several types, a class of a library comes before a plain one."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        try:
            return _plain_type(eval(annotation, dict(namespace)), namespace)
        except Exception:  # It was imported for type checkers only.
            return Any
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        choices = [_plain_type(each, namespace) for each in arguments if each is not types.NoneType]
        return next((each for each in choices if each is not str), str)
    if origin is typing.Annotated or getattr(origin, "_name", "") in ("Required", "NotRequired"):
        return _plain_type(arguments[0], namespace)
    return annotation


def _module_names(owner: Any) -> dict[str, Any]:
    return dict(getattr(sys.modules.get(getattr(owner, "__module__", "")), "__dict__", {}))


def _is_declaration(default: Any) -> bool:
    """A model's signature shows a field's `default_factory` as `<factory>`, and that is a real default."""
    return type(default).__module__.partition(".")[0] in _DECLARING_DEFAULTS and repr(default) != "<factory>"


def _state() -> AnyKey:
    from langchain_core.messages import HumanMessage

    return AnyKey(messages=[HumanMessage(MARKER)])


def _empty_folder() -> Path:
    folder = Path(current.job.scratch, MARKER)
    folder.mkdir(exist_ok=True)
    return folder
