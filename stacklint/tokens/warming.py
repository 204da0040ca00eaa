"""Loads the vocabularies and the prices while this process only waits for a worker."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from stacklint.tokens.models import STOCK_MODEL, counter_for
from stacklint.tokens.prices import price_of


@contextlib.contextmanager
def warming(models: Sequence[str], method: str) -> Iterator[None]:
    """Without `models` the agent's are not known yet, so the likeliest are loaded."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_load, models or (STOCK_MODEL, "openai:gpt-5"), method)
        yield


def _load(models: Sequence[str], method: str) -> None:
    for model in models:
        price_of(model, counter_for(model, method=method).text("a"))
