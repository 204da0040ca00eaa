"""The line that a terminal shows while a long run inspects its targets."""

import sys
import threading
import time

import click

from stacklint.targets.inspection import Progress
from stacklint.targets.options import LoadOptions

QUIET_SECONDS = 2
TICK_SECONDS = 0.2
BAR_WIDTH = 20


def progress_for(options: LoadOptions) -> Progress | None:
    if not sys.stderr.isatty() or options.verbose:
        return None
    line = ProgressLine()
    click.get_current_context().call_on_close(line.end)
    return line.update


class ProgressLine:
    def __init__(self) -> None:
        self._done = self._total = 0
        self._has_ended = threading.Event()
        self._drawer: threading.Thread | None = None

    def update(self, done: int, total: int) -> None:
        self._done, self._total = done, total
        if done == total:
            self.end()
        elif self._drawer is None:
            self._has_ended.clear()
            self._drawer = threading.Thread(target=self._draw, daemon=True)
            self._drawer.start()

    def end(self) -> None:
        self._has_ended.set()
        if self._drawer:
            self._drawer.join()
        self._drawer = None

    def _draw(self) -> None:
        started, text = time.monotonic(), ""
        while not self._has_ended.wait(TICK_SECONDS if text else QUIET_SECONDS):
            filled, seconds = BAR_WIDTH * self._done // self._total, time.monotonic() - started
            text = f"[{'#' * filled:-<{BAR_WIDTH}}] {self._done}/{self._total} targets, {seconds:.0f} s"
            click.echo(f"\r{text}", err=True, nl=False)
        if text:
            click.echo(f"\r{' ' * len(text)}\r", err=True, nl=False)
