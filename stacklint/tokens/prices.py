"""List prices and context windows, from the table that genai-prices ships."""

import warnings
from dataclasses import dataclass, replace
from datetime import datetime

CALLS = 1_000
_PROVIDERS = {
    "azure_openai": "azure",
    "bedrock_converse": "aws",
    "google_genai": "google",
    "google_vertexai": "google",
    "mistralai": "mistral",
}
_COMPATIBLE = ("openai", "anthropic")
"""The providers whose clients also talk to other makers."""


@dataclass(frozen=True)
class Price:
    """What the input of `CALLS` calls costs, in US dollars."""

    uncached: float
    cached: float | None
    """When every call reads it from the provider's cache. None if the model has no such price."""
    window: int | None
    maker: str | None = None
    """Whose price it is, if the model's string names another provider."""


def price_of(model: str, tokens: int, when: datetime | None = None) -> Price | None:
    """None for a model that the table lacks. `when` is today by default."""
    provider, name = model.split(":", 1) if ":" in model else (None, model)
    provider = _PROVIDERS.get(provider or "", provider)
    name = name.removeprefix("models/")
    price = _listed(provider, name, tokens, when)
    if price is None and provider in _COMPATIBLE:
        return _listed(None, name, tokens, when)
    return price and replace(price, maker=None)


def _listed(provider: str | None, name: str, tokens: int, when: datetime | None) -> Price | None:
    from genai_prices import Usage, calc_price

    try:
        with warnings.catch_warnings(action="ignore"):
            full, cached = (
                calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)
                for usage in (Usage(input_tokens=tokens), Usage(input_tokens=tokens, cache_read_tokens=tokens))
            )
    except LookupError:
        return None
    return Price(
        float(CALLS * full.input_price),
        float(CALLS * cached.input_price) if cached.input_price != full.input_price else None,
        full.model.context_window,
        full.provider.name,
    )
