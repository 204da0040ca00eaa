"""Makes a summarizer fire in a conversation that is far too short for it."""

from typing import Any

from stacklint.worker.library import names, releases
from stacklint.worker.library.classes import library_base
from stacklint.worker.probe.rehearsal.stage import theatre
from stacklint.worker.spy.tree import LiveAgent

KEPT_MESSAGES = 20
"""In place of a `keep` in tokens, which would keep all of a made-up conversation."""


def make_forceable(agent: LiveAgent) -> None:
    for layer in agent.middleware:
        if library_base(layer, "SummarizationMiddleware"):
            engine = releases.summarizer_engine(layer)
            if releases.has_fixed_trigger(engine):
                continue  # It has no test that could be replaced.
            if engine.trigger and names.SHOULD_SUMMARIZE.name not in vars(engine):
                _attempts_at(engine)


def _attempts_at(engine: Any) -> None:
    own_test, keep = names.SHOULD_SUMMARIZE.of(engine), engine.keep

    def should_summarize(*args: Any, **kwargs: Any) -> bool:
        fired = theatre.now.summarized
        engine.keep = keep
        if fired is None or id(engine) in fired:
            return bool(own_test(*args, **kwargs))
        fired.add(id(engine))
        engine.keep = keep if keep[0] == "messages" else ("messages", KEPT_MESSAGES)
        return True

    setattr(engine, names.SHOULD_SUMMARIZE.name, should_summarize)
