"""The chat model. Never its `repr`, headers or keys."""

from typing import Any

from stacklint.snapshot import Model
from stacklint.worker.describe.stack.wrapped import bare, wrapping_method
from stacklint.worker.library import releases
from stacklint.worker.providers import anthropic, gateway_of, host_at, host_of, is_redirected
from stacklint.worker.providers.base import names_of
from stacklint.worker.runtime.environment import readings
from stacklint.worker.spy import profiles as spy_profiles
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent, concrete

_ENDPOINT_FIELDS = ("openai_api_base", "anthropic_api_url", "api_base", "base_url")


def describe_model(agent: LiveAgent) -> Model | None:
    wrapper = wrapping_method(agent.declared.get("model"))
    # deepagents cannot resolve a wrapped model.
    model = bare(agent.declared["model"]) if wrapper and not agent.build else agent.model
    if model is None or isinstance(model, str):
        return None
    given, model = model, concrete(model)
    if model is None:  # It is configurable and has no default, so even to read an attribute may raise.
        return Model("", "", type(given).__name__, (), place_of(given, agent.argument("model")), wrapper=wrapper)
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
        custom_endpoint=_has_custom_endpoint(model),
        from_environment=not {*readings.defaults, *(value for _, value in readings.values)}.isdisjoint(
            {spec, identifier, provider, f"{provider}:{identifier}"}
        ),
        profile_keys=resolved.lookup.keys if resolved else (),
        host=host_of(bare(model)),
        wrapper=wrapper,
        gateway=gateway_of(bare(model)),
    )


def _has_custom_endpoint(model: Any) -> bool:
    """Whether the model talks to a server other than its provider's own, which may be another vendor's."""
    if is_redirected(model):
        return True
    provider, _ = names_of(model)
    urls = [getattr(model, field, None) for field in _ENDPOINT_FIELDS]
    if provider == "openai":  # Its SDK reads `OPENAI_BASE_URL` by itself.
        urls.append(str(getattr(getattr(model, "root_client", None), "base_url", "")))
    own = provider.removesuffix("_genai")
    return any(isinstance(url, str) and url and host_at(url) != own for url in urls)


def refuses_late_system_message(agent: LiveAgent) -> bool:
    return agent.build is not None and anthropic.refuses_late_system_message(
        agent.model, has_prompt=agent.build.arguments.get("system_prompt") is not None
    )
