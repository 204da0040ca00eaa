"""List prices and context windows, from the table that genai-prices ships."""

import contextlib
import functools
import warnings
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

CALLS = 1_000
_PROVIDERS = {
    "anthropic_bedrock": "aws",
    "anthropic_mantle": "aws",
    "azure_openai": "azure",
    "bedrock_converse": "aws",
    "bedrock_mantle_anthropic": "aws",
    "bedrock_mantle_openai": "aws",
    "google_genai": "google",
    "google_vertexai": "google",
    "mistralai": "mistral",
    "openai_mantle": "aws",
}
_COMPATIBLE = ("openai", "anthropic")
"""The providers whose clients also talk to other makers."""


@dataclass(frozen=True)
class Price:
    """What the input of `CALLS` calls costs, in US dollars."""

    uncached: float
    cached: float | None
    """When every call reads it from the provider's cache. None without such a price, or if it is too short."""
    window: int | None
    maker: str | None = None
    """Whose price it is, if the model's string names another provider."""


def price_of(model: str, tokens: int, when: datetime | None = None) -> Price | None:
    """None for a model that the table lacks. `when` is today by default."""
    full, cached = _billed(model, tokens, 0, 0, when), _billed(model, tokens, tokens, 0, when)
    if full is None or cached is None:
        return None
    is_cached = cached.input_price != full.input_price and tokens >= _shortest_cached(model)
    return Price(
        float(CALLS * full.input_price),
        float(CALLS * cached.input_price) if is_cached else None,
        full.model.context_window,
        full.provider.name if _provider(model) in _COMPATIBLE and full.provider.id != _provider(model) else None,
    )


@functools.lru_cache(maxsize=1024)
def dollars_of(model: str, tokens: int, read: int = 0, written: int = 0) -> float | None:
    """The input of one request, of which some is read from the cache and some is written to it."""
    billed = _billed(model, tokens, read, written, None)
    return None if billed is None else float(billed.input_price)


def _shortest_cached(model: str) -> int:
    from stacklint.tokens.models import counter_for  # A rule that asks only for the window loads no tokenizer.

    return counter_for(model).cache.shortest


def _provider(model: str) -> str | None:
    provider = model.partition(":")[0] if ":" in model else None
    return _PROVIDERS.get((provider or "").replace("-", "_"), provider)


def _billed(model: str, tokens: int, read: int, written: int, when: datetime | None) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    name, provider = model.split(":", 1)[-1].removeprefix("models/"), _provider(model)
    usage = Usage(input_tokens=tokens, cache_read_tokens=read, cache_write_tokens=written)
    for candidate in (provider, None) if provider in _COMPATIBLE else (provider,):
        with contextlib.suppress(LookupError), warnings.catch_warnings(action="ignore"):
            return calc_price(usage, name, provider_id=candidate, genai_request_timestamp=when)
    return None
