"""The chat model. Never its `repr`, headers or keys."""

import contextlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from stacklint.snapshot import Model
from stacklint.worker.describe.stack.endpoint import host_of
from stacklint.worker.describe.stack.wrapped import bare, wrapping_method
from stacklint.worker.library import names, releases
from stacklint.worker.runtime.environment import readings
from stacklint.worker.spy import profiles as spy_profiles
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent, is_a

_ENDPOINT_FIELDS = ("openai_api_base", "anthropic_api_url", "api_base", "base_url")
_VENDOR_HOSTS = {
    "openai": "api.openai.com",
    "anthropic": "api.anthropic.com",
    "deepseek": "api.deepseek.com",
    "google_genai": "generativelanguage.googleapis.com",
}


def describe_model(agent: LiveAgent) -> Model | None:
    wrapper = wrapping_method(agent.declared.get("model"))
    # deepagents cannot resolve a wrapped model.
    model = bare(agent.declared["model"]) if wrapper and not agent.build else agent.model
    if model is None or isinstance(model, str):
        return None
    declared = agent.declaring("model").declared.get("model")
    # A subagent that names no model inherits the instance, not the string.
    spec = declared if isinstance(declared, str) else None
    provider, identifier = names_of(model)
    resolved = agent.resolved or (spy_profiles.resolve(model, spec) if spy_profiles.registrations else None)
    return Model(
        provider,
        identifier,
        type(model).__name__,
        tuple(base.__name__ for base in type(model).__mro__ if "Chat" in base.__name__ or base is type(model)),
        agent.argument("model") if spec else place_of(model, agent.argument("model")),
        spec,
        releases.window_of(model),
        custom_endpoint=has_custom_endpoint(model),
        from_environment=not {*readings.defaults, *(value for _, value in readings.values)}.isdisjoint(
            {spec, identifier, provider, f"{provider}:{identifier}"}
        ),
        profile_keys=resolved.lookup.keys if resolved else (),
        host=host_of(bare(model)),
        wrapper=wrapper,
    )


def has_custom_endpoint(model: Any) -> bool:
    """Whether it talks to a server other than its provider's own, which may be another vendor's."""
    provider, _ = names_of(model)
    urls = [getattr(model, field, None) for field in _ENDPOINT_FIELDS]
    if provider == "openai":  # Its SDK reads `OPENAI_BASE_URL` by itself.
        urls.append(str(getattr(getattr(model, "root_client", None), "base_url", "")))
    return any(isinstance(url, str) and url and urlsplit(url).hostname != _VENDOR_HOSTS.get(provider) for url in urls)


def names_of(model: Any) -> tuple[str, str]:
    """The provider and the identifier, as the model's own class reports them."""
    parameters: Mapping[str, Any] = {}
    if is_a(model, "BaseChatModel") or names.MODEL_PARAMETERS.is_in(model):
        ask = names.MODEL_PARAMETERS.of(model)
        with contextlib.suppress(Exception):
            parameters = dict(ask())
    candidates = (getattr(model, "model_name", None), getattr(model, "model", None), parameters.get("ls_model_name"))
    identifier = next((name for name in candidates if isinstance(name, str) and name), "")
    return str(parameters.get("ls_provider") or type(model).__name__), identifier
