"""Placeholder credentials, tracing switched off, and the values that the target holds as secrets."""

import contextlib
import getpass
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from stacklint.secrets import PLACEHOLDER, Outside, names_credential
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.environment import VariableRead, readings
from stacklint.worker.runtime.patching import intercept, intercept_in
from stacklint.worker.runtime.state import current

_NEEDED_BY_CLIENTS = {
    "AZURE_OPENAI_ENDPOINT": "https://placeholder.invalid",
    "OPENAI_API_VERSION": "2025-01-01-preview",
    "AWS_DEFAULT_REGION": "us-east-1",
}
_CLIENTS_OF = {"AZURE": "Azure", "OPENAI": "Azure", "AWS": "Bedrock"}
_KEY_PREFIXES = {"OPENAI_API_KEY": "sk-", "ANTHROPIC_API_KEY": "sk-ant-"}
"""Some projects check these."""


def install() -> None:
    intercept(type(os.environ), "__delitem__", _delete_variable)
    intercept(getpass, "getpass", lambda *_, **__: PLACEHOLDER)
    intercept_in("langsmith.utils", "tracing_is_enabled", lambda *_, **__: False)
    intercept_in("pydantic.types", "SecretStr.get_secret_value", _reveal)


def placeholder(name: str) -> str:
    """The lock turns it into the name, as it does a real value, so that machines with and without the key agree."""
    readings.placeholders.add(name)
    return f"{_KEY_PREFIXES.get(name, '')}{PLACEHOLDER}-{name}"


def placeholder_for(lookup: VariableRead) -> str | None:
    name = lookup.name
    if (isinstance(lookup.default, str | int) and lookup.default) or frames.module_of(lookup.reader).startswith(
        "dotenv"
    ):
        return None
    if lookup.by_user and lookup.ways and current.job.permissions:
        # It may decide a branch, and what this process does is real.
        readings.withheld.update([name] if names_credential(name) else [])
        return None
    # To a client library, a token or a gateway key would select another way of signing in.
    is_api_key = name.endswith("_API_KEY") and not name.startswith(("LANGSMITH", "LANGCHAIN", "LANGGRAPH", "GEMINI"))
    if is_api_key or (lookup.by_user and names_credential(name)):
        return placeholder(name)
    if name in _NEEDED_BY_CLIENTS and not lookup.by_user:
        client = _CLIENTS_OF[name.partition("_")[0]]
        if any(client in type(frame.f_locals.get("self")).__name__ for frame in frames.stack()):
            readings.placeholders.add(name)
            return _NEEDED_BY_CLIENTS[name]
    return None


def _reveal(original: Callable[[Any], Any], secret: Any, /) -> Any:
    if isinstance(value := original(secret), str):
        readings.held[Outside("SECRET", value, is_secret=True)] = None
    return value


def _delete_variable(original: Callable[[Any, Any], None], environment: Any, name: Any, /) -> None:
    """A variable that seemed to be set must be removable."""
    with contextlib.suppress(KeyError) if name in readings.placeholders else contextlib.nullcontext():
        original(environment, name)


def texts_in(holder: Any, name: str, depth: int) -> Iterator[Outside]:
    """Each text in a value, under the name of the innermost field or key that holds it."""
    kind = type(holder)
    if hasattr(kind, "get_secret_value"):
        yield from (replace(each, is_secret=True) for each in texts_in(holder.get_secret_value(), name, 0))
    elif isinstance(holder, str | int) or kind.__module__.startswith(("pydantic.networks", "pydantic_core")):
        text = str.__str__(holder) if isinstance(holder, str) else str(holder)
        yield Outside(name, text.removeprefix("Bearer "))
    elif depth and isinstance(holder, list | tuple | set | frozenset):
        yield from (each for item in list(holder) for each in texts_in(item, name, depth - 1))
    elif depth and not isinstance(holder, type):
        members = dict(holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {}))
        members |= {field: getattr(holder, field, None) for field in getattr(kind, "__dataclass_fields__", ())}
        for key, value in members.items():
            yield from texts_in(value, str(key).upper().replace("-", "_"), depth - 1)
