"""The patches under which scripts are played. They cannot be undone, so nothing can be probed afterwards."""

import asyncio
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.pregel import Pregel

from stacklint.worker import guard
from stacklint.worker.library import names, releases
from stacklint.worker.library.classes import library_base
from stacklint.worker.probe.rehearsal import models, tools
from stacklint.worker.probe.rehearsal.play import current_play, current_turn
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept, when_imported
from stacklint.worker.spy.tree import LiveAgent

SHORT_SLEEP = 0.005
MAX_WAITS = 100
"""Between two replies. A limiter that sleeps until the clock has moved would spin until the deadline."""
KEPT_MESSAGES = 20
"""In place of a `keep` in tokens, which would keep all of a made-up conversation."""


def install(agents: list[LiveAgent]) -> None:
    """From now on graphs may run, and nothing may leave the process, whatever `--allow` says."""
    for agent in agents:
        names.require_for_rehearsal(agent.model)
    guard.withdraw_permissions()
    for owner, methods in ((Pregel, ("invoke", "stream", "astream")), (BaseChatModel, ("generate", "agenerate"))):
        for name in methods:
            setattr(owner, name, getattr(owner, name).__wrapped__)  # Without the stop that the guard put there.
    for module in (time, asyncio):
        when_imported(module.__name__, lambda loaded: intercept(loaded, "sleep", _sleep))
    models.install()
    tools.install(agents)
    for agent in agents:
        _make_forceable(agent)


def _sleep(original: Callable[..., Any], delay: float, *args: Any, **kwargs: Any) -> Any:
    if delay > SHORT_SLEEP and current_turn in copy_context():
        play = current_play()
        play.waits[len(play.replies)] += 1
        if play.waits[len(play.replies)] > MAX_WAITS:
            play.give_up("a hook waits for time to pass", place=frames.here())
    return original(min(delay, SHORT_SLEEP), *args, **kwargs)


def _make_forceable(agent: LiveAgent) -> None:
    """Lets a script make the summarizers fire in a conversation that is far too short for them."""
    for layer in agent.middleware:
        if library_base(layer, "SummarizationMiddleware"):
            engine = releases.summarizer_engine(layer)
            if releases.has_fixed_trigger(engine):
                continue  # It has no test that could be replaced.
            if engine.trigger and names.SHOULD_SUMMARIZE.name not in vars(engine):
                _patch_trigger(engine)


def _patch_trigger(engine: Any) -> None:
    own_test, keep = names.SHOULD_SUMMARIZE.of(engine), engine.keep

    def should_summarize(*args: Any, **kwargs: Any) -> bool:
        fired = current_play().summarized
        engine.keep = keep
        if fired is None or id(engine) in fired:
            return bool(own_test(*args, **kwargs))
        fired.add(id(engine))
        engine.keep = keep if keep[0] == "messages" else ("messages", KEPT_MESSAGES)
        if current_play().keeps_little:  # Whatever `keep` is, some turn is longer.
            engine.keep = ("messages", 2)
        return True

    setattr(engine, names.SHOULD_SUMMARIZE.name, should_summarize)
