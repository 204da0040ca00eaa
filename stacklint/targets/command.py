"""Running the user's own command, with the recorder in each Python that it starts."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from stacklint.recording import VARIABLE

STARTUP = Path(__file__).parent.parent / "worker" / "record" / "startup"
_SETS_THE_PATH = re.compile(r"""(?<![\w$/{-])PYTHONPATH=(?=(\S?))""")
_STDERR = 2


def run_command(command: str, recording: Path, env: Mapping[str, str]) -> int:
    """The command's exit status, or 0 if the user stopped it, since its status then means nothing.

    Ctrl-C is the command's to handle. We wait for its end, as a shell does.
    """
    environment = {**os.environ, **env, VARIABLE: str(recording)}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (str(STARTUP), environment.get("PYTHONPATH"))))
    # A terminal signals and serves only its foreground group. Elsewhere, a group of its own lets us signal all of it.
    shares_group = sys.platform == "win32" or any(map(_is_our_terminal, range(3)))
    received: list[int] = []
    process: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        with contextlib.suppress(OSError):
            if process and not shares_group:
                os.killpg(process.pid, number)
            elif process and number != signal.SIGINT:
                process.send_signal(number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # `nohup` must go on working.
    wanted = [each for each in numbers if each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN]
    previous = {number: signal.signal(number, pass_on) for number in wanted}
    try:
        process = subprocess.Popen(
            _keeping_our_path(command),
            shell=True,
            env=environment,
            stdout=_STDERR,
            process_group=None if shares_group else 0,
        )
        status = process.wait()
        return 0 if received else status
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _keeping_our_path(command: str) -> str:
    """`PYTHONPATH=src pytest` would drop the recorder."""
    ours = str(STARTUP) if sys.platform == "win32" else shlex.quote(str(STARTUP))
    return _SETS_THE_PATH.sub(lambda found: f"PYTHONPATH={ours}{os.pathsep if found[1] else ''}", command)


def _is_our_terminal(descriptor: int) -> bool:
    with contextlib.suppress(OSError):
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
