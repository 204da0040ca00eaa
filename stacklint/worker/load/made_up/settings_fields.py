"""pydantic-settings reads a copy of the environment, so what it lacks shows only in its fields and its errors."""

import enum
import json
import sys
import typing
from collections.abc import Callable
from typing import Any

from stacklint.secrets import names_credential
from stacklint.worker.load.made_up import variables
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.examples import example_values
from stacklint.worker.load.made_up.standins import text_for
from stacklint.worker.runtime import credentials, frames
from stacklint.worker.runtime.environment import readings
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

MAX_NESTING = 3
_BY_TYPE = {"bool": "false", "int": "50", "float": "1", "list": "[]", "set": "[]", "tuple": "[]", "dict": "{}"}
_BY_TYPE_NAME = {"Postgres": "database_url", "Redis": "redis_url", "Mongo": "mongo_url", "Url": "url", "Email": "email"}


def install() -> None:
    intercept_in("pydantic_settings.main", "BaseSettings.__init__", _fill_and_note)


def _fill_and_note(original: Callable[..., None], settings: Any, /, *args: Any, **kwargs: Any) -> None:
    """What a field holds came from outside the code, unless it is the default or was passed."""
    _fill(original, settings, *args, **kwargs)
    fields = type(settings).model_fields
    for name in settings.model_fields_set - kwargs.keys() if current.has_job else ():
        key = _key(name, fields[name]) if name in fields else name
        variable = _variable(settings, key, name)
        values = credentials.texts_in(getattr(settings, name, None), variable, MAX_NESTING)
        readings.held.update(dict.fromkeys(values))


def _fill(original: Callable[..., None], settings: Any, /, *args: Any, **kwargs: Any) -> None:
    if not current.has_job:
        return original(settings, *args, **kwargs)
    fields = {_key(name, field): (name, field) for name, field in type(settings).model_fields.items()}
    try:
        original(settings, *args, **kwargs)
        wanted = [key for key, (name, _) in fields.items() if _is_blank(getattr(settings, name, None))]
        is_required = False
    except Exception as error:
        entries: list[Any] = getattr(error, "errors", list)()
        wanted = [str(entry["loc"][0]) for entry in entries if entry["type"] == "missing"]
        is_required = bool(wanted)
        # A validator may insist on a field that has a default.
        insisted = [key for key, (_, field) in fields.items() if not field.is_required() and _is_blank(field.default)]
        keys = [
            key for key in insisted if key not in kwargs and names_credential(_variable(settings, key, fields[key][0]))
        ]
        if not wanted and any(
            _works_with_only(
                key, _variable(settings, key, fields[key][0]), lambda **one: original(settings, *args, **one | kwargs)
            )
            for key in keys
        ):
            return None
        offered = _values(settings, {key: fields[key] for key in insisted if key not in kwargs}, is_required=False)
        kwargs = offered | kwargs
        if not (wanted or offered):
            raise
        wanted = wanted or list(offered)
    values = _values(settings, {key: fields[key] for key in wanted if key in fields}, is_required=is_required)
    if values or is_required:
        try:
            original(settings, *args, **values | kwargs)
        except ValueError as error:
            _keep_unvalidated(settings, values | kwargs, error)
    return None


def _variable(settings: Any, key: str, name: str) -> str:
    return (key if key != name else str(settings.model_config.get("env_prefix", "")) + name).upper()


def _works_with_only(key: str, variable: str, construct: Callable[..., None]) -> bool:
    """A validator may want any one of several keys. Each further key would switch another feature on."""
    if current.job.permissions or variable in current.job.env:
        return False
    try:
        construct(**{key: credentials.placeholder(variable)})
    except Exception:
        readings.placeholders.discard(variable)
        return False
    return True


def _keep_unvalidated(settings: Any, values: dict[str, Any], error: Any) -> None:
    """A made-up value that is too short, or of the wrong form, is no fault of the application."""
    faults = [entry["loc"] for entry in error.errors()] if hasattr(error, "errors") else [("",)]
    if not values or any(place and place[0] not in values for place in faults):
        raise error
    fields = type(settings).model_fields
    wrapped = {_key(name, field) for name, field in fields.items() if "SecretStr" in str(field.annotation)}
    secret = sys.modules["pydantic"].SecretStr
    usable = {
        key: secret(value) if key in wrapped and isinstance(value, str) else value for key, value in values.items()
    }
    settings.__setstate__(type(settings).model_construct(**usable).__getstate__())


def _values(settings: Any, fields: dict[str, tuple[str, Any]], *, is_required: bool) -> dict[str, Any]:
    values = {}
    for key, (name, field) in fields.items():
        variable = _variable(settings, key, name)
        if not (is_required or frames.definition_of(type(settings))) or variable in current.job.env:
            continue
        text, file = example_values().get(variable, ("", ""))
        can_supply = bool(text) or names_credential(variable)
        is_due = (
            is_required or (can_supply and current.job.start.with_examples) or variable in current.job.start.variables
        )
        if is_due and variables.may_supply(variable):
            text = text or _made_up(variable, field.annotation)
            variables.assume(variable, f"from {file}" if file else "made up", text, name)
            values[key] = _parsed(text)
        else:
            assumptions.held_back.update([variable] if can_supply else [])
            assumptions.unset[name.lower()] = variable
    return values


def _key(name: str, field: Any) -> str:
    """Under which the constructor takes a field."""
    alias = next(iter(getattr(field.validation_alias, "choices", ())), field.validation_alias)
    return alias if isinstance(alias, str) else name


def _is_blank(value: Any) -> bool:
    held = value.get_secret_value() if type(value).__name__ == "SecretStr" else value
    return held is None or (isinstance(held, str) and not held)


def _made_up(variable: str, annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if names_credential(variable):
        return credentials.placeholder(variable)
    if origin is typing.Literal:
        return str(arguments[0])
    if isinstance(annotation, enum.EnumType):
        return str(next(iter(annotation.__members__.values())).value)
    name = getattr(origin or annotation, "__name__", "")
    if name in _BY_TYPE:
        return text if name in ("int", "float") and (text := text_for(variable)).isdigit() else _BY_TYPE[name]
    if hasattr(annotation, "model_fields"):
        required = {name: field for name, field in annotation.model_fields.items() if field.is_required()}
        return json.dumps({name: _parsed(_made_up(name, field.annotation)) for name, field in required.items()})
    if arguments:
        return _made_up(variable, arguments[0])
    return text_for(next((like for word, like in _BY_TYPE_NAME.items() if word in name), variable))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("[", "{")) else text
    except ValueError:
        return text
