"""Each play gets a fork of its own: middleware keeps state, and a hook may never return."""

import contextlib
import faulthandler
import os
import pickle
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from stacklint.job import can_fork
from stacklint.worker.guard import processes
from stacklint.worker.guard.kernel import confinement
from stacklint.worker.probe.rehearsal.play import Play, PlayEnded, PlayResult
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.environment import readings
from stacklint.worker.runtime.patching import real_exit
from stacklint.worker.runtime.state import current


def isolated(play: Play, run: Callable[[], None], seconds: float, *, is_stateless: bool = False) -> PlayResult:
    """Without a fork, the plays share the process, as the conversations of a server do. That takes a third as long."""
    if is_stateless or not can_fork() or (_has_helper_thread() and not confinement.has_free_threads):
        run()
        return play.result()
    reader, writer = os.pipe()
    if (pid := processes.own_fork()) == 0:
        try:
            timer = threading.Timer(seconds, _time_out, (play, writer))
            timer.start()
            run()
            _hand_back(play.result(), writer)
        finally:
            real_exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(pid, 0)
    if answer:
        played, held, variables = cast(tuple[PlayResult, Any, Any], pickle.loads(answer))
        readings.held.update(held)
        readings.values.update(variables)
        return played
    with contextlib.suppress(PlayEnded):
        play.give_up("the process died", "`--verbose` shows the target's output")
    return play.result()


def _has_helper_thread() -> bool:
    """A fork has only one thread, so a hook would wait for ever for one that the target or a library has started."""
    others = set(threading.enumerate()) - {threading.current_thread(), threading.main_thread()}
    for thread in others:
        stack = frames.thread_stack(thread.ident)
        is_ours = any(frames.module_of(frame).startswith("stacklint.worker.process") for frame in stack)
        if not is_ours and not thread.name.startswith("asyncio_"):  # Each play has an event loop of its own.
            return True
    return False


def _time_out(play: Play, writer: int) -> None:
    if current.job.verbose:
        faulthandler.dump_traceback(2)
    places = (frames.call_place(frames.thread_stack(thread.ident)) for thread in threading.enumerate())
    with contextlib.suppress(PlayEnded):
        play.give_up("it was still running at the deadline", "raise `--timeout`", next(filter(None, places), None))
    _hand_back(replace(play.result(), is_blocked=True), writer)


def _hand_back(played: PlayResult, writer: int) -> None:
    with os.fdopen(writer, "wb") as pipe:
        pipe.write(pickle.dumps((played, readings.held, readings.values)))  # A hook may have read a secret.
    sys.stdout.flush()
    real_exit(0)
