"""Describing and probing the agents of one moment, with the same code as any job."""

import asyncio
import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from types import TracebackType
from typing import Any

from stacklint.job import Job
from stacklint.recording import CAPTURE_FILE, Capture
from stacklint.secrets import names_secret
from stacklint.snapshot import Problem
from stacklint.worker import spy
from stacklint.worker.library.unknowns import forget_losses
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.entries import Loader
from stacklint.worker.process.inspection import Inspection
from stacklint.worker.process.load_result import LoadResult
from stacklint.worker.record import keeping
from stacklint.worker.record.moment import Moment
from stacklint.worker.runtime import credentials, frames
from stacklint.worker.runtime.environment import readings
from stacklint.worker.runtime.state import Stop, current, observed
from stacklint.worker.spy.tree import Forest, LiveAgent

_SERVER = "langgraph_api"
_MAX_NESTING = 5


def capture(job: Job, moment: Moment, progress: Callable[[], None]) -> None:
    """This changes the spy's lists and the job's state, and puts them back."""
    # The server supplies a checkpointer and a store to whatever it loads.
    job = replace(job, served=[_SERVER] if _SERVER in sys.modules else [])
    spy.probing.set(True)
    with _records_restored():
        current.job, observed.gaps, observed.stops = job, list(moment.gaps), []
        roots = _select(moment)
        if moment.run:
            observed.stops.append(_own_run(moment.run))
        observed.gaps += filter(None, map(_installed, roots))
        _note_held_secrets(roots)
        readings.defaults.update(os.environ.copy().values())
        _write_manifest(job, moment, roots)

        async def waiting(awaitable: Any) -> Any:
            return await awaitable

        runner = asyncio.Runner()
        loader = Loader(job, lambda awaitable: runner.run(waiting(awaitable)))
        outcome = LoadResult(loader)
        if moment.error:
            with _with_callers(moment.error):
                outcome.raised(Attempt("import", "", lambda: None), moment.error)
        Inspection(loader, outcome).finish(progress)


@contextlib.contextmanager
def _records_restored() -> Iterator[None]:
    lists, job = (spy.deep_calls, spy.builds, spy.compiled_graphs), current.job
    try:
        yield
    finally:
        spy.deep_calls, spy.builds, spy.compiled_graphs = lists
        current.job, observed.stops = job, []
        forget_losses()


def _select(moment: Moment) -> list[LiveAgent]:
    """Give the spy back its records of the moment's agents, and of no others."""
    alive = keeping.alive()
    spy.compiled_graphs = [graph for kept in alive for graph in kept.copies.values()]
    own = [call.build if isinstance(call, spy.DeepCall) else call for call in moment.calls]
    _show([*moment.calls, *filter(None, own), *(kept.build for kept in alive if kept.build)])
    roots = [root for root in Forest().roots({}) if root.call in moment.calls]
    _show([call for root in roots for agent in root.walk() for call in (agent.call, agent.build) if call])
    return roots


def _show(calls: list[spy.ConstructorCall]) -> None:
    deep = [call.deep for call in calls if isinstance(call, spy.Build) and call.deep]
    ordered = sorted({*calls, *deep}, key=lambda call: call.order)
    spy.deep_calls = [call for call in ordered if isinstance(call, spy.DeepCall)]
    spy.builds = [call for call in ordered if isinstance(call, spy.Build)]


def _own_run(run: Stop) -> Stop:
    """Without what ties it to the user's run: the probe must not reach that checkpointer, nor its callbacks."""
    from langchain_core.runnables.config import ensure_config, var_child_runnable_config

    given = dict(ensure_config(run.config).get("configurable") or {})  # type: ignore[arg-type]
    var_child_runnable_config.set(None)
    # A graph that runs inside another gets these from it.
    outer = {
        "checkpointer": given.get("__pregel_checkpointer"),
        "store": getattr(given.get("__pregel_runtime"), "store", None),
    }
    spy.compiled_graphs += [run.graph, run.graph.copy({name: held for name, held in outer.items() if held is not None})]
    context = getattr(given.get("__pregel_runtime"), "context", None) if run.context is None else run.context
    configurable = {key: value for key, value in given.items() if not key.startswith(("__pregel", "checkpoint_"))}
    return replace(run, config={"configurable": configurable}, context=context)


def _note_held_secrets(roots: list[LiveAgent]) -> None:
    """A real process has read its variables unseen, and holds more on its models and in its runs."""
    holders = [agent.model for root in roots for agent in root.walk()]
    holders += [held for run in observed.stops for held in (run.config, run.context, run.state)]
    texts = (each for holder in holders for each in credentials.texts_in(holder, "", _MAX_NESTING))
    readings.held.update(dict.fromkeys(each for each in texts if each.is_secret or names_secret(each.name)))
    readings.values.update(dict.fromkeys(pair for pair in os.environ.copy().items() if names_secret(pair[0])))


def _installed(root: LiveAgent) -> Problem | None:
    if root.place.sites:
        return None
    message = "an agent was built by code that is in none of the project's files, so its hooks were not read"
    return Problem(message, "install the project in editable mode, or run it from its source", kind="no-source")


def _write_manifest(job: Job, moment: Moment, roots: list[LiveAgent]) -> None:
    agents = [agent for root in roots for agent in root.walk()]
    adopted = [keeping.kept_by(agent.graph) for agent in agents if agent.parent]
    files = {site.path for agent in agents for site in agent.place.sites}
    files.add(getattr(sys.modules.get("__main__"), "__file__", None) or "")
    manifest = Capture(
        moment.stage,
        moment.process,
        next(current.clock),
        {root.call.order: moment.calls[root.call] for root in roots},
        [kept.fingerprint for kept in adopted if kept and kept.fingerprint],
        sorted(filter(frames.is_user_file, files)),
    )
    Path(job.scratch, CAPTURE_FILE).write_text(json.dumps(asdict(manifest)))


@contextlib.contextmanager
def _with_callers(error: BaseException) -> Iterator[None]:
    """The error has not yet passed through the user's frames, and so does not name them."""
    own = entry = error.__traceback__
    for frame in frames.stack():
        entry = TracebackType(entry, frame, frame.f_lasti, frame.f_lineno)
    error.__traceback__ = entry
    try:
        yield
    finally:
        error.__traceback__ = own
