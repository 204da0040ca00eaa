"""Loads the vocabularies and the prices while this process only waits for a worker."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

from stacklint.tokens.models import STOCK_MODEL, counter_for
from stacklint.tokens.prices import price_of

HEAD_START = 0.2
"""Seconds. Loading holds the interpreter's lock, and must not delay the start of the worker."""


@contextlib.contextmanager
def warming(models: Sequence[str], method: str) -> Iterator[None]:
    """Without `models` the agent's are not known yet, so the likeliest are loaded."""
    loader = threading.Timer(HEAD_START, _load, (models or (STOCK_MODEL, "openai:gpt-5"), method))
    loader.start()
    try:
        yield
    finally:
        loader.cancel()
        loader.join()


def _load(models: Sequence[str], method: str) -> None:
    for model in models:
        price_of(model, counter_for(model, method=method).text("a"))
