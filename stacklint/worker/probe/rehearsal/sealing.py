"""From the first play on, graphs may run, and nothing may leave the process, whatever `--allow` says."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.pregel import Pregel

from stacklint.worker import guard
from stacklint.worker.runtime.patching import intercept, when_imported

SHORT_SLEEP = 0.005


def seal() -> None:
    guard.withdraw_permissions()
    for owner, names in ((Pregel, ("invoke", "stream", "astream")), (BaseChatModel, ("generate", "agenerate"))):
        for name in names:
            setattr(owner, name, getattr(owner, name).__wrapped__)  # Without the stop that the guard put there.
    for module in (time, asyncio):
        when_imported(module.__name__, lambda loaded: intercept(loaded, "sleep", _sleep))


def _sleep(original: Callable[..., Any], delay: float, *args: Any, **kwargs: Any) -> Any:
    return original(min(delay, SHORT_SLEEP), *args, **kwargs)
