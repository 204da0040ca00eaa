"""Makes a summarizer fire in a conversation that is far too short for it."""

from typing import Any

from stacklint.worker.probe.rehearsal.stage import theatre
from stacklint.worker.spy.tree import LiveAgent, is_a

KEPT_MESSAGES = 20
"""In place of a `keep` in tokens, which would keep all of a made-up conversation."""


def make_forceable(agent: LiveAgent) -> None:
    for layer in agent.middleware:
        engine = getattr(layer, "_lc_helper", layer)
        if is_a(engine, "SummarizationMiddleware") and engine.trigger and "_should_summarize" not in vars(engine):
            _force(engine)


def _force(engine: Any) -> None:
    own_test, keep = engine._should_summarize, engine.keep

    def should_summarize(*args: Any, **kwargs: Any) -> bool:
        fired = theatre.now.summarized
        engine.keep = keep
        if fired is None or id(engine) in fired:
            return bool(own_test(*args, **kwargs))
        fired.add(id(engine))
        engine.keep = keep if keep[0] == "messages" else ("messages", KEPT_MESSAGES)
        return True

    engine._should_summarize = should_summarize
