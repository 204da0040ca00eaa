"""Placeholder credentials, tracing switched off, and the secrets that must stay in this process."""

import contextlib
import getpass
import os
import re
from collections.abc import Callable
from typing import Any

from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept, intercept_in

PLACEHOLDER = "stacklint-placeholder"
_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PAT)$", re.IGNORECASE)
_NEEDED_BY_CLIENTS = {
    "AZURE_OPENAI_ENDPOINT": "https://placeholder.invalid",
    "OPENAI_API_VERSION": "2025-01-01-preview",
    "AWS_DEFAULT_REGION": "us-east-1",
}
_CLIENTS_OF = {"AZURE": "Azure", "OPENAI": "Azure", "AWS": "Bedrock"}
_KEY_PREFIXES = {"OPENAI_API_KEY": "sk-", "ANTHROPIC_API_KEY": "sk-ant-"}
"""Some projects check these."""
_MIN_SECRET_LENGTH = 12

placeholders: set[str] = set()
values_read: set[str] = set()
"""What the user's code got from the environment, and the defaults that it offered."""
held: list[tuple[str, str]] = []
"""Names and values from outside the environment, any of which may be a secret."""


def install() -> None:
    intercept(type(os.environ), "__getitem__", _read_variable)
    intercept(type(os.environ), "__delitem__", _delete_variable)
    intercept(getpass, "getpass", lambda *_, **__: PLACEHOLDER)
    intercept_in("langsmith.utils", "tracing_is_enabled", lambda *_, **__: False)


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def secrets() -> dict[str, str]:
    """The name of each real credential, by its value. Short or plain words would match innocent text."""
    return {
        value: name
        for name, value in (*held, *os.environ.copy().items())
        if _SECRET_NAME.search(name)
        and len(value) >= _MIN_SECRET_LENGTH
        and re.search(r"[\dA-Z]|^sk-", value)
        and not value.startswith("/")
        and PLACEHOLDER not in value
    }


def _read_variable(original: Callable[[Any, Any], Any], environment: Any, name: Any, /) -> Any:
    if journal.job is None or not isinstance(name, str):
        return original(environment, name)
    try:
        value = original(environment, name)
    except KeyError:
        value = None
    has_default = False
    for reader in frames.stack():
        if reader.f_code.co_name == "__iter__":  # Someone copies the whole environment.
            return original(environment, name)
        if frames.module_of(reader) not in ("os", "collections.abc", "_collections_abc"):
            break
        if isinstance(default := reader.f_locals.get("default"), str | int) and default:
            values_read.add(str(default))
            has_default = True
    by_user = frames.is_user_frame(reader)
    if by_user and value:
        values_read.add(value)
    wanted = (
        not (value or has_default) and name not in journal.job.env and not frames.module_of(reader).startswith("dotenv")
    )
    if wanted and (made_up := _placeholder_for(name, by_user=by_user)):
        placeholders.add(name)
        return _KEY_PREFIXES.get(name, "") + made_up
    return original(environment, name)


def _delete_variable(original: Callable[[Any, Any], None], environment: Any, name: Any, /) -> None:
    """A variable that seemed to be set must be removable."""
    with contextlib.suppress(KeyError) if name in placeholders else contextlib.nullcontext():
        original(environment, name)


def _placeholder_for(name: str, *, by_user: bool) -> str | None:
    if by_user and _SECRET_NAME.search(name):
        return PLACEHOLDER
    # To a client library, a token or a gateway key would select another way of signing in.
    if name.endswith("_API_KEY") and not name.startswith(("LANGSMITH", "LANGCHAIN", "LANGGRAPH", "GEMINI")):
        return PLACEHOLDER
    if name in _NEEDED_BY_CLIENTS and not by_user:
        client = _CLIENTS_OF[name.partition("_")[0]]
        if any(client in type(frame.f_locals.get("self")).__name__ for frame in frames.stack()):
            return _NEEDED_BY_CLIENTS[name]
    return None
