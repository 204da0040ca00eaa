"""The arguments of an agent's middleware, and the settings of its model."""

import dataclasses
import enum
import math
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from stacklint.secrets import PLACEHOLDER, UNNAMED, names_secret
from stacklint.snapshot.assumption import MARKER
from stacklint.snapshot.particulars import LayerDetail, Particulars
from stacklint.worker.describe.stack.hooks import user_hooks
from stacklint.worker.describe.stack.wrapped import bare
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.outside import masks_for
from stacklint.worker.lock_details.code import HookCode
from stacklint.worker.providers.base import names_of
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import LiveAgent

MAX_NESTING = 5
MAX_ITEMS = 200
_MODEL_SETTINGS = (
    "temperature", "top_p", "top_k", "max_tokens", "max_output_tokens", "stop", "stop_sequences", "seed",
    "frequency_penalty", "presence_penalty", "reasoning", "reasoning_effort", "effort", "thinking", "thinking_budget",
    "thinking_level", "verbosity", "service_tier", "store", "betas", "safety_settings", "guardrail_config",
    "deployment_name", "inference_geo", "max_retries", "request_timeout", "default_request_timeout", "timeout",
    "model_kwargs", "extra_body",
)  # fmt: skip
_ENDPOINTS = ("azure_endpoint", "anthropic_api_url", "endpoint_url", "base_url", "api_base", "openai_api_base")
_IN_FORCE = {
    "ToolCallLimitMiddleware": ("run_limit", "thread_limit", "exit_behavior"),
    "ModelCallLimitMiddleware": ("run_limit", "thread_limit", "exit_behavior"),
    "PIIMiddleware": ("strategy", "apply_to_input", "apply_to_output", "apply_to_tool_results"),
}
"""Read from the instance, so that a default and a subclass's own value count too."""
_LOCKED_ELSEWHERE = ("interrupt_on", "subagents", "system_prompt", "backend")


def particulars_of(agent: LiveAgent, own_layers: set[str], *, is_forced: bool) -> Particulars:
    """`own_layers` names those that are not the library's defaults."""
    model = bare(agent.model)
    settings = {name: plain(vars(model).get(name)) for name in _MODEL_SETTINGS} if is_a(model, "BaseChatModel") else {}
    return Particulars(
        _endpoint(model),
        {name: value for name, value in settings.items() if value not in (None, {}, [])},
        {str(layer.name): _detail(layer, agent, layer.name in own_layers) for layer in agent.middleware},
        is_forced,
    )


def _endpoint(model: Any) -> str:
    known = getattr(model, "__dict__", {})
    urls = [getattr(known.get("root_client"), "base_url", None), *(known.get(name) for name in _ENDPOINTS)]
    host = urlsplit(str(next(filter(None, urls), ""))).netloc.rpartition("@")[2]
    return "" if host.endswith(".invalid") or MARKER in host else host


def _detail(layer: Any, agent: LiveAgent, is_own: bool) -> LayerDetail:
    hooks = [function for owner, _, function in user_hooks(agent) if owner is layer]
    gates = layer.interrupt_on.values() if is_a(layer, "HumanInTheLoopMiddleware") else ()
    code = HookCode(type(layer), *hooks, *(gate.get("when") for gate in gates))
    creation = creation_of(layer) if is_own else None
    given = {
        key: value
        for key, value in (creation.arguments if creation else {}).items()
        if hooks or key not in _LOCKED_ELSEWHERE
    }
    given |= {key: getattr(layer, key) for kind, keys in _IN_FORCE.items() if is_a(layer, kind) for key in keys}
    arguments = plain(dict(sorted((code.values | given).items())))
    return LayerDetail(
        {key: value for key, value in arguments.items() if value is not None},
        code.digest,
        bool(hooks) and code.stops_calls,
    )


def plain(value: Any, depth: int = MAX_NESTING) -> Any:
    """As JSON. Of an object that may hold anything, only its class."""
    if isinstance(value, enum.Enum):
        return plain(value.value, depth)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, re.Pattern | PurePath):
        return str(getattr(value, "pattern", value))
    if depth and (parts := _parts(value, depth - 1)) is not None:
        return parts
    if is_a(value, "BaseChatModel"):
        return ":".join(names_of(value))
    if is_a(value, "BaseTool"):
        return value.name
    digest = HookCode(value).digest if callable(value) else ""
    name = value.__name__ if isinstance(value, type) else type(value).__name__
    return f"<{' '.join(filter(None, (name, digest)))}>"


def _parts(value: Any, depth: int) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Mapping):
        items = [(key if isinstance(key, str) else str(plain(key)), item) for key, item in value.items()]
        return {key: _secret(item) if names_secret(key) else plain(item, depth) for key, item in items[:MAX_ITEMS]}
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth) for item in value), key=str)[:MAX_ITEMS]
    return [plain(item, depth) for item in value[:MAX_ITEMS]] if isinstance(value, list | tuple) else None


def _secret(value: Any) -> str:
    """The name of the variable that holds it, if one does. A placeholder has its name in it."""
    if not isinstance(value, str):
        return UNNAMED
    masked = masks_for(value).whole(value)
    return masked if masked != value or PLACEHOLDER in value else UNNAMED
